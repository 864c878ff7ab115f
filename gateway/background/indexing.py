"""Keeps the knowledge up to date while the bot runs. One worker looks after each collection."""

import logging
import time
from dataclasses import dataclass

from agent_core.archive import collections
from agent_core.knowledge.indexing import Indexer, IndexReport
from gateway.queues.leases import Lease, Queue, RunAgain

log = logging.getLogger(__name__)

FOLDER_SECONDS = 2.0  # between two looks at a small folder
_REST_FACTOR = 50  # a large one rests for this many times as long as a look takes
_MAX_REST_SECONDS = 60.0


@dataclass(frozen=True)
class Indexing:
    """The jobs of the indexing queue, each named by its collection's id."""

    queue: Queue
    indexer: Indexer

    async def queue_due(self) -> None:
        """Queue each collection that is due for a look, and has no job yet."""
        now = time.time()
        found = await self.indexer.list_collections()
        await self.queue.ensure([str(one.id) for one in found if one.due_at <= now])

    async def look_soon(self, collection: collections.Collection) -> None:
        """Cut short the rest of a folder that is known to have changed."""
        await self.queue.poke(str(collection.id))

    async def refresh(self, lease: Lease) -> RunAgain | None:
        """Index what has changed in the collection that a lease holds."""
        collection = await self.indexer.archive.read(collections.get, int(lease.name))
        if collection is None or collection.due_at > time.time():
            return None
        started = time.monotonic()
        report = await self.indexer.refresh(collection)
        _log(collection, report)
        if collection.is_site:
            return None
        was_idle = not (report.indexed or report.removed or report.unreadable)
        rest = (time.monotonic() - started) * _REST_FACTOR if was_idle else 0
        return RunAgain(min(max(rest, FOLDER_SECONDS), _MAX_REST_SECONDS))


def _log(collection: collections.Collection, report: IndexReport) -> None:
    location = collection.location
    if report.problem and report.problem != collection.problem:
        log.warning("%s", report.problem)
    for path, cause in report.unreadable.items():
        log.warning("%r in %s: %s", path, location, cause)
    if report.indexed or report.removed:
        log.info(
            "Indexed %d pages of %s, and removed %d.", report.indexed, location, report.removed
        )
