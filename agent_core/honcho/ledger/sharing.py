"""Records which community's assistant may hold something of each place.

A place is shared from the mirror's first run after it opens. It stays so until a removal has
taken all of it away from that assistant, and once the chat has closed the community is not read
in the meantime.
"""

import time

from agent_core.archive import chats, honcho_people, honcho_places, honcho_segments
from agent_core.archive.honcho_segments import Sharing
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.honcho.api import mapping
from agent_core.honcho.ledger import removals


def start_if_open(tx: Tx, place: Place) -> Place | None:
    """Share a place that has opened, and return the community that it is shared with, if any."""
    if shared_with := honcho_places.get(tx, place).shared_with:
        return shared_with
    community = chats.community_reading(tx, place)
    if community:
        honcho_places.start_sharing(tx, place, community, copy_at=time.time())
        honcho_people.copy(tx, place, to=community)
    return community


def stop_sharing(tx: Tx, community: Place, place: Place) -> None:
    """Have all that a community's assistant has of a place removed."""
    if honcho_places.get(tx, place).shared_with == community:
        honcho_places.mark_withdrawing(tx, place)
        removals.begin(tx, place)


def stop_if_closed(tx: Tx, place: Place) -> None:
    """Stop sharing a place with a community that it is no longer open to."""
    shared_with = honcho_places.get(tx, place).shared_with
    if shared_with and shared_with != chats.community_reading(tx, place):
        stop_sharing(tx, shared_with, place)


def plan_withdrawal(tx: Tx, place: Place) -> list[str]:
    """Have the segments that the community joined refilled, and name those that were copied.

    Leaving a session is not enough: the dialectic searches all that its observer ever joined.
    """
    copied = []
    for segment in honcho_segments.existing_in(tx, place):
        if segment.sharing == Sharing.NOTHING:
            continue
        copy_may_arrive = segment.sharing == Sharing.UNANSWERED or segment.unconfirmed
        if segment.sharing == Sharing.JOINED or copy_may_arrive:
            removals.schedule_refill(tx, segment)
        else:
            copied.append(mapping.segment_name(segment))
    return copied


def finish_withdrawal(tx: Tx, place: Place) -> None:
    """Record that the community's assistant has none of a place's messages or conclusions."""
    honcho_segments.mark_unshared(tx, place)
    honcho_places.finish_sharing(tx, place)
