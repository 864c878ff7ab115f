"""Shows a name that somebody chose inside one of the bot's own messages."""

from common.i18n import compose, tr

_MAX_CHARACTERS = 64


def quote_name(name: str) -> str:
    """Return a name as inline code, so that it cannot pass for the bot's words or for a link."""
    one_line = " ".join(name.replace("`", "'").split())
    return compose("`{name}`", name=one_line[:_MAX_CHARACTERS] or tr("no name"))
