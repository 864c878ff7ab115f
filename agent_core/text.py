"""Makes any text safe to store and to send, shortens one, and takes sentences out of one."""

import re

from agent_core.types import TextMatcher
from common.files import decode, normalise_text

SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[。！？]|$)", re.MULTILINE)


def strip_unstorable(text: str) -> str:
    """Remove NUL characters and replace lone surrogates, which databases and APIs refuse."""
    return text.encode(errors="replace").decode().replace("\0", "")


def as_saved(text: str) -> str:
    """Return a text as it will read back from a file."""
    return normalise_text(strip_unstorable(text))


def reads_back(text: str) -> bool:
    """Say whether a file with this text would be read as it was written.

    Odd text, such as a run of control characters, is taken for binary data.
    """
    try:
        return decode(text.encode()) == text
    except UnicodeError:
        return False


def as_short_line(text: str, limit: int) -> str:
    """Return a text on one line of at most `limit` characters, with "…" where it is cut."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def without_sentences(text: str, matches: TextMatcher) -> str:
    """Return a text less the sentences that match. If the rest still matches, return nothing."""
    lines = [
        " ".join(sentence for sentence in SENTENCE.findall(line) if not matches(sentence))
        for line in text.splitlines()
    ]
    kept = "\n".join(line for line in lines if line)
    return "" if matches(kept) else kept
