"""The `honcho_erasures` table: the erased people whose conclusions Honcho has yet to lose."""

from collections.abc import Iterable
from typing import NamedTuple

from agent_core.archive.transaction import Tx
from agent_core.audience import Place


class Erasure(NamedTuple):
    """A request to delete all that one place has concluded about a peer."""

    id: int
    peer: str


def add(tx: Tx, place: Place, peer: str) -> None:
    """Record that a place's conclusions about a peer are to be deleted."""
    tx.run("INSERT INTO honcho_erasures (place, peer) VALUES (?, ?)", place, peer)


def pending_in(tx: Tx, place: Place) -> list[Erasure]:
    """Return the erasures that have yet to be carried out in a place."""
    rows = tx.all("SELECT id, peer FROM honcho_erasures WHERE place = ?", place)
    return [Erasure(*row) for row in rows]


def delete(tx: Tx, erasures: Iterable[Erasure]) -> None:
    """Forget erasures that have been carried out."""
    tx.many("DELETE FROM honcho_erasures WHERE id = ?", [(erasure.id,) for erasure in erasures])
