"""Sends a session's messages segment by segment, and starts a new segment when one is full."""

from dataclasses import replace

from agent_core.archive import honcho_retired, honcho_segments
from agent_core.archive.honcho_segments import Segment
from agent_core.archive.transaction import Tx
from agent_core.honcho.api import mapping
from agent_core.honcho.ledger import removals
from agent_core.honcho.mirror import parts
from agent_core.honcho.mirror.context import MirrorContext
from agent_core.honcho.mirror.messages import MessageSender, MirrorDiverged, SessionRewritten
from agent_core.honcho.mirror.segment import SegmentMirror
from common.ids import SessionId


async def send_session(context: MirrorContext, session: SessionId) -> bool:
    """Send the messages that Honcho lacks. Return False if a removal has to come first."""
    waiting = await context.archive.read(honcho_segments.incomplete_of, context.place, session)
    while waiting:
        record = await context.archive.read(avoid_retired_name, waiting.pop(0))
        segment = SegmentMirror(context, record)
        try:
            has_more = await MessageSender(context, segment).send_all()
        except MirrorDiverged:
            await context.write(removals.schedule_refill, segment.record)
            return False
        except SessionRewritten:
            return False
        if has_more:
            waiting.insert(0, await context.write(_split, segment.record))
        elif record.ends_at is not None:
            await context.write(_complete, segment.record, ends_at=record.ends_at)
    return True


def awaits_refill(tx: Tx, segment: Segment) -> bool:
    """Say whether a segment was deleted from Honcho, and has messages to be sent again."""
    was_deleted = bool(segment.edition) and not segment.exists_in_honcho
    return was_deleted and parts.has_unsent_parts(tx, segment)


def avoid_retired_name(tx: Tx, segment: Segment) -> Segment:
    """Keep a ledger that was restored or started over from using an id that was just deleted."""
    if honcho_retired.has(tx, segment.place, mapping.segment_name(segment)):
        return removals.make_new_edition(segment)
    return segment


def _split(tx: Tx, full: Segment) -> Segment:
    """End a segment at its last part, and return a new one for the rest of its stretch."""
    rest = Segment(full.session, full.place, starts_after=full.last_position, ends_at=full.ends_at)
    _complete(tx, full, ends_at=full.last_position)
    honcho_segments.save(tx, rest)
    return rest


def _complete(tx: Tx, segment: Segment, *, ends_at: int) -> None:
    # The hash now stands for the whole stretch, so a message that an unblock adds to it shows.
    completed = replace(segment, ends_at=ends_at, hashed_through=ends_at, complete=True)
    honcho_segments.save(tx, completed)
