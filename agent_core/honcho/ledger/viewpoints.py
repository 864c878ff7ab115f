"""Which of Honcho's assistants may be asked about whom, and for how long an answer holds."""

from collections.abc import Iterable
from typing import NamedTuple

from agent_core.archive import (
    epochs,
    honcho_people,
    honcho_places,
    honcho_segments,
    honcho_workspace,
)
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Person, Place
from agent_core.honcho.api import mapping
from agent_core.honcho.ledger import removals
from common.ids import AccountId


class Viewpoint(NamedTuple):
    """What the assistant of one place or community knows about one account."""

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


class Readable(NamedTuple):
    """The viewpoints that an audience may read now, and those of them that each read needs.

    An open chat's community knows what the chat's own assistant knows of the speaker, so it is
    asked in its stead.
    """

    revisions: Revisions
    own: list[Viewpoint]  # of the audience's own places, even if they do not know the speaker yet
    for_facts: list[Viewpoint]
    for_dialectic: list[Viewpoint]


def readable(tx: Tx, audience: Audience, target: str) -> Readable:
    """Return the viewpoints on the speaker that an audience may read now."""
    pairs = [(place, audience.account_in(place)) for place in audience.own_places]
    pairs += [(place, account) for place in audience.communities for account in audience.accounts]
    revisions = readable_among(tx, _make_viewpoints(tx, pairs), target)
    knowing = [
        viewpoint
        for viewpoint in revisions
        if honcho_people.has_joined(tx, viewpoint.place, viewpoint.observed)
    ]
    communities = {viewpoint.place for viewpoint in knowing if viewpoint.place.is_community}

    for_facts = []
    for_dialectic = []
    for viewpoint in knowing:
        state = honcho_places.get(tx, viewpoint.place)
        is_covered = state.shared_with in communities
        if not is_covered:
            for_dialectic.append(viewpoint)
        if not is_covered or state.copy_at is not None:
            for_facts.append(viewpoint)
    own = [viewpoint for viewpoint in revisions if not viewpoint.place.is_community]
    return Readable(revisions, own, for_facts, for_dialectic)


def readable_among(tx: Tx, candidates: Iterable[Viewpoint], target: str) -> Revisions:
    """Return those of the viewpoints that Honcho has, and from which nothing is being removed.

    Args:
        target: The workspace to be read. Nothing may be read from one that was not audited.
    """
    if honcho_workspace.get(tx).target != target:
        return {}
    return {
        viewpoint: _read_revision(tx, viewpoint.place)
        for viewpoint in candidates
        if _is_mirrored(tx, viewpoint.place) and not removals.is_pending(tx, viewpoint.place)
    }


def searchable_places(tx: Tx, audience: Audience, target: str) -> list[Place]:
    """Return the places whose messages an audience may have Honcho search now."""
    if honcho_workspace.get(tx).target != target:
        return []
    left_out = removals.places_pending(tx)
    mirrored = honcho_people.places_among(tx, audience.readable_places)
    return [place for place in mirrored if place not in left_out]


def all_on(tx: Tx, person: Person) -> list[Viewpoint]:
    """Return every viewpoint on one of a person's accounts, whoever may read it."""
    pairs = [
        (place, account)
        for account in person.accounts
        for place in honcho_people.places_of(tx, mapping.person_peer(account))
    ]
    return _make_viewpoints(tx, pairs)


def any_one(tx: Tx) -> Viewpoint:
    """Return a viewpoint to time a read with. It is on nobody while nothing is mirrored."""
    (viewpoint,) = _make_viewpoints(tx, [honcho_people.any_one(tx)])
    return viewpoint


def _make_viewpoints(tx: Tx, pairs: Iterable[tuple[Place, AccountId]]) -> list[Viewpoint]:
    stamp = honcho_workspace.get(tx).stamp
    return [
        Viewpoint(place, account, mapping.observer_of(place, stamp)) for place, account in pairs
    ]


def _is_mirrored(tx: Tx, place: Place) -> bool:
    if place.is_community:
        return honcho_places.any_shared_with(tx, place)
    return honcho_segments.any_existing_in(tx, place)


def _read_revision(tx: Tx, place: Place) -> Revision:
    return Revision(epochs.revision(tx, place), honcho_places.get(tx, place).retractions)
