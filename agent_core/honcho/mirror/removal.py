"""Takes out of Honcho what was taken out of a place.

Honcho deletes only whole sessions, and does so some time after it is asked. It leaves behind the
cards and whatever its consolidation inferred, so those are removed separately. If the place
is shared, the community's own removal follows, for what was inferred there.
"""

import time
from typing import NamedTuple, cast

import honcho

from agent_core.archive import (
    honcho_erasures,
    honcho_people,
    honcho_places,
    honcho_retired,
    honcho_segments,
)
from agent_core.archive.honcho_erasures import Erasure
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.batches import in_batches
from agent_core.honcho.api import mapping
from agent_core.honcho.api.client import INFERRED_LEVELS, MAX_PAGE_SIZE, HonchoClient
from agent_core.honcho.api.errors import HonchoUnavailable
from agent_core.honcho.ledger import places, removals, sharing
from agent_core.honcho.mirror.cards import send_cards
from agent_core.honcho.mirror.context import MirrorContext
from common.i18n import tr

OVERDUE_SECONDS = 600.0  # an idle deriver looks for work every 30
_LONGEST_DERIVATION_SECONDS = 120.0

# Waiting for Honcho to delete is a poll, not a retry: nothing has failed. The pause between two
# looks is a share of the time waited so far, so any worker can tell it from the ledger alone.
_POLL_SHARE_OF_WAIT = 0.25
_SHORTEST_POLL_SECONDS = 0.1
_LONGEST_POLL_SECONDS = 30.0


class _RemovalPlan(NamedTuple):
    session_names: list[str]
    erasures: list[Erasure]
    withdraws_from: Place | None  # the community, if the chat has closed
    copied_names: list[str]  # the sessions that stay, of which that community has copies
    removals_begun: int  # the place's count of them, which shows whether the plan covers all


async def carry_out_removal(context: MirrorContext) -> bool:
    """Take a place's removal as far as it can go now, and say whether none is left.

    Raises:
        HonchoUnavailable: A request failed, or Honcho is long overdue with a deletion.
    """
    client = context.client
    state = await context.archive.read(honcho_places.get, context.place)
    started_at = state.removing_since
    if started_at is None:
        return True

    listed = await _list_sessions(context)
    plan = await context.write(_plan_removal, context.place, {session.id for session in listed})
    being_deleted = {session.id for session in listed if session.is_active is False}
    for name in set(plan.session_names) - being_deleted:
        may_wait = time.time() - started_at < _LONGEST_DERIVATION_SECONDS
        await _delete_session(client, name, unless_deriving=may_wait)
    await send_cards(context)

    for name in plan.session_names:
        if await _has_messages(client, name):
            await _poll_later(context, waited=time.time() - started_at)
            return False

    for erasure in plan.erasures:
        await client.delete_matching(observer_id=[context.assistant], observed_id=[erasure.peer])
        await client.delete_matching(observer_id=[erasure.peer])
    await _delete_copies(context, plan)
    await _delete_inferences(context)
    return await context.write(_finish_removal, context.place, plan)


async def recheck_deleted_sessions(context: MirrorContext) -> None:
    """Remove whatever a write or a consolidation that was under way has brought back."""
    names = await context.archive.read(honcho_retired.awaiting_recheck, context.place)
    if names or context.place.is_community:
        await _delete_inferences(context)
    for name in names:
        if await _has_messages(context.client, name):
            await context.write(removals.schedule_delete, context.place, name)
        else:
            # It may still have come back with only a summary.
            await _delete_session(context.client, name, unless_deriving=False)
            await context.write(honcho_retired.delete, context.place, name)


async def _list_sessions(context: MirrorContext) -> list[honcho.Session]:
    """Return the sessions that the place's assistant has joined, and answers for."""
    if context.place.is_community:  # its assistant's sessions are its chats'
        return []
    assistant = context.client.peer(context.assistant)
    with context.client.translate_errors(missing_ok=True):
        pages = await assistant.aio.sessions(size=MAX_PAGE_SIZE)
        return [cast(honcho.Session, session) async for session in pages]
    return []  # Honcho does not know the assistant


