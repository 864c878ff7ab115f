"""The `honcho_people` table: the account behind each Honcho peer, in each place that it joined."""

from collections.abc import Mapping
from typing import NamedTuple

from agent_core.archive import filters
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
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


def peers_in(tx: Tx, place: Place) -> list[str]:
    """Return the peers that have joined one of a place's sessions."""
    return tx.column("SELECT peer FROM honcho_people WHERE place = ?", place)


def places_of(tx: Tx, peer: str) -> list[Place]:
    """Return the places in which a peer has joined a session."""
    names = tx.column("SELECT place FROM honcho_people WHERE peer = ?", peer)
    return [Place(name) for name in names]


def identify(tx: Tx, audience: Audience, peer: str) -> PeerIdentity | None:
    """Return who a peer is, if they have written in one of the audience's own places."""
    own = filters.own_places(audience, "p.place")
    row = tx.one(
        "SELECT m.name, m.account FROM honcho_people p JOIN messages m"
        " ON m.account = p.account AND m.place = p.place AND m.role = 'user'"
        f" WHERE p.peer = ? AND {own.sql} ORDER BY m.id DESC LIMIT 1",
        peer,
        *own.parameters,
    )
    return PeerIdentity(*row) if row else None


def delete(tx: Tx, peer: str) -> None:
    """Forget a peer in every place."""
    tx.run("DELETE FROM honcho_people WHERE peer = ?", peer)
