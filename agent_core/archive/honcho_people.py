"""The `honcho_people` table: the account behind each Honcho peer, in each place that knows it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agent_core.archive import filters
from agent_core.archive.transaction import Tx
from agent_core.audience import NOBODY, Place
from common.ids import AccountId


class PeerIdentity(NamedTuple):
    """The person that a peer id stands for."""

    name: str  # the display name on their newest message
    account: AccountId


def add(tx: Tx, place: Place, accounts_by_peer: Mapping[str, AccountId]) -> None:
    """Record that these peers have joined one of a place's sessions."""
    tx.many(
        "INSERT INTO honcho_people (peer, place, account) VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
        [(peer, place, account) for peer, account in accounts_by_peer.items()],
    )


def copy(tx: Tx, place: Place, *, to: Place) -> None:
    """Record that a community knows the peers of one of its chats."""
    tx.run(
        "INSERT INTO honcho_people (peer, place, account)"
        " SELECT peer, ?, account FROM honcho_people WHERE place = ? ON CONFLICT DO NOTHING",
        to,
        place,
    )


def any_one(tx: Tx) -> tuple[Place, AccountId]:
    """Return a place and an account that it knows, or the direct chat of nobody."""
    row = tx.one("SELECT place, account FROM honcho_people LIMIT 1")
    return (Place(row[0]), row[1]) if row else (Place.direct(NOBODY), NOBODY)


def places_among(tx: Tx, places: Sequence[Place]) -> list[Place]:
    """Return those of the places in which somebody has joined a session."""
    wanted = filters.one_of("place", places)
    sql = f"SELECT DISTINCT place FROM honcho_people WHERE {wanted.sql}"
    return [Place(name) for name in tx.column(sql, *wanted.parameters)]


def peers_in(tx: Tx, place: Place) -> list[str]:
    """Return the peers that have joined one of a place's sessions."""
    return tx.column("SELECT peer FROM honcho_people WHERE place = ?", place)


def places_of(tx: Tx, peer: str) -> list[Place]:
    """Return the places in which a peer has joined a session."""
    names = tx.column("SELECT place FROM honcho_people WHERE peer = ?", peer)
    return [Place(name) for name in names]


def has_joined(tx: Tx, place: Place, peer: str) -> bool:
    """Say whether a peer has joined one of a place's sessions."""
    return tx.exists("SELECT 1 FROM honcho_people WHERE peer = ? AND place = ?", peer, place)


def identify(tx: Tx, place: Place, peer: str) -> PeerIdentity | None:
    """Return who a peer is, if they have written in a place or in a community's open chats."""
    if place.is_community:
        written_there = "m.place IN (SELECT place FROM chats WHERE open_to = ?)"
    else:
        written_there = "m.place = ?"
    row = tx.one(
        "SELECT m.name, m.account FROM honcho_people p JOIN messages m"
        " ON m.account = p.account AND m.role = 'user'"
        f" WHERE p.peer = ? AND p.place = ? AND {written_there} ORDER BY m.id DESC LIMIT 1",
        peer,
        place,
        place,
    )
    return PeerIdentity(*row) if row else None


def delete(tx: Tx, peer: str) -> None:
    """Forget a peer in every place."""
    tx.run("DELETE FROM honcho_people WHERE peer = ?", peer)
