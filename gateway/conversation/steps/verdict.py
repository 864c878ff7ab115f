"""What a check returns to stop a request."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Halt:
    """The request goes no further. The sender gets the reply, or silence if there is none."""

    reply: str | None = None
