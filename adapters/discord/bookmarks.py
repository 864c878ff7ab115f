"""Keeps how far each Discord channel has been read, so that a restart can catch up."""

from datetime import timedelta

import discord

from adapters.base import EVERYWHERE_ELSE, Intake

CATCH_UP_AGE = timedelta(hours=24)


class Bookmarks:
    """The last message read in each channel. Ids hold a time, so they also serve as positions."""

    def __init__(self, intake: Intake, saved: dict[str, str]) -> None:
        self._intake = intake
        self._session_start = discord.utils.time_snowflake(discord.utils.utcnow())
        self._default = int(saved.get(EVERYWHERE_ELSE) or min(saved.values(), default=0))
        self._by_channel = {
            int(name): int(position) for name, position in saved.items() if name.isdecimal()
        }

    def __contains__(self, channel_id: int) -> bool:
        return channel_id in self._by_channel

    def channel_ids(self) -> list[int]:
        """Return the channels that have a bookmark of their own, those saved last first."""
        return list(self._by_channel)

    def resume_point(self, channel_id: int) -> int:
        """Return the position after which a channel's messages may have been missed."""
        oldest = discord.utils.time_snowflake(discord.utils.utcnow() - CATCH_UP_AGE)
        return max(self._by_channel.get(channel_id, self._default), oldest)

    def may_have_gap(self, channel_id: int) -> bool:
        """Return whether a channel was last read before this session started."""
        return self.resume_point(channel_id) < self._session_start

    async def begin(self) -> None:
        """On the very first start, mark all that was said before it as not for the bot."""
        if not self._default:
            self._default = self._session_start
            await self._intake.bookmark(EVERYWHERE_ELSE, str(self._default))

    async def mark_all_caught_up(self) -> None:
        """Save that every channel has been read up to the start of this session."""
        await self._intake.bookmark(EVERYWHERE_ELSE, str(self._session_start))

    async def advance(self, channel_id: int, position: int) -> None:
        """Save that a channel has been read this far, unless it has been read further."""
        if position > self._by_channel.get(channel_id, 0):
            await self._intake.bookmark(str(channel_id), str(position))
            self._by_channel[channel_id] = position
