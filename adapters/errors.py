"""A platform's failures, typed by what the caller should do next.

No message holds a token, or anything that a person wrote.
"""

from http import HTTPStatus


class PlatformError(Exception):
    """A request to a platform failed. The message names the cause and any fix."""

    after: float | None = None  # the wait that the platform asked for, if it did


class TryAgain(PlatformError):
    """The fault should pass, so the same request may succeed later."""

    def __init__(self, cause: str, after: float | None = None) -> None:
        super().__init__(cause)
        self.after = after


class Misconfigured(PlatformError):
    """Nothing will work until the operator acts: a bad token, a missing intent or scope."""


class Refused(PlatformError):
    """This request will never succeed: the bot is blocked, the chat is gone, a file too big."""


def is_temporary_status(status: int) -> bool:
    """Return whether an HTTP status means that the same request may succeed later."""
    return status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR
