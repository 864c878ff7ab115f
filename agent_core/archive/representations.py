"""Who a person is, and how the assistant behaves, as each place has come to see it."""

from typing import NamedTuple

from agent_core.archive.database import Tx
from agent_core.audience import Audience

AI = ""  # in place of an account: the AI representation


class Representation(NamedTuple):
    place: str
    account: str
    through: float
    text: str


def latest(tx: Tx, place: str, account: str) -> Representation | None:
    """For work that stays within the place: its reflection and its mirror."""
    row = tx.one(
        "SELECT place, account, through, text FROM representations"
        " WHERE place = ? AND account = ? ORDER BY id DESC LIMIT 1",
        *(place, account),
    )
    return Representation(*row) if row else None


def readable(tx: Tx, audience: Audience) -> list[Representation]:
    """The speaker's and the AI's, in each place that the audience may read."""
    found = (
        latest(tx, place, subject)
        for place, account in zip(audience.places, audience.accounts, strict=True)
        for subject in (account, AI)
    )
    return [representation for representation in found if representation]


def add(tx: Tx, session: str, representation: Representation) -> None:
    tx.run(
        "INSERT INTO representations (session, place, account, through, text)"
        " VALUES (?, ?, ?, ?, ?)",
        *(session, *representation),
    )
