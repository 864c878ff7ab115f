"""Why a request is not carried out."""

from common.i18n import tr


class Refusal(Exception):
    """A request was refused. The message is for whoever made it, and says what to do instead."""


class Unconfirmed(Refusal):
    """A request is carried out only once it has been confirmed. The message says how."""


def require_same_offer(pressed: str, waiting: str | None) -> None:
    """Refuse a button whose offer is no longer the one that waits. A typed answer names none."""
    if pressed and pressed != waiting:
        raise Refusal(tr("That button is out of date, so I've changed nothing."))
