"""The open sessions in Redis: each one's window, and a time at which each was active.

A window is a list: its head, then the log of its steps. See `agent_core.turn.sharing`.
"""

import asyncio
import json
import logging
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from redis.asyncio import Redis

from agent_core.archive.epochs import Stale
from agent_core.durations import DAY
from agent_core.turn.window import Window, WindowEntry, WindowHead
from common.ids import SessionId
from common.stored_json import JsonFormat, UnreadableEntry
from gateway.queues.leases import Lease

log = logging.getLogger(__name__)

_LIFETIME = 2 * DAY  # for a window that nothing closes; the archive can rebuild it
_CHECKED_AT_ONCE = 100  # windows, so that Redis is never held up for long
_SCANNED_AT_ONCE = 1000  # keys

# Whatever has a window is listed for the idle job, which asks the archive for any later activity.
_SAVE = f"""
redis.call('ZADD', KEYS[3], 'NX', ARGV[3], ARGV[4])
redis.call('DEL', KEYS[2])
for i = 5, #ARGV do redis.call('RPUSH', KEYS[2], ARGV[i]) end
redis.call('EXPIRE', KEYS[2], {_LIFETIME})
"""
_APPEND = f"""
redis.call('RPUSHX', KEYS[2], unpack(ARGV, 3))
return redis.call('EXPIRE', KEYS[2], {_LIFETIME})
"""
_DROP_STALE = """
local epochs, marks = unpack(cjson.decode(ARGV[1]))
for i, window in ipairs(KEYS) do
  local rows = redis.call('LRANGE', window, 0, #marks > 0 and -1 or 0)
  local stale = rows[1] and tonumber(string.match(rows[1], '"epoch": ?(%d+)') or -1) < epochs[i]
  for _, row in ipairs(rows) do
    for _, mark in ipairs(marks) do stale = stale or string.find(row, mark, 1, true) end
  end
  if stale then redis.call('DEL', window) end
end
"""

# Version 1 stored a notice as its English text, which began so.
_VERSION_1_NOTICES = {
    "I can't help": "declined",
    "Sorry, the model": "rejected",
    "(I reached": "cut_off",
    "(I stopped": "out_of_steps",
}


def _upgrade_head(head: Any) -> Any:
    return {
        **head,
        "running_summary": head["digest"],
        "summarised_through": head["digest_through"],
        "starts_after": head["after"],
    }


def _upgrade_entry(entry: Any) -> Any:
    text = str(entry["notice"])
    notices = [name for start, name in _VERSION_1_NOTICES.items() if text.startswith(start)]
    return {
        **entry,
        "first_id": entry["first"],
        "last_id": entry["last"],
        "notice": notices[0] if notices else None,
    }


_HEAD_FORMAT: JsonFormat[WindowHead] = JsonFormat(WindowHead, upgrades=[_upgrade_head])
_ENTRY_FORMAT: JsonFormat[WindowEntry] = JsonFormat(WindowEntry, upgrades=[_upgrade_entry])


class Windows:
    """The windows of all open sessions. Only a lease's holder writes one, by `LeasedWindows`."""

    def __init__(self, redis: Redis, prefix: str) -> None:
        self._redis = redis
        self._prefix = prefix
        self.last_active_key = f"{prefix}idle"

    def key(self, session: SessionId) -> str:
        return f"{self._prefix}window:{session}"

    async def load(self, session: SessionId) -> Window | None:
        """Return a session's window, or None if it must be rebuilt from the archive."""
        rows = await self._redis.lrange(self.key(session), 0, -1)
        if not rows:
            return None
        head, *entries = rows
        try:
            return Window(_HEAD_FORMAT.decode(head), [_ENTRY_FORMAT.decode(row) for row in entries])
        except UnreadableEntry as error:
            log.warning("The window of session %s is rebuilt: %s.", session, error)
            return None

    async def sessions(self) -> set[SessionId]:
        """Return the sessions that have a window."""
        start = self.key(SessionId(""))
        keys = self._redis.scan_iter(match=f"{start}*", count=_SCANNED_AT_ONCE)
        return {SessionId(key.removeprefix(start)) async for key in keys}

    async def drop(self, sessions: Sequence[SessionId]) -> None:
        """Delete these sessions' windows."""
        if sessions:
            await self._redis.delete(*map(self.key, sessions))

    async def drop_stale(self, epochs: Mapping[SessionId, int], marks: Sequence[str] = ()) -> None:
        """Delete each session's window if it is from before that epoch, or has one of the marks."""
        sessions = list(epochs)
        for start in range(0, len(sessions), _CHECKED_AT_ONCE):
            batch = sessions[start : start + _CHECKED_AT_ONCE]
            arguments = json.dumps([[epochs[session] for session in batch], marks])
            await self._redis.eval(_DROP_STALE, len(batch), *map(self.key, batch), arguments)

    async def mark_active(self, times: Mapping[SessionId, float]) -> None:
        """Record when sessions were last active, unless a later time is known."""
        if times:
            scores: dict[str, float] = {str(session): at for session, at in times.items()}
            await self._redis.zadd(self.last_active_key, scores, gt=True)

    async def idle_since(self, at: float, *, skip: int, limit: int) -> list[SessionId]:
        """Return the sessions that have not been active since a time, the longest idle first."""
        found: Any = await self._redis.zrangebyscore(self.last_active_key, "-inf", at, skip, limit)
        return list(found)

    async def close(self, session: SessionId) -> None:
        """Delete all that Redis has of a session."""
        await self.drop([session])
        await self._redis.zrem(self.last_active_key, session)

    async def count(self) -> int:
        """Count the open sessions."""
        return int(await self._redis.zcard(self.last_active_key))


@dataclass
class LeasedWindows:
    """The windows, as the holder of a conversation's lease may change them. See `WindowStore`."""

    windows: Windows
    lease: Lease
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    rebuilds: Counter[SessionId] = field(default_factory=Counter)

    async def load(self, session: SessionId) -> Window | None:
        return await self.windows.load(session)

    async def save(self, log: Window) -> None:
        rows = [_HEAD_FORMAT.encode(log.head), *map(_ENTRY_FORMAT.encode, log.entries)]
        session = log.head.session
        keys = [self.windows.key(session), self.windows.last_active_key]
        await self.lease.run(_SAVE, keys, str(time.time()), session, *rows)

    async def append(self, session: SessionId, *entries: WindowEntry) -> None:
        keys = [self.windows.key(session)]
        if not await self.lease.run(_APPEND, keys, *map(_ENTRY_FORMAT.encode, entries)):
            raise Stale
