"""Tells a message that the model declines from one that only stood beside such a message.

Claude declines a whole request for anything in it. So what one member wrote, once it is recalled,
overheard, found by a tool or edited into the past, would have everybody else declined too.
"""

import copy

from agent_core.model.blocks import text_block
from agent_core.turn.window import Window, WindowEntry

LEFT_OUT = "(A message was left out here.)"
_CONTEXT_LEFT_OUT = "(What you recalled or overheard was left out here.)"
_QUOTES_LEFT_OUT = "(What else was said in the chat was left out here.)"
_RESULT_LEFT_OUT = (
    "This call was made, but its result is left out, because somebody else's words in it cannot "
    "be shown to you. Do not repeat the call. Tell the speaker if that leaves your answer short."
)


def leaner_windows(window: Window) -> list[Window]:
    """Return copies of a declined window to try in turn, each with less that is not the speaker's.

    Only what the model has not accepted before can be the cause, so nothing else is taken out.
    """
    last = window.entries[-1]
    if len(window.of_turn(last.turn)) > 1:  # the opening was accepted at the first step
        has_results = any(block["type"] == "tool_result" for block in last.content)
        return [_without_results(window)] if has_results else []
    leaner = []
    if last.quotes_chat and last.context_blocks > 1:
        leaner.append(_without_quotes(window))
    if last.context_blocks:
        leaner.append(_without_context(window))
    if _ends_with_untried_words(window.entries[:-1]):
        leaner.append(_without_past(window))
    return leaner


def leave_message_out(window: Window) -> None:
    """Take the words of the last turn out of a window, where they would affect the later ones."""
    window.take_back(window.entries[-1].turn, keep_question=True)
    opening = window.entries[-1]
    opening.content = [text_block(LEFT_OUT)]
    opening.context_blocks = 0
    opening.quotes_chat = False  # so that the next turn is given what was overheard
    opening.shown = []
    opening.sources = []
    opening.references = []


def _ends_with_untried_words(earlier: list[WindowEntry]) -> bool:
    """Say whether there is anything that the model has not yet answered in this window.

    That may be all of a rebuilt window, or a message whose turn was stopped.
    """
    for entry in reversed(earlier):
        if entry.content and entry.content != [text_block(LEFT_OUT)]:
            is_rebuilt = bool(entry.last_id)
            return entry.role == "user" or is_rebuilt
    return False


def _without_results(window: Window) -> Window:
    leaner = copy.deepcopy(window)
    results = leaner.entries[-1]
    for block in results.content:
        if block["type"] == "tool_result":
            block["content"] = _RESULT_LEFT_OUT
    results.sources = []
    results.references = []
    return leaner


def _without_quotes(window: Window) -> Window:
    """They are the likeliest cause, and this keeps the speaker's profile and the knowledge."""
    leaner = copy.deepcopy(window)
    opening = leaner.entries[-1]
    opening.content[opening.context_blocks - 1] = text_block(_QUOTES_LEFT_OUT)
    return leaner


def _without_context(window: Window) -> Window:
    """`shown` stays, so that the next turn is not given the same again."""
    leaner = copy.deepcopy(window)
    opening = leaner.entries[-1]
    opening.content = [text_block(_CONTEXT_LEFT_OUT), *opening.content[opening.context_blocks :]]
    opening.context_blocks = 1
    opening.sources = []
    opening.references = []
    return leaner


def _without_past(window: Window) -> Window:
    """Compression then summarises those turns, and finds the message among them."""
    leaner = _without_context(window)
    opening = leaner.entries[-1]
    leaner.entries = [opening]
    leaner.head.earlier_files = []
    leaner.head.starts_after = max(leaner.head.starts_after, opening.first_id - 1)
    return leaner
