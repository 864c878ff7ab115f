"""One run of the mirror for a place: removals first, then messages, cards and conclusions."""

import time
from dataclasses import replace
from typing import NamedTuple

from agent_core.archive import (
    honcho_cards,
    honcho_places,
    honcho_retired,
    honcho_sessions,
    messages,
    sessions,
)
from agent_core.archive.honcho_places import MirroredPlace
from agent_core.archive.honcho_sessions import CONCLUSIONS_STALE, NO_CONCLUSIONS, MirroredSession
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.honcho.api import mapping
from agent_core.honcho.ledger import removals
from agent_core.honcho.mirror.cards import send_cards
from agent_core.honcho.mirror.conclusions import send_conclusions
from agent_core.honcho.mirror.context import MirrorContext
from agent_core.honcho.mirror.messages import MessageSender, MirrorDiverged
from agent_core.honcho.mirror.removal import carry_out_removal, recheck_deleted_sessions
from agent_core.honcho.mirror.session import SessionMirror

# The least seconds between two refills of a place. Honcho derives a refilled session all over
# again, so removals in a row should share one refill.
REFILL_GAP = 20.0


class _DueSession(NamedTuple):
    record: MirroredSession
    changes: int  # the archive's count of its changes, read before anything is sent


async def mirror_place(context: MirrorContext) -> None:
    """Bring Honcho up to date with a place. If it has to wait, the place falls due again later."""
    state = await context.write(_start_run, context.place)
    if state.recheck_at is not None and state.recheck_at <= time.time():
        await recheck_deleted_sessions(context)
        await context.write(_requeue_unconfirmed, context.place)

    removal_finished = await carry_out_removal(context)
    if not removal_finished:
        return

    due_sessions = await context.write(_take_due_sessions, context.place)
    sent = await _send_messages(context, due_sessions)
    await send_cards(context)
    # Conclusions come last, because they alone fail while Honcho's model provider is down.
    for due in sent:
        await send_conclusions(context, SessionMirror(context, due.record))
        await context.write(sessions.mark_mirrored, due.record.session, due.changes)


async def _send_messages(
    context: MirrorContext, due_sessions: list[_DueSession]
) -> list[_DueSession]:
    """Send each session's messages, and return the sessions whose messages are now up to date."""
    sent = []
    for due in due_sessions:
        session = SessionMirror(context, due.record)
        try:
            await MessageSender(context, session).send_all()
        except MirrorDiverged:
            await context.write(removals.schedule_refill, session.record)
        else:
            sent.append(_DueSession(session.record, due.changes))
    return sent


def _start_run(tx: Tx, place: Place) -> MirroredPlace:
    removals.schedule_for_rewrites(tx, place)
    return honcho_places.get(tx, place)


def _requeue_unconfirmed(tx: Tx, place: Place) -> None:
    """Have all that a late request may have changed compared with Honcho, or sent again."""
    for record in honcho_sessions.unconfirmed_in(tx, place):
        has_conclusions = record.conclusions_hash != NO_CONCLUSIONS
        requeued = replace(
            record,
            unconfirmed=False,
            conclusions_hash=CONCLUSIONS_STALE if has_conclusions else NO_CONCLUSIONS,
        )
        honcho_sessions.save(tx, requeued)
        sessions.mark_changed(tx, record.session)
    honcho_cards.mark_unconfirmed_stale(tx, place)
    honcho_places.clear_recheck(tx, place)


def _take_due_sessions(tx: Tx, place: Place) -> list[_DueSession]:
    """Return the sessions to send now, oldest first, or none while a removal or refill waits."""
    if removals.is_pending(tx, place):
        return []
    due_sessions = [
        _DueSession(honcho_sessions.get(tx, place, session), changes)
        for session, changes in honcho_sessions.unmirrored_in(tx, place)
    ]
    needs_refill = any(_awaits_refill(tx, due.record) for due in due_sessions)
    if needs_refill and not _claim_refill(tx, place):
        return []
    retired_names = set(honcho_retired.all_in(tx, place))
    return [_avoid_retired_name(due, retired_names) for due in due_sessions]


def _awaits_refill(tx: Tx, record: MirroredSession) -> bool:
    was_deleted = bool(record.edition) and not record.exists_in_honcho
    return was_deleted and messages.newest_id(tx, record.session) > 0


def _claim_refill(tx: Tx, place: Place) -> bool:
    """Say whether a place may be refilled now. If not, postpone it until it may."""
    now = time.time()
    allowed_at = honcho_places.get(tx, place).refilled_at + REFILL_GAP
    if now < allowed_at:
        honcho_places.postpone(tx, place, until=allowed_at)
        return False
    honcho_places.mark_refilled(tx, place, at=now)
    return True


def _avoid_retired_name(due: _DueSession, retired_names: set[str]) -> _DueSession:
    """Keep a ledger that was restored or started over from using an id that was just deleted."""
    if mapping.session_name(due.record.session, due.record.edition) in retired_names:
        return _DueSession(removals.make_new_edition(due.record), due.changes)
    return due
