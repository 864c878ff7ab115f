"""Keeps how far each Slack channel and thread has been read, so that a restart can catch up."""

import time

from adapters.base import EVERYWHERE_ELSE, Intake
from adapters.slack import history

MAX_FOLLOWED_THREADS = 10  # in each channel; they are read however long ago they began


class Bookmarks:
    """The time of the last message read, under a channel's id or under "CHANNEL THREAD"."""

    def __init__(self, intake: Intake, saved: dict[str, str]) -> None:
        self.session_start = history.to_timestamp(time.time())
        self._intake = intake
        self._positions = dict(saved)

    @property
    def may_have_gap(self) -> bool:
        """Return whether messages may have been missed, which is so on all but the first start."""
        return self._positions[EVERYWHERE_ELSE] != self.session_start

    def last_read(self, channel_id: str) -> str:
        """Return a channel's own bookmark, or "" (which sorts first) if it has none."""
        return self._positions.get(channel_id, "")

    def resume_point(self, channel_id: str) -> str:
        """Return the time after which a channel's messages may have been missed."""
        position = self._positions.get(channel_id, self._positions[EVERYWHERE_ELSE])
        return max(position, history.horizon())

    def followed_threads(self, channel_id: str) -> list[str]:
        """Return the threads of a channel in which the bot was last spoken to."""
        prefix = f"{channel_id} "
        names = [name for name in self._positions if name.startswith(prefix)]
        names.sort(key=lambda name: self._positions[name])
        return [name.removeprefix(prefix) for name in names[-MAX_FOLLOWED_THREADS:]]

    async def begin(self) -> None:
        """On the very first start, mark all that was said before it as not for the bot."""
        if EVERYWHERE_ELSE not in self._positions:
            oldest = min(self._positions.values(), default=self.session_start)
            await self._advance(EVERYWHERE_ELSE, oldest)

    async def mark_all_caught_up(self) -> None:
        """Save that every channel has been read up to the start of this session."""
        await self._advance(EVERYWHERE_ELSE, self.session_start)

    async def advance_channel(self, channel_id: str, position: str) -> None:
        await self._advance(channel_id, position)

    async def advance_thread(self, channel_id: str, thread_ts: str, position: str) -> None:
        await self._advance(f"{channel_id} {thread_ts}", position)

    async def _advance(self, name: str, position: str) -> None:
        if position > self._positions.get(name, ""):
            await self._intake.bookmark(name, position)
            self._positions[name] = position
