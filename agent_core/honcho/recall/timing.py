"""Times the reads of a recall, for `rapport doctor`."""

import time
from collections.abc import Awaitable, Callable

from agent_core.honcho.ledger.viewpoints import Viewpoint
from agent_core.honcho.reading.reader import HonchoReader
from agent_core.honcho.recall.gathering import count_facts_per_read
from agent_core.honcho.recollection import RecallTiming
from agent_core.settings import HonchoSettings

_QUERY = "What do you know about me?"
_TRIES = 2  # the first may have to connect, or to wake Honcho's model provider


async def time_recall(
    reader: HonchoReader, viewpoint: Viewpoint, settings: HonchoSettings
) -> RecallTiming:
    """Make the two reads about a speaker as a turn does, and drop what they return."""
    limit = count_facts_per_read(settings, viewpoint_count=1)
    return RecallTiming(
        relevant=await _time(lambda: reader.relevant_facts(viewpoint, _QUERY, limit)),
        newest=await _time(lambda: reader.newest_facts(viewpoint, limit)),
        deadline=settings.recall_deadline,
    )


async def _time(read: Callable[[], Awaitable[object]]) -> float:
    durations = []
    for _ in range(_TRIES):
        started_at = time.monotonic()
        await read()
        durations.append(time.monotonic() - started_at)
    return min(durations)
