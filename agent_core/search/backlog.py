"""Background work that adds an upgraded archive's messages to the index by space.

Until it is done, a search across a community finds the same messages, only more slowly.
"""

import asyncio
import logging

from agent_core.archive import search_index
from agent_core.archive.database import Database
from agent_core.archive.errors import ArchiveUnavailable
from common.backoff import BACKGROUND_BACKOFF

log = logging.getLogger(__name__)

BATCH_SIZE = 200  # messages in one write, which a reply may have to wait for


async def run(archive: Database) -> None:
    """Index the whole backlog, and wait out any outage of the archive."""
    failures = 0
    while True:
        try:
            await _index_all(archive)
        except ArchiveUnavailable as error:
            if failures == 0:
                log.warning("The search index will be completed later. %s", error)
            failures += 1
            await asyncio.sleep(BACKGROUND_BACKOFF.delay(failures))
        except Exception:  # nothing awaits this task, so a fault would otherwise go unseen
            log.exception("Cannot complete the search index. It is tried again at the next start.")
            return
        else:
            return


async def _index_all(archive: Database) -> None:
    while await archive.read(search_index.backlog_end):
        await archive.write_behind(search_index.index_backlog, BATCH_SIZE)
