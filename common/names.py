"""Shows a name or a text that somebody chose inside one of the bot's own messages."""

from common.i18n import compose, tr

_MAX_CHARACTERS = 64


def quote_name(name: str) -> str:
    """Return a name as inline code, so that it cannot pass for the bot's words or for a link."""
    return compose("`{name}`", name=_as_one_line(name)[:_MAX_CHARACTERS] or tr("no name"))


def code_block(text: str) -> str:
    """Return some lines as a block of code, so that no markup in them can hide anything."""
    return compose("```\n{text}\n```", text=_without_backticks(text))


def quote_words(text: str) -> str:
    """Return somebody's words as one line of inline code, for the same reason as `quote_name`."""
    return compose("`{text}`", text=_as_one_line(text) or "…")


def _as_one_line(text: str) -> str:
    return " ".join(_without_backticks(text).split())


def _without_backticks(text: str) -> str:
    """A backtick would end the code that the text is set in."""
    return text.replace("`", "'")
