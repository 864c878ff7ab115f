"""The `honcho_cards` table: which representation each peer's card in Honcho shows.

A card's version is the id of that row of `representations`, or one of the three constants here.
"""

from agent_core.archive import filters
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from common.ids import AccountId

EMPTY = 0
UNANSWERED = -1  # it was being sent, and Honcho has not answered
STALE = -2  # it must be sent again


def sent_versions(tx: Tx, place: Place) -> dict[str, int]:
    """Return the version of each peer's card in a place."""
    return dict(tx.all("SELECT peer, version FROM honcho_cards WHERE place = ?", place))


def newest_versions(tx: Tx, place: Place) -> dict[AccountId, int]:
    """Return the version that each subject's card should have in a place."""
    sql = "SELECT account, MAX(id) FROM representations WHERE place = ? GROUP BY account"
    return dict(tx.all(sql, place))


def text_of_version(tx: Tx, audience: Audience, version: int) -> str:
    """Return a version's text. It is empty unless one of the audience's own places has it."""
    own = filters.own_places(audience)
    sql = f"SELECT text FROM representations WHERE id = ? AND {own.sql}"
    return tx.value(sql, version, *own.parameters) or ""


def is_unanswered(tx: Tx, place: Place, peer: str) -> bool:
    """Say whether the last write to a peer's card got no answer."""
    sql = "SELECT 1 FROM honcho_cards WHERE place = ? AND peer = ? AND version = ?"
    return tx.exists(sql, place, peer, UNANSWERED)


def set_version(tx: Tx, place: Place, peer: str, version: int) -> None:
    """Record the version of a peer's card."""
    tx.run(
        "INSERT INTO honcho_cards (place, peer, version) VALUES (?, ?, ?)"
        " ON CONFLICT (place, peer) DO UPDATE SET version = excluded.version",
        place,
        peer,
        version,
    )


def mark_unconfirmed(tx: Tx, place: Place, peer: str) -> None:
    """Record that an unanswered write may still overwrite a peer's card."""
    tx.run("UPDATE honcho_cards SET doubted = 1 WHERE place = ? AND peer = ?", place, peer)


def mark_unconfirmed_stale(tx: Tx, place: Place) -> None:
    """Have each of a place's unconfirmed cards sent again."""
    sql = "UPDATE honcho_cards SET version = ?, doubted = 0 WHERE place = ? AND doubted = 1"
    tx.run(sql, STALE, place)


def mark_all_stale(tx: Tx) -> None:
    """Have every card sent again."""
    tx.run("UPDATE honcho_cards SET version = ?", STALE)
