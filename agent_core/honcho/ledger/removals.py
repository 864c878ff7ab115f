"""Records what must be taken out of Honcho. `mirror.removal` then carries it out."""

import secrets
import time

from agent_core.archive import (
    honcho_erasures,
    honcho_people,
    honcho_places,
    honcho_retired,
    honcho_segments,
    sessions,
)
from agent_core.archive.honcho_segments import Segment
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.honcho.api import mapping
from common.ids import AccountId

_EDITION_BYTES = 4


def is_pending(tx: Tx, place: Place) -> bool:
    """Say whether Honcho may still hold something that was taken out of a place.

    For a community, that includes any of its chats, and all of a chat that has closed.
    """
    if honcho_places.get(tx, place).removing_since is not None:
        return True
    if not place.is_community:
        return honcho_segments.any_new_rewrite_in(tx, place)
    if honcho_places.any_losing_something(tx, place):
        return True
    return honcho_segments.any_new_rewrite_shared_with(tx, place)


def places_pending(tx: Tx) -> set[Place]:
    """Return every chat for which `is_pending` holds."""
    return {*honcho_places.all_removing(tx), *honcho_segments.places_with_new_rewrites(tx)}


def begin(tx: Tx, place: Place) -> None:
    """Start a removal in a place. Nothing is read from there until it is finished."""
    honcho_places.begin_removal(tx, place, time.time())


def erase_account(tx: Tx, account: AccountId) -> None:
    """Have all that Honcho concluded about an account removed, in every place and community."""
    peer = mapping.person_peer(account)
    places = {Place.direct(account), *honcho_people.places_of(tx, peer)}
    honcho_people.delete(tx, peer)
    for place in places:
        honcho_erasures.add(tx, place, peer)
        begin(tx, place)


def schedule_delete(tx: Tx, place: Place, session_name: str) -> None:
    """Have one of a place's sessions deleted from Honcho."""
    honcho_retired.add(tx, place, session_name)
    begin(tx, place)


def schedule_refill(tx: Tx, segment: Segment) -> None:
    """Have a segment deleted from Honcho, and then sent again as the archive has it."""
    schedule_delete(tx, segment.place, mapping.segment_name(segment))
    honcho_segments.save(tx, make_new_edition(segment))
    sessions.mark_changed(tx, segment.session)


def make_new_edition(segment: Segment) -> Segment:
    """Return an empty record of the same segment, with a new id in Honcho.

    The new id is out of reach of any request or derivation still on its way to the old one.
    """
    return Segment(
        session=segment.session,
        place=segment.place,
        starts_after=segment.starts_after,
        ends_at=segment.ends_at,
        rewrites=segment.rewrites,
        edition=secrets.token_hex(_EDITION_BYTES),
    )
