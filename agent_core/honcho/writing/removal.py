"""Takes out of Honcho what was taken out of a place.

Honcho deletes only whole sessions, does it later, and leaves behind the cards and whatever its
consolidation inferred.
"""

import time
from typing import Any

from agent_core.archive.transaction import Tx
from agent_core.honcho import HonchoUnavailable, ledger
from agent_core.honcho.client import PAGE
from agent_core.honcho.writing import cards
from agent_core.honcho.writing.visit import Visit

OVERDUE = 600.0  # seconds. An idle deriver looks for work every 30
_LONGEST_DERIVATION = 120.0
_INFERRED = ["deductive", "inductive", "contradiction"]


async def carry_out(visit: Visit) -> bool:
    """False while Honcho has yet to finish."""
    archive, client, place = visit.archive, visit.client, visit.place
    since = (await archive.read(ledger.place, place)).removing_since
    if since is None:
        return True
    listed: list[Any] = []
    with client.calling(missing_ok=True):
        listed = [each async for each in await client.peer(visit.assistant).aio.sessions(size=PAGE)]
    retired, erasures = await visit.write(_plan, place, {session.id for session in listed})
    for name in set(retired) - {session.id for session in listed if session.is_active is False}:
        await _delete_session(visit, name, patient=time.time() - since < _LONGEST_DERIVATION)
    await cards.send(visit)
    for name in retired:
        if (await client.tail(name))[0]:
            waited = time.time() - since
            pause = min(max(waited / 4, 0.1), 30)
            await visit.write(ledger.set_place, place, rest_until=time.time() + pause)
            if waited > OVERDUE:
                raise HonchoUnavailable(
                    f"Honcho at {client.shown} has not carried out a deletion."
                    " Check that its deriver is running. If it is, the deletion has failed for"
                    " good: change honcho.workspace, and delete the old workspace in Honcho."
                )
            return False
    for _, peer in erasures:
        await _delete(visit, observer_id=[visit.assistant], observed_id=[peer])
        await _delete(visit, observer_id=[peer])
    await _delete_inferences(visit)
    return await visit.write(_finish, place, retired, [number for number, _ in erasures])


async def recheck(visit: Visit) -> None:
    """Look for what a write or a consolidation that was under way has brought back."""
    gone = await visit.archive.read(_retired, visit.place, gone=True)
    if gone:
        await _delete_inferences(visit)
    for name in gone:
        revived, _ = await visit.client.tail(name)
        if not revived:  # it may still have come back with a summary
            await _delete_session(visit, name, patient=False)
        await visit.write(ledger.condemn if revived else _drop, visit.place, name)


async def _delete_session(visit: Visit, name: str, *, patient: bool) -> None:
    """A derivation that ends during a deletion makes it fail, and Honcho never tries it again."""
    session = visit.client.session(name).aio
    with visit.client.calling(missing_ok=True):
        if not (patient and (await session.queue_status()).in_progress_work_units):
            await session.delete()


async def _delete_inferences(visit: Visit) -> None:
    """They name no source, so all go: the assistant's, and those in its people's own views."""
    sql = "SELECT peer FROM honcho_people WHERE place = ?"
    observers = [visit.assistant, *await visit.archive.read(lambda tx: tx.column(sql, visit.place))]
    for start in range(0, len(observers), PAGE):
        await _delete(visit, observer_id=observers[start : start + PAGE], level=_INFERRED)


async def _delete(visit: Visit, **among: list[str]) -> None:
    filters = {field: {"in": values} for field, values in among.items()}
    for found in await visit.client.conclusions(filters):
        # A server that ignored a filter must not cost anybody else their memory.
        if all(getattr(found, field) in values for field, values in among.items()):
            await visit.client.delete(found)


def _retired(tx: Tx, place: str, gone: bool) -> list[str]:
    sql = "SELECT name FROM honcho_retired WHERE place = ? AND gone = ?"
    return tx.column(sql, place, int(gone))


def _erasures(tx: Tx, place: str) -> list[tuple[int, str]]:
    return tx.all("SELECT id, peer FROM honcho_erasures WHERE place = ?", place)


def _plan(tx: Tx, place: str, listed: set[str]) -> tuple[list[str], list[tuple[int, str]]]:
    # A restored backup does not know the sessions that were mirrored after it was made.
    known = {held.name for held in ledger.copies(tx, "place = ? AND members <> ''", place)}
    for name in listed - known:
        ledger.condemn(tx, place, name)
    return _retired(tx, place, gone=False), _erasures(tx, place)


def _finish(tx: Tx, place: str, retired: list[str], erasures: list[int]) -> bool:
    tx.many(
        "UPDATE honcho_retired SET gone = 1 WHERE place = ? AND name = ?",
        [(place, name) for name in retired],
    )
    tx.many("DELETE FROM honcho_erasures WHERE id = ?", [(number,) for number in erasures])
    if retired:
        ledger.recheck_later(tx, place)
    if _erasures(tx, place):  # asked for meanwhile
        return False
    ledger.set_place(tx, place, removing_since=None, rest_until=0)
    return True


def _drop(tx: Tx, place: str, name: str) -> None:
    tx.run("DELETE FROM honcho_retired WHERE place = ? AND name = ?", place, name)
