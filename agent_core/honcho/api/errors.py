"""The one error that Rapport raises for any failure of Honcho."""

from http import HTTPStatus

NO_ANSWER = 0  # stands in for an HTTP status, as it does in the SDK

# The content of the request is at fault, so sending it again cannot help.
CONTENT_REFUSED = (HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY)


class HonchoUnavailable(Exception):
    """Honcho could not do what was asked, and it is worth trying again later.

    The message names the cause and the fix, and quotes nobody's words.

    Attributes:
        status: The HTTP status of Honcho's answer, or `NO_ANSWER`.
    """

    def __init__(self, message: str, status: int = NO_ANSWER) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_content_refused(self) -> bool:
        """Whether Honcho would refuse the same content again, though it may take other content."""
        return self.status in CONTENT_REFUSED
