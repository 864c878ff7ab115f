"""The chat at a keyboard. The prompt stays open, and an unfinished reply grows above it."""

import asyncio
from collections.abc import Callable, Iterator
from typing import NamedTuple

from prompt_toolkit import PromptSession
from prompt_toolkit.application import in_terminal
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples, to_formatted_text
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.shortcuts import CompleteStyle

from adapters.base import Intake
from adapters.messages import Progress
from adapters.terminal.formatting import coloured, print_now, replace_controls
from common.console import localize
from common.i18n import Reader, render, tr

HINT = tr("/help lists the commands. Ctrl-C stops a reply, Ctrl-D leaves.")

_FAINT = "ansibrightblack"
_PROMPT = ("bold ansicyan", "> ")
_ROWS_BELOW_PREVIEW = 4  # for the status, the prompt and what is being typed


class _Preview(NamedTuple):
    progress: Progress
    lines: list[str]  # its text, coloured and wrapped


class Screen:
    """Reads lines at a prompt, with completion, and shows the replies above it."""

    def __init__(self, reply_is_due: Callable[[], bool]) -> None:
        self._reply_is_due = reply_is_due
        self._previews: dict[str, _Preview] = {}  # by the message that they answer
        self._typed_ahead = ""
        self._shows_hint = True
        keys = KeyBindings()
        keys.add("c-c")(self._on_interrupt)
        keys.add("escape", "enter")(_insert_line_break)
        # Its history stays in memory: a file would keep words that /forget has erased.
        self._session: PromptSession[str] = PromptSession(
            self._draw_prompt,
            key_bindings=keys,
            placeholder=self._draw_hint,
            complete_style=CompleteStyle.READLINE_LIKE,
        )

    async def read(self, intake: Intake) -> str | None:
        """Return the next line that is typed, or None after Ctrl-D."""
        typed_ahead = self._typed_ahead
        self._typed_ahead = ""
        try:
            return await self._session.prompt_async(
                default=typed_ahead,
                completer=_CommandCompleter(intake),
                # The process's signals and its log are the gateway's.
                handle_sigint=False,
                set_exception_handler=False,
            )
        except EOFError:
            return None
        finally:
            self._shows_hint = False

    async def show_preview(self, key: str, progress: Progress) -> None:
        """Show an unfinished reply above the prompt."""
        if key in self._previews and self._previews[key].progress == progress:
            return
        text = await asyncio.to_thread(coloured, progress.text)
        self._previews[key] = _Preview(progress, text.splitlines())
        self._session.app.invalidate()

    async def write(self, markdown: str) -> None:
        """Print a finished reply above the prompt."""
        text = await asyncio.to_thread(coloured, markdown)
        self._previews.clear()  # one that is still under way comes back at once
        async with in_terminal():
            print_now(f"{text}\n")

    def _draw_prompt(self) -> StyleAndTextTuples:
        if not self._previews or self._session.app.is_done:
            return [_PROMPT]
        newest = next(reversed(self._previews.values()))
        return [*self._draw_preview(newest), _PROMPT]

    def _draw_preview(self, preview: _Preview) -> StyleAndTextTuples:
        # Only its end is shown, since what scrolls off the screen cannot be redrawn.
        rows = self._session.app.output.get_size().rows
        room = max(1, rows - _ROWS_BELOW_PREVIEW)
        text = "".join(f"{line}\n" for line in preview.lines[-room:])
        default_status = tr("Writing") if preview.lines else tr("Thinking")
        activity = replace_controls(preview.progress.activity)
        status = activity or render(default_status, Reader(preview.progress.language))
        return [*to_formatted_text(ANSI(text)), (_FAINT, f"{status}…\n")]

    def _draw_hint(self) -> StyleAndTextTuples:
        if self._shows_hint and not self._session.app.is_done:
            return [(_FAINT, localize(HINT))]
        return []

    def _on_interrupt(self, event: KeyPressEvent) -> None:
        """Send /stop if a reply is due, and keep what was being typed. Otherwise clear the line."""
        buffer = event.current_buffer
        if self._reply_is_due() or self._previews:
            self._typed_ahead = buffer.text
            buffer.text = "/stop"
            self._previews.clear()
            event.app.exit(result=buffer.text)
        else:
            buffer.reset()
            self._shows_hint = True


def _insert_line_break(event: KeyPressEvent) -> None:
    event.current_buffer.insert_text("\n")


class _CommandCompleter(Completer):
    """Completes a command's name, and then its argument."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        command, space, argument = document.text_before_cursor.lower().partition(" ")
        if not command.startswith("/"):
            return
        if space:
            typed = argument
            choices = list(self._intake.completions(command.removeprefix("/")))
        else:
            typed = command
            choices = [f"/{item.name}" for item in self._intake.menu] + ["/quit"]
        for choice in choices:
            if choice.startswith(typed):
                yield Completion(choice, start_position=-len(typed))