async def _has_messages(client: HonchoClient, session_name: str) -> bool:
    count = await client.count_messages(session_name)
    return count.total > 0


async def _delete_session(client: HonchoClient, name: str, *, unless_deriving: bool) -> None:
    """Ask Honcho to delete a session.

    A derivation that ends during a deletion makes it fail, and Honcho never tries it again. With
    `unless_deriving`, such a session is left for a later run.
    """
    session = client.session(name)
    with client.translate_errors(missing_ok=True):
        if unless_deriving:
            queue = await session.aio.queue_status()
            if queue.in_progress_work_units:
                return
        await session.aio.delete()


async def _poll_later(context: MirrorContext, *, waited: float) -> None:
    """Postpone the place while Honcho deletes, and tell the operator if that is overdue."""
    pause = max(waited * _POLL_SHARE_OF_WAIT, _SHORTEST_POLL_SECONDS)
    pause = min(pause, _LONGEST_POLL_SECONDS)
    await context.write(honcho_places.postpone, context.place, until=time.time() + pause)
    if waited > OVERDUE_SECONDS:
        raise HonchoUnavailable(
            tr(
                "Honcho at {url} has not carried out a deletion. Check that its deriver is"
                " running. If it is, the deletion has failed for good: change honcho.workspace,"
                " and delete the old workspace in Honcho.",
                url=context.client.display_url,
            )
        )


async def _delete_copies(context: MirrorContext, plan: _RemovalPlan) -> None:
    """Delete what a community was given of a chat from before the chat opened."""
    if plan.withdraws_from is None:
        return
    observer = mapping.observer_of(plan.withdraws_from, context.stamp)
    for batch in in_batches(plan.copied_names, MAX_PAGE_SIZE):
        await context.client.delete_matching(observer_id=[observer], session_id=batch)


async def _delete_inferences(context: MirrorContext) -> None:
    """Delete all that the place's assistant and people have inferred, since none names a source."""
    observers = [context.assistant]
    if not context.place.is_community:  # its people's own go with the removal in their chat
        observers += await context.archive.read(honcho_people.peers_in, context.place)
    for batch in in_batches(observers, MAX_PAGE_SIZE):
        await context.client.delete_matching(observer_id=batch, level=INFERRED_LEVELS)


def _plan_removal(tx: Tx, place: Place, listed_names: set[str]) -> _RemovalPlan:
    # A restored backup does not know the sessions that were mirrored after it was made.
    known_names = set(map(mapping.segment_name, honcho_segments.existing_in(tx, place)))
    for name in listed_names - known_names:
        removals.schedule_delete(tx, place, name)
    state = honcho_places.get(tx, place)
    copied_names = sharing.plan_withdrawal(tx, place) if state.withdrawing else []
    return _RemovalPlan(
        session_names=honcho_retired.awaiting_deletion(tx, place),
        erasures=honcho_erasures.pending_in(tx, place),
        withdraws_from=state.shared_with if state.withdrawing else None,
        copied_names=copied_names,
        removals_begun=honcho_places.get(tx, place).removals_begun,
    )


def _finish_removal(tx: Tx, place: Place, plan: _RemovalPlan) -> bool:
    """Record that a plan was carried out, and say whether that ends the removal."""
    honcho_retired.mark_deleted(tx, place, plan.session_names)
    honcho_erasures.delete(tx, plan.erasures)
    if plan.session_names or place.is_community:
        places.schedule_recheck(tx, place)

    state = honcho_places.get(tx, place)
    if state.shared_with and (plan.session_names or plan.withdraws_from):
        removals.begin(tx, state.shared_with)
    if plan.withdraws_from:
        sharing.finish_withdrawal(tx, place)

    more_was_asked = state.removals_begun != plan.removals_begun
    if more_was_asked:
        return False
    honcho_places.finish_removal(tx, place)
    return True
