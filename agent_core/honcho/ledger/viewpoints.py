"""Which of Honcho's assistants may be asked about whom, and for how long an answer holds."""

from collections.abc import Iterable
from typing import NamedTuple

from agent_core.archive import (
    epochs,
    honcho_people,
    honcho_places,
    honcho_sessions,
    honcho_workspace,
)
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Person, Place
from agent_core.honcho.api import mapping
from agent_core.honcho.ledger import removals
from common.ids import AccountId


class Viewpoint(NamedTuple):
    """What the assistant of one place knows about one account."""

    place: Place
    account: AccountId
    observer: str  # the id of the assistant's peer

    @property
    def observed(self) -> str:
        """The id of the account's peer."""
        return mapping.person_peer(self.account)


class Revision(NamedTuple):
    """Changes whenever a place loses something. What was read holds only while it is the same."""

    epoch: int
    retractions: int


Revisions = dict[Viewpoint, Revision]


def readable(tx: Tx, audience: Audience, target: str) -> Revisions:
    """Return the viewpoints on the speaker that an audience may read now.

    Args:
        target: The workspace to be read. Nothing may be read from one that was not audited.
    """
    candidates = [
        _make_viewpoint(tx, place, audience.account_in(place)) for place in audience.own_places
    ]
    return readable_among(tx, candidates, target)


def readable_among(tx: Tx, candidates: Iterable[Viewpoint], target: str) -> Revisions:
    """Return those of the viewpoints that Honcho has, and from which nothing is being removed."""
    if honcho_workspace.get(tx).target != target:
        return {}
    return {
        viewpoint: _read_revision(tx, viewpoint.place)
        for viewpoint in candidates
        if honcho_people.has_joined(tx, viewpoint.place, viewpoint.observed)
        and honcho_sessions.any_existing_in(tx, viewpoint.place)
        and not removals.is_pending(tx, viewpoint.place)
    }


def all_on(tx: Tx, person: Person) -> list[Viewpoint]:
    """Return every viewpoint on one of a person's accounts, whoever may read it."""
    return [
        _make_viewpoint(tx, place, account)
        for account in person.accounts
        for place in honcho_people.places_of(tx, mapping.person_peer(account))
    ]


def _make_viewpoint(tx: Tx, place: Place, account: AccountId) -> Viewpoint:
    return Viewpoint(place, account, mapping.assistant_peer(place))


def _read_revision(tx: Tx, place: Place) -> Revision:
    return Revision(epochs.current(tx, place), honcho_places.get(tx, place).retractions)
