"""One run of the mirror for a place: removals first, then messages, cards and conclusions."""

import time
from dataclasses import replace

from agent_core.archive import honcho_cards, honcho_places, honcho_segments, sessions
from agent_core.archive.honcho_segments import CONCLUSIONS_STALE, NO_CONCLUSIONS, UnmirroredSession
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.honcho.ledger import removals, sharing
from agent_core.honcho.mirror.cards import send_cards
from agent_core.honcho.mirror.conclusions import send_conclusions
from agent_core.honcho.mirror.context import MirrorContext
from agent_core.honcho.mirror.copies import send_copies
from agent_core.honcho.mirror.removal import carry_out_removal, recheck_deleted_sessions
from agent_core.honcho.mirror.rewrites import act_on_rewrites
from agent_core.honcho.mirror.segment import SegmentMirror
from agent_core.honcho.mirror.session import avoid_retired_name, awaits_refill, send_session

# The least seconds between two refills of a place. Honcho derives a refilled segment all over
# again, so removals in a row should share one refill.
REFILL_GAP = 20.0


async def mirror_place(context: MirrorContext) -> None:
    """Bring Honcho up to date with a place. If it has to wait, the place falls due again later."""
    place = context.place
    await context.write(sharing.stop_if_closed, place)
    await act_on_rewrites(context)
    state = await context.archive.read(honcho_places.get, place)
    if state.recheck_at is not None and state.recheck_at <= time.time():
        await recheck_deleted_sessions(context)
        await context.write(_requeue_unconfirmed, place)

    removal_finished = await carry_out_removal(context)
    if removal_finished and not place.is_community:  # which is sent nothing but through its chats
        community = await context.write(sharing.start_if_open, place)
        await _send_changes(replace(context, community=community))


async def _send_changes(context: MirrorContext) -> None:
    place = context.place
    due_sessions = await context.write(_take_due_sessions, place)
    sent = [due for due in due_sessions if await send_session(context, due.session)]
    await send_cards(context)
    # Conclusions come last, because they alone fail while Honcho's model provider is down.
    for due in sent:
        first = await context.archive.read(honcho_segments.first_of, place, due.session)
        first = await context.archive.read(avoid_retired_name, first)
        await send_conclusions(context, SegmentMirror(context, first))
        await context.write(sessions.mark_mirrored, due.session, due.changes)
    await send_copies(context)


def _requeue_unconfirmed(tx: Tx, place: Place) -> None:
    """Have all that a late request may have changed compared with Honcho, or sent again."""
    for segment in honcho_segments.unconfirmed_in(tx, place):
        has_conclusions = segment.conclusions_hash != NO_CONCLUSIONS
        requeued = replace(
            segment,
            unconfirmed=False,
            complete=False,
            conclusions_hash=CONCLUSIONS_STALE if has_conclusions else NO_CONCLUSIONS,
        )
        honcho_segments.save(tx, requeued)
        sessions.mark_changed(tx, segment.session)
    honcho_cards.mark_unconfirmed_stale(tx, place)
    honcho_places.clear_recheck(tx, place)


def _take_due_sessions(tx: Tx, place: Place) -> list[UnmirroredSession]:
    """Return the sessions to send now, oldest first, or none while a removal or refill waits."""
    if removals.is_pending(tx, place):
        return []
    due_sessions = honcho_segments.unmirrored_in(tx, place)
    needs_refill = any(
        awaits_refill(tx, segment)
        for due in due_sessions
        for segment in honcho_segments.incomplete_of(tx, place, due.session)
    )
    if needs_refill and not _claim_refill(tx, place):
        return []
    return due_sessions


def _claim_refill(tx: Tx, place: Place) -> bool:
    """Say whether a place may be refilled now. If not, postpone it until it may."""
    now = time.time()
    allowed_at = honcho_places.get(tx, place).refilled_at + REFILL_GAP
    if now < allowed_at:
        honcho_places.postpone(tx, place, until=allowed_at)
        return False
    honcho_places.mark_refilled(tx, place, at=now)
    return True
