"""The `honcho_retired` table: the sessions to delete from Honcho, by their ids there.

A session that Honcho has deleted keeps its row until the place's recheck, because a late write
can bring it back.
"""

from collections.abc import Iterable

from agent_core.archive.transaction import Tx
from agent_core.audience import Place


def add(tx: Tx, place: Place, name: str) -> None:
    """Record that a session is to be deleted, even if it has been deleted once already."""
    tx.run(
        "INSERT INTO honcho_retired (place, name, gone) VALUES (?, ?, 0)"
        " ON CONFLICT (place, name) DO UPDATE SET gone = 0",
        place,
        name,
    )


def has(tx: Tx, place: Place, name: str) -> bool:
    """Say whether a session is retired, whether or not Honcho has deleted it."""
    return tx.exists("SELECT 1 FROM honcho_retired WHERE place = ? AND name = ?", place, name)


def awaiting_deletion(tx: Tx, place: Place) -> list[str]:
    """Return those of a place's retired sessions that Honcho may still hold."""
    return tx.column("SELECT name FROM honcho_retired WHERE place = ? AND gone = 0", place)


def awaiting_recheck(tx: Tx, place: Place) -> list[str]:
    """Return those of a place's retired sessions that Honcho has deleted."""
    return tx.column("SELECT name FROM honcho_retired WHERE place = ? AND gone = 1", place)


def mark_deleted(tx: Tx, place: Place, names: Iterable[str]) -> None:
    """Record that Honcho has deleted these sessions."""
    rows = [(place, name) for name in names]
    tx.many("UPDATE honcho_retired SET gone = 1 WHERE place = ? AND name = ?", rows)


def delete(tx: Tx, place: Place, name: str) -> None:
    """Stop watching a session that has stayed deleted."""
    tx.run("DELETE FROM honcho_retired WHERE place = ? AND name = ?", place, name)
