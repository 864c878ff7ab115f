"""Finds out who is in a channel, and whether one of them is an outsider, in few requests.

Slack does not say which channels have guests. Either a channel's members are read, or the
channels of every guest, which is far cheaper for a whole workspace with few guests.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence

from adapters.recent import Recent
from adapters.slack import people
from adapters.slack.api import WebApi
from adapters.slack.errors import Rejected
from adapters.slack.payloads import RawChannel
from adapters.slack.people import Roster

log = logging.getLogger(__name__)

GROUP_TYPES = "public_channel,private_channel,mpim"
# Slack allows 100 requests a minute for a channel's members, and 50 for a person's channels.
CHANNELS_FOR_ONE_GUEST = 2
REQUESTS_AT_ONCE = 5


async def fetch_channels(api: WebApi, user_id: str | None = None) -> list[RawChannel]:
    """Return the channels and group DMs that a user is in, or else the bot.

    Of a user's private ones, Slack names only those that the bot is in too.
    """
    pages = api.read_all("users.conversations", field="channels", types=GROUP_TYPES, user=user_id)
    return [channel async for page in pages for channel in page]


def is_private(channel: RawChannel) -> bool:
    """Return whether only its members can read the channel. One with no name is unknown."""
    return bool(channel.get("is_private") or channel.get("is_mpim") or not channel.get("name"))


class ChannelMembers:
    """Looks up who is in each channel, and reuses that until it changes or expires."""

    def __init__(self, api: WebApi, roster: Roster) -> None:
        self._api = api
        self._roster = roster
        self._readings: dict[str, asyncio.Task[frozenset[str]]] = {}  # by channel id
        self.forget_all()

    def forget_all(self) -> None:
        self._forgotten_at = time.monotonic()
        self._guests_channels: Recent[str, set[str]] = Recent(people.REUSE_SECONDS)  # by user id
        # These go by channel id.
        self._members: Recent[str, frozenset[str]] = Recent(people.REUSE_SECONDS)
        self._changed_at: Recent[str, float] = Recent(people.REUSE_SECONDS)
        self._outsider_heard: Recent[str, str] = Recent(people.REUSE_SECONDS)

    def forget(self, channel_id: str) -> None:
        """Drop what is known of a channel, so that its members are read again."""
        self._members.discard(channel_id)
        self._outsider_heard.discard(channel_id)
        self._changed_at[channel_id] = time.monotonic()

    def has_changed(self, channel_id: str, *, since: float) -> bool:
        """Return whether an answer that was asked for at that time may be out of date."""
        return max(self._forgotten_at, self._changed_at.get(channel_id) or 0.0) > since

    def note_outsider(self, channel_id: str, user_id: str) -> None:
        """Take note that an outsider has written in a channel."""
        self._outsider_heard[channel_id] = user_id

    async def of(self, channel_id: str) -> frozenset[str]:
        """Return the ids of a channel's members."""
        if (members := self._members.get(channel_id)) is not None:
            return members
        if channel_id not in self._readings:
            self._readings[channel_id] = asyncio.create_task(self._read_members(channel_id))
        # A large channel may take longer than a message waits, and must be ready for the next.
        return await asyncio.shield(self._readings[channel_id])

    async def close(self) -> None:
        readings = list(self._readings.values())
        for reading in readings:
            reading.cancel()
        await asyncio.gather(*readings, return_exceptions=True)

    def known_to_have_outsiders(self, channel: RawChannel) -> bool | None:
        """Return whether an outsider is in a channel, or None if Slack has to be asked."""
        channel_id = channel["id"]
        speaker = self._outsider_heard.get(channel_id)
        if speaker and self._roster.is_outsider(speaker):
            return True
        outsiders = self._roster.outsiders()
        if outsiders is None:
            return None
        if (members := self._members.get(channel_id)) is not None:
            if not members.isdisjoint(outsiders):
                return True
            return False if self._roster.knows_all(members) else None
        if channel_id in self._changed_at or is_private(channel):
            return None  # the guests' own lists may not show it
        if not all(user_id in self._guests_channels for user_id in outsiders):
            return None
        return any(channel_id in (self._guests_channels.get(one) or ()) for one in outsiders)

    async def has_outsiders(self, channel: RawChannel, *, patience: float) -> bool:
        """Return whether an outsider is in a channel. `patience` is as for `Roster.load`."""
        if self.known_to_have_outsiders(channel):
            return True
        await self._roster.load(patience)
        known = self.known_to_have_outsiders(channel)
        if known is not None:
            return known
        for user_id in await self.of(channel["id"]):
            if await self._roster.look_up(user_id):
                return True
        return False

    async def prepare(self, channels: Sequence[RawChannel], *, patience: float) -> None:
        """Read what is needed to answer for all these channels, in the cheaper way.

        What was read is kept, so after a rate limit the next call goes on from there.
        """
        await self._roster.load(patience)
        outsiders = self._roster.outsiders() or set()
        unread_guests = [one for one in outsiders if one not in self._guests_channels]
        unknown = [one for one in self._unanswered(channels) if not is_private(one)]
        if len(unread_guests) * CHANNELS_FOR_ONE_GUEST <= len(unknown):
            await _for_each(unread_guests, self._read_channels_of)
        await _for_each([channel["id"] for channel in self._unanswered(channels)], self.of)

    def _unanswered(self, channels: Sequence[RawChannel]) -> list[RawChannel]:
        return [one for one in channels if self.known_to_have_outsiders(one) is None]

    async def _read_members(self, channel_id: str) -> frozenset[str]:
        """Read a channel's members, and start over if they change meanwhile."""
        try:
            while True:
                asked_at = time.monotonic()
                pages = self._api.read_all(
                    "conversations.members", field="members", channel=channel_id
                )
                members = frozenset([user_id async for page in pages for user_id in page])
                if not self.has_changed(channel_id, since=asked_at):
                    self._members[channel_id] = members
                    return members
        finally:
            del self._readings[channel_id]

    async def _read_channels_of(self, user_id: str) -> None:
        asked_at = time.monotonic()
        try:
            channels = await fetch_channels(self._api, user_id)
        except Rejected as error:  # then each channel's members are read instead
            log.info("The channels of %s cannot be listed: %s", user_id, error)
            return
        if asked_at >= self._forgotten_at:
            self._guests_channels[user_id] = {channel["id"] for channel in channels}


async def _for_each(ids: Iterable[str], read: Callable[[str], Awaitable[object]]) -> None:
    """Read a few at a time. A failure is raised once no request is left under way."""
    remaining = iter(ids)

    async def work() -> None:
        for one in remaining:
            await read(one)

    workers = [work() for _ in range(REQUESTS_AT_ONCE)]
    for outcome in await asyncio.gather(*workers, return_exceptions=True):
        if outcome is not None:
            raise outcome
