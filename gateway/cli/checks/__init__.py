"""What `rapport doctor` and `rapport setup` look at. No check calls a model."""

from typing import Literal, NamedTuple

# A note explains something that may surprise. What is down may come back; what is wrong will not.
Status = Literal["ok", "note", "down", "wrong"]


class Finding(NamedTuple):
    check: str
    status: Status
    message: str  # with the fix, and no secret

    @property
    def failed(self) -> bool:
        return self.status in ("down", "wrong")

    def __str__(self) -> str:
        return f"{self.status:<6}{self.check}: " + self.message.replace("\n", "\n" + " " * 6)
