"""Makes any text safe to store and to send."""

from common.files import decode, normalise_text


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
