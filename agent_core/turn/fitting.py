"""Shrinks a window's files until the model takes them, and notes it for the speaker.

Each function says whether it changed anything, after which the window must lose its thinking.
"""

import asyncio
from collections.abc import Callable, Sequence

from agent_core.attachments.file_info import FileInfo, Form, Reduction
from agent_core.attachments.room import Allowance
from agent_core.turn.context import TurnContext
from agent_core.turn.window import Window, WindowEntry
from common.i18n import join, tr_plural

_MOST_NAMED = 10  # in one reply; the oldest of any more are only counted


async def make_room(context: TurnContext, window: Window) -> bool:
    """Shrink the oldest files, if the newest leave no room for them."""
    turns = window.file_keys_by_turn
    if not turns:
        return False
    reductions = await asyncio.to_thread(context.files.fit, turns, Allowance.of(context.settings))
    return _note(window, reductions)


async def keep_only_text_of_pdfs(context: TurnContext, window: Window) -> bool:
    """Make a prompt shorter at little cost: most of a PDF's tokens are its pages' pictures."""
    return await _reduce(context, window, _all_keys(window), lambda info: info.text_form)


async def give_up_files(context: TurnContext, window: Window) -> bool:
    """Take out the files of earlier turns or, failing that, this turn's."""
    own = _own_keys(context, window)
    earlier = [key for key in _all_keys(window) if key not in own]
    for keys in (earlier, own):
        if await _reduce(context, window, keys, lambda _: "gone"):
            return True
    return False


async def leave_out_suspects(context: TurnContext, window: Window) -> bool:
    """Take out the files that are likeliest to have had a request rejected."""
    for keys in (_own_keys(context, window), _all_keys(window)):
        if await _reduce(context, window, keys, _as_text_if_not_text):
            return True
    return await _reduce(context, window, _all_keys(window), lambda _: "rejected")


def describe_reductions(entries: Sequence[WindowEntry]) -> str:
    """Return what the speaker is told of the files that shrank during a turn."""
    reductions = [reduction for entry in entries for reduction in entry.reductions]
    last_by_name = {reduction.name: reduction for reduction in reductions}
    lines = [reduction.describe() for reduction in last_by_name.values()]
    if unnamed := len(lines[:-_MOST_NAMED]):
        lines[:-_MOST_NAMED] = [
            tr_plural(
                "I can no longer see all of {count} earlier file.",
                "I can no longer see all of {count} earlier files.",
                unnamed,
            )
        ]
    return join("\n", lines)


def _as_text_if_not_text(info: FileInfo) -> Form | None:
    return None if info.block["type"] == "text" else info.text_form or "rejected"


async def _reduce(
    context: TurnContext, window: Window, keys: list[str], choose: Callable[[FileInfo], Form | None]
) -> bool:
    return _note(window, await asyncio.to_thread(context.files.reduce, keys, choose))


def _note(window: Window, reductions: list[Reduction]) -> bool:
    opening = window.turns()[-1][0]
    opening.reductions += reductions
    return bool(reductions)


def _own_keys(context: TurnContext, window: Window) -> list[str]:
    return [key for entry in window.of_turn(context.request.turn) for key in entry.file_keys]


def _all_keys(window: Window) -> list[str]:
    return [key for keys in window.file_keys_by_turn for key in keys]
