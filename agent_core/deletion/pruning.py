"""Drops the records that are kept only for a while: earlier versions, tombstones and fences."""

import time
from collections.abc import Callable
from pathlib import Path

from agent_core.archive import (
    fences,
    note_writes,
    pruning_start,
    representations,
    tombstones,
    withdrawals,
)
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.batches import in_batches
from agent_core.durations import DAY
from agent_core.notes.store import Notes

HISTORY_SECONDS = 90 * DAY  # for earlier notes and representations, unless retention is shorter
_IN_FLIGHT_SECONDS = 7 * DAY  # no lease and no waiting message is this old
_ROWS_PER_WRITE = 500


async def prune(archive: Database, home: Path, expired_before: float | None) -> bool:
    """Prune in short writes, and say whether any words went.

    Args:
        expired_before: The time before which `memory.retention` keeps no message, if it is set.
    """
    now = time.time()
    await _until_none_left(archive, fences.prune, now - _IN_FLIGHT_SECONDS)
    history_before = expired_before or 0
    # What an upgrade brings along gets its full time from then on.
    if await archive.write(pruning_start.get_or_set, now) < now - HISTORY_SECONDS:
        history_before = max(history_before, now - HISTORY_SECONDS)

    versions = await archive.read_at_length(representations.superseded_before, history_before)
    for batch in in_batches(versions, _ROWS_PER_WRITE):
        await archive.write_behind(representations.blank, batch)

    notes = Notes(home)
    changes = 0
    for place in await archive.read_at_length(note_writes.places_with_text_before, history_before):
        if await archive.read(notes.outdated_history, place, history_before):
            changes += await archive.write_behind(notes.prune_history, place, history_before)

    # Tombstones keep an import from bringing a message back. An expired one it refuses anyway.
    if expired_before is not None:
        await _until_none_left(archive, tombstones.prune_messages, expired_before)
        await _until_none_left(archive, note_writes.prune_blank, expired_before)
        not_waiting = min(expired_before, now - _IN_FLIGHT_SECONDS)
        await _until_none_left(archive, withdrawals.prune, not_waiting)
    return bool(versions or changes)


async def _until_none_left(
    archive: Database, prune_some: Callable[[Tx, float, int], int], before: float
) -> None:
    while await archive.write_behind(prune_some, before, _ROWS_PER_WRITE) == _ROWS_PER_WRITE:
        pass
