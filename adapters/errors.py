"""A platform's failures, typed by what the caller should do next. None holds a token or text."""


class PlatformError(Exception):
    """The message names the cause and, where there is one, the fix."""

    after: float | None = None  # the wait that the platform asked for, if it did


class TryAgain(PlatformError):
    """A passing fault."""

    def __init__(self, cause: str, after: float | None = None) -> None:
        super().__init__(cause)
        self.after = after


class Misconfigured(PlatformError):
    """Nothing will work until the operator acts: a bad token, a missing intent or scope."""


class Refused(PlatformError):
    """This request will never succeed: the bot is blocked, the chat is gone, a file too big."""
