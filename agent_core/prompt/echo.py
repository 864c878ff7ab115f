"""Takes the recall block out of a reply that repeats it."""

import re

from agent_core.prompt.markers import RECALLED

_OPEN = f"<{RECALLED}"
# An opening with no end is an echo if our own tags follow; otherwise the model is talking about it.
_BLOCK = re.compile(
    rf"{_OPEN}\b[^<>]*>(?:.*?</{RECALLED}\s*>|\s*<(?:known|quoted)\b.*)", re.IGNORECASE | re.DOTALL
)


def without_recall(text: str) -> str:
    count = 1
    while count:
        text, count = _BLOCK.subn("", text)
    return text


def provisional(text: str) -> str:
    """For a reply that is still streaming: also without what may turn out to begin a block."""
    text = without_recall(text)
    if opened := re.search(_OPEN, text, re.IGNORECASE):
        return text[: opened.start()]
    before, bracket, rest = text.rpartition("<")
    return before if bracket and _OPEN.startswith(bracket + rest.lower()) else text
