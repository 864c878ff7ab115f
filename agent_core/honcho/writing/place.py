"""One visit to a place: removals, then messages, cards and conclusions."""

import time

from agent_core.archive import sessions
from agent_core.archive.transaction import Tx
from agent_core.honcho import ledger
from agent_core.honcho.writing import cards, conclusions, removal
from agent_core.honcho.writing.transcript import Diverged, Transcript
from agent_core.honcho.writing.visit import Visit

REFILL_GAP = 20.0  # seconds. Honcho derives a refill anew, so removals in a row share one


async def bring_up_to_date(visit: Visit) -> None:
    """Returns early, with the place resting, when it has to wait."""
    state = await visit.write(_arrive, visit.place)
    if state.recheck_at is not None and state.recheck_at <= time.time():
        await removal.recheck(visit)
        await visit.write(_review_doubts, visit.place)
    if not await removal.carry_out(visit):
        return
    due = await visit.write(_due_sessions, visit.place)
    copied = []
    for held, changes in due:
        transcript = Transcript(visit, held)
        try:
            await transcript.send()
        except Diverged:
            await visit.write(ledger.retire, transcript.held)
        else:
            copied.append((transcript, changes))
    await cards.send(visit)
    # Last, because these alone fail while Honcho's model provider is down.
    for transcript, changes in copied:
        await conclusions.send(visit, transcript)
        await visit.write(_mark_mirrored, transcript.held.session, changes)


def _arrive(tx: Tx, place: str) -> ledger.Place:
    ledger.notice_rewrites(tx, place)
    return ledger.place(tx, place)


def _review_doubts(tx: Tx, place: str) -> None:
    for held in ledger.copies(tx, "place = ? AND doubted = 1", place):
        ledger.save(tx, held._replace(doubted=0, concluded=held.concluded and conclusions.STALE))
        sessions.mark_changed(tx, held.session)
    cards.review_doubts(tx, place)
    ledger.set_place(tx, place, recheck_at=None)


def _due_sessions(tx: Tx, place: str) -> list[tuple[ledger.Copy, int]]:
    """Each with its count of changes, oldest first. None while a removal or a refill waits."""
    if ledger.removing(tx, place):
        return []
    rows = tx.all(
        "SELECT id, changes FROM sessions WHERE place = ? AND changes > mirrored"
        " ORDER BY opened_at",
        place,
    )
    due = [(ledger.copy(tx, place, session), changes) for session, changes in rows]
    if any(held.edition and not held.members and _has_messages(tx, held) for held, _ in due):
        now, ready_at = time.time(), ledger.place(tx, place).refilled_at + REFILL_GAP
        if now < ready_at:
            ledger.set_place(tx, place, rest_until=ready_at)
            return []
        ledger.set_place(tx, place, refilled_at=now)
    # A ledger that was restored or started over would use an id that has just been deleted.
    used = set(tx.column("SELECT name FROM honcho_retired WHERE place = ?", place))
    return [(held.renewed() if held.name in used else held, changes) for held, changes in due]


def _has_messages(tx: Tx, held: ledger.Copy) -> bool:
    return bool(tx.one("SELECT 1 FROM messages WHERE session = ? LIMIT 1", held.session))


def _mark_mirrored(tx: Tx, session: str, changes: int) -> None:
    tx.run("UPDATE sessions SET mirrored = ? WHERE id = ?", changes, session)
