"""The chat at a keyboard. The prompt stays open, and a reply in the making grows above it."""

import asyncio
from collections.abc import Callable, Iterator

from prompt_toolkit import PromptSession
from prompt_toolkit.application import in_terminal
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples, to_formatted_text
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.shortcuts import CompleteStyle

from adapters.base import Intake
from adapters.messages import Progress
from adapters.terminal.formatting import coloured, emit, inert

HINT = "/help lists the commands. Ctrl-C stops a reply, Ctrl-D leaves."
FAINT = "ansibrightblack"


class Screen:
    def __init__(self, reply_is_due: Callable[[], bool]) -> None:
        self._reply_is_due = reply_is_due
        self._previews: dict[str, tuple[Progress, list[str]]] = {}  # by what they answer
        keys = KeyBindings()
        keys.add("c-c")(self._interrupt)
        keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        # Its history stays in memory: a file would keep words that /forget has erased.
        self._session: PromptSession[str] = PromptSession(
            self._prompt,
            key_bindings=keys,
            placeholder=self._hint,
            complete_style=CompleteStyle.READLINE_LIKE,
        )
        self._typed_ahead = ""
        self._hinting = True

    async def read(self, intake: Intake) -> str | None:
        typed, self._typed_ahead = self._typed_ahead, ""
        try:
            return await self._session.prompt_async(
                default=typed,
                completer=_Commands(intake),
                # The process's signals and its log are the gateway's.
                handle_sigint=False,
                set_exception_handler=False,
            )
        except EOFError:
            return None
        finally:
            self._hinting = False

    async def preview(self, key: str, progress: Progress) -> None:
        if key not in self._previews or self._previews[key][0] != progress:
            text = await asyncio.to_thread(coloured, progress.text)
            self._previews[key] = progress, text.splitlines()
            self._session.app.invalidate()

    async def write(self, key: str, markdown: str) -> None:
        text = await asyncio.to_thread(coloured, markdown)
        self._previews.clear()  # one that is still under way comes back at once
        async with in_terminal():
            emit(f"{text}\n")

    def _prompt(self) -> StyleAndTextTuples:
        app = self._session.app
        above: StyleAndTextTuples = []
        if self._previews and not app.is_done:
            progress, lines = next(reversed(self._previews.values()))
            room = max(1, app.output.get_size().rows - 4)  # what scrolls off cannot be redrawn
            above = to_formatted_text(ANSI("".join(f"{line}\n" for line in lines[-room:])))
            status = inert(progress.activity) or ("Writing" if lines else "Thinking")
            above.append((FAINT, f"{status}…\n"))
        return [*above, ("bold ansicyan", "> ")]

    def _hint(self) -> StyleAndTextTuples:
        return [(FAINT, HINT)] if self._hinting and not self._session.app.is_done else []

    def _interrupt(self, event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if self._reply_is_due() or self._previews:
            self._typed_ahead, buffer.text = buffer.text, "/stop"
            self._previews.clear()
            event.app.exit(result=buffer.text)
        else:
            buffer.reset()
            self._hinting = True


class _Commands(Completer):
    def __init__(self, intake: Intake) -> None:
        self._intake = intake

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        name, space, argument = document.text_before_cursor.lower().partition(" ")
        if not name.startswith("/"):
            return
        if space:
            typed, choices = argument, self._intake.completions(name[1:])
        else:
            typed, choices = name, [*(f"/{item.name}" for item in self._intake.menu), "/quit"]
        for choice in choices:
            if choice.startswith(typed):
                yield Completion(choice, -len(typed))
