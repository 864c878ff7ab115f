"""Takes the recall block out of a reply that repeats it."""

import re

from agent_core.tags import RECALLED

_OPENING = f"<{RECALLED}"
# An opening with no end is an echo if our own tags follow; otherwise the model is talking about it.
_BLOCK = re.compile(
    rf"{_OPENING}\b[^<>]*>(?:.*?</{RECALLED}\s*>|\s*<(?:known|quoted)\b.*)",
    re.IGNORECASE | re.DOTALL,
)


def without_recall(text: str) -> str:
    """Return a reply without any recall block."""
    while _BLOCK.search(text):  # taking one out can join the halves of another
        text = _BLOCK.sub("", text)
    return text


def provisional(text: str) -> str:
    """Return what may be shown of a reply that is still streaming.

    That also leaves out an ending which may turn out to begin a recall block.
    """
    text = without_recall(text)
    if opening := re.search(_OPENING, text, re.IGNORECASE):
        return text[: opening.start()]
    before, bracket, rest = text.rpartition("<")
    return before if bracket and _OPENING.startswith(bracket + rest.lower()) else text
