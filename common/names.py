"""Shows a name or a text that somebody chose inside one of the bot's own messages."""

from common.i18n import compose, tr

_MAX_CHARACTERS = 64


def quote_name(name: str) -> str:
    """Return a name as inline code, so that it cannot pass for the bot's words or for a link."""
    one_line = " ".join(name.replace("`", "'").split())
    return compose("`{name}`", name=one_line[:_MAX_CHARACTERS] or tr("no name"))


def code_block(text: str) -> str:
    """Return some lines as a block of code, so that no markup in them can hide anything."""
    return compose("```\n{text}\n```", text=text.replace("`", "'"))


def quote_words(text: str) -> str:
    """Return somebody's words as one line of inline code, for the same reason as `quote_name`."""
    return compose("`{text}`", text=" ".join(text.replace("`", "'").split()) or "…")
