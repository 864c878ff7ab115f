"""Gives a community's assistant what was concluded in a chat before the chat opened.

Honcho derives only for the observers that a session has when a message arrives. Copying the
conclusions of the chat's own assistant costs an embedding each, and no call to Honcho's model.
Each copy is tagged with its segment, so it is deleted with it.
"""

import logging
import time
from collections import defaultdict
from typing import NamedTuple

import honcho

from agent_core.archive import honcho_places, honcho_segments, sessions
from agent_core.archive.honcho_segments import Segment, Sharing
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.batches import in_batches
from agent_core.honcho.api import mapping
from agent_core.honcho.api.client import MAX_PAGE_SIZE
from agent_core.honcho.api.errors import HonchoUnavailable
from agent_core.honcho.mirror.context import MirrorContext
from agent_core.honcho.mirror.segment import SegmentMirror

log = logging.getLogger(__name__)

_SEGMENTS_PER_RUN = 10  # so that the place's new messages and removals do not wait long
_LOOK_AGAIN_SECONDS = 120.0  # at a segment that Honcho was still deriving
_NOT_COPIED = (Sharing.NOTHING, Sharing.UNANSWERED)


class _Copy(NamedTuple):
    observed: str
    content: str


class _Difference(NamedTuple):
    missing: set[_Copy]
    surplus: list[honcho.Conclusion]


async def send_copies(context: MirrorContext) -> None:
    """Copy the conclusions of a few segments if that is due, and say when to go on."""
    state = await context.archive.read(honcho_places.get, context.place)
    if state.copy_at is None or state.copy_at > time.time():
        return
    for record in await context.archive.read(_find_next, context.place):
        await _copy_segment(context, SegmentMirror(context, record))
    await context.write(_schedule_next, context.place)


async def _copy_segment(context: MirrorContext, segment: SegmentMirror) -> None:
    client = context.client
    if segment.record.sharing == Sharing.UNANSWERED:
        await segment.mark_unconfirmed()
    is_deriving = await client.is_deriving(segment.name)
    await segment.update(sharing=Sharing.UNANSWERED)

    difference = await _compare(context, segment)
    if difference.missing:
        await _create(context, segment.name, difference.missing)
        # Somebody may have had an original removed meanwhile.
        difference = await _compare(context, segment)
    await client.delete_conclusions(difference.surplus)
    await segment.update(sharing=Sharing.PARTLY_COPIED if is_deriving else Sharing.COPIED)


async def _compare(context: MirrorContext, segment: SegmentMirror) -> _Difference:
    session = await context.archive.read(sessions.get, segment.record.session)
    assert session is not None
    observers = [context.assistant, context.community_assistant]
    listed = await context.client.list_conclusions(
        {"session_id": segment.name, "observer_id": {"in": observers}, "level": "explicit"}
    )
    # Honcho's filters fail open, and a copy of another place's conclusion would be a leak.
    listed = [found for found in listed if found.session_id == segment.name]
    wanted = {
        _Copy(found.observed_id, mapping.add_date(found.content, session.opened_at))
        for found in listed
        if found.observer_id == context.assistant and _may_be_shared(found)
    }
    held = [found for found in listed if found.observer_id == context.community_assistant]
    return _Difference(
        missing=wanted - {_Copy(found.observed_id, found.content) for found in held},
        surplus=[found for found in held if _Copy(found.observed_id, found.content) not in wanted],
    )


def _may_be_shared(conclusion: honcho.Conclusion) -> bool:
    """Say whether it is about a person, and from messages alone. Notes stay with their place."""
    return (
        conclusion.level == "explicit"
        and conclusion.observed_id.startswith(mapping.PERSON_PREFIX)
        and not mapping.is_own_conclusion(conclusion.content)
    )


async def _create(context: MirrorContext, segment_name: str, copies: set[_Copy]) -> None:
    client = context.client
    with client.translate_errors():
        observer = await client.sdk.aio.peer(context.community_assistant)
    contents_by_peer = defaultdict(list)
    for copy in sorted(copies):
        contents_by_peer[copy.observed].append(copy.content)

    for peer, contents in contents_by_peer.items():
        for batch in in_batches(contents, MAX_PAGE_SIZE):
            try:
                with client.translate_errors():
                    await observer.conclusions_of(peer).aio.create(
                        [{"content": content, "session_id": segment_name} for content in batch]
                    )
            except HonchoUnavailable as error:
                if not error.is_content_refused:
                    raise
                log.warning("Honcho refused copies from %s, so they are left out", segment_name)


def _find_next(tx: Tx, place: Place) -> list[Segment]:
    not_copied = honcho_segments.with_sharing(tx, place, *_NOT_COPIED, limit=_SEGMENTS_PER_RUN)
    return not_copied or honcho_segments.with_sharing(tx, place, Sharing.PARTLY_COPIED)


def _schedule_next(tx: Tx, place: Place) -> None:
    copy_at = None
    if honcho_segments.with_sharing(tx, place, *_NOT_COPIED, limit=1):
        copy_at = time.time()
    elif honcho_segments.with_sharing(tx, place, Sharing.PARTLY_COPIED, limit=1):
        copy_at = time.time() + _LOOK_AGAIN_SECONDS
    honcho_places.set_copy_time(tx, place, copy_at)
