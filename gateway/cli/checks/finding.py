"""The result of a check."""

import asyncio
from collections.abc import Awaitable
from typing import Literal, NamedTuple

from common.console import localize
from common.i18n import tr

# A note explains something that may surprise. What is down may come back; what is wrong will not.
Status = Literal["ok", "note", "down", "wrong"]

_STATUS_WIDTH = 6
_TIMEOUT_SECONDS = 15  # for each service


class Finding(NamedTuple):
    """One thing that a check found. `rapport doctor --json` prints these fields.

    Attributes:
        check: What was looked at. Programs may match on it, so it is not translated.
        message: What was found, with the fix. It holds no secret.
    """

    check: str
    status: Status
    message: str

    @property
    def failed(self) -> bool:
        return self.status in ("down", "wrong")

    def describe(self) -> str:
        """Return the finding as the operator reads it."""
        indented = localize(self.message).replace("\n", "\n" + " " * _STATUS_WIDTH)
        return f"{self.status:<{_STATUS_WIDTH}}{self.check}: {indented}"


async def with_timeout(check: str, examination: Awaitable[Finding]) -> Finding:
    """Return what an examination of a service finds, or else that the service does not answer."""
    try:
        return await asyncio.wait_for(examination, _TIMEOUT_SECONDS)
    except TimeoutError:
        message = tr("No answer in {seconds} s. Check its address.", seconds=_TIMEOUT_SECONDS)
        return Finding(check, "down", message)
