"""Asks the platforms who can read what, and keeps each answer for a short while.

No answer means no access. It changes nothing that is stored, so an outage costs no memory.
"""

import asyncio
import contextvars
import logging
import time
from dataclasses import dataclass, field
from functools import partial

from adapters.base import Adapter
from adapters.errors import PlatformError, Refused
from adapters.messages import Sender
from adapters.readers import Channel, Membership
from agent_core.archive import chats
from agent_core.archive.database import Database
from agent_core.archive.sources import fingerprint
from agent_core.audience import Place
from common.ids import AccountId
from common.stored_json import JsonFormat
from gateway import outages
from gateway.access import places
from gateway.cleanup import Cleanup
from gateway.communities import openness
from gateway.communities.announcements import ANNOUNCE
from gateway.communities.spaces import Space, communities_in, community_of
from gateway.config.live import LiveConfig
from gateway.queues.state import RedisState

log = logging.getLogger(__name__)

# Seconds for which an answer is trusted, unless the platform reports a change sooner.
CHANNELS_SECONDS = 180
MEMBERSHIP_SECONDS = 60
_TITLE_SECONDS = 3600

WAIT_SECONDS = 5  # the longest that a reply waits for a platform's answer
_RESURVEY_SECONDS = 120  # so that a turn seldom finds the answer expired
_SILENCE_SECONDS = 15  # after a failure, so that an outage does not hold up every turn
_SURVEY_SECONDS = 150  # for a large workspace, within its rate limits


@dataclass(frozen=True)
class _Listing:
    channels: tuple[Channel, ...]


_LISTING_FORMAT: JsonFormat[_Listing] = JsonFormat(_Listing)
_MEMBERSHIP_FORMAT: JsonFormat[Membership] = JsonFormat(Membership)


@dataclass(frozen=True)
class Surveys:
    """The platforms' answers, shared by all workers through Redis.

    Attributes:
        adapters: Those that have signed in, by platform. `Runtime` adds each when it has.
    """

    archive: Database
    state: RedisState
    live: LiveConfig
    cleanup: Cleanup
    adapters: dict[str, Adapter] = field(default_factory=dict)
    _running: dict[str, asyncio.Task[None]] = field(default_factory=dict)

    async def is_fresh(self, space: Space) -> bool:
        """Have the archive hold a fresh answer on a joined space's chats, and say if it does."""
        cache = self.state.cache
        key = await self._key_of(space)
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                while not await cache.get(key):
                    if space.platform not in self.adapters or await cache.get(f"silent:{key}"):
                        return False
                    await asyncio.shield(self._start_survey(space, key))
                    key = await self._key_of(space)
        except TimeoutError:  # the survey goes on, for the next turn
            await cache.set(f"silent:{key}", "1", _SILENCE_SECONDS)
            log.warning("%s is slow to list its channels, so a reply goes without.", space.name)
            return False
        return True

    async def recent_channels(self, space: Space) -> tuple[Channel, ...]:
        """Return any space's channels for naming them, or none if there is no quick answer."""
        cache = self.state.cache
        key = f"channels:{space.name}:{await cache.version_of(space.name)}"
        if cached := await cache.get(key):
            return _LISTING_FORMAT.decode(cached).channels
        channels = await self.channels(space, seconds=WAIT_SECONDS)
        listing = _Listing(tuple(channels or ()))
        seconds = _SILENCE_SECONDS if channels is None else CHANNELS_SECONDS
        await cache.set(key, _LISTING_FORMAT.encode(listing), seconds)
        return listing.channels

    async def channels(
        self, space: Space, seconds: float = _SURVEY_SECONDS
    ) -> list[Channel] | None:
        """Return the channels of any space as they are now, or None if there is no answer."""
        adapter = self.adapters.get(space.platform)
        if adapter is None:
            return None
        try:
            async with asyncio.timeout(seconds):
                return await adapter.channels(space.id)
        except (PlatformError, TimeoutError) as error:
            log.warning("%s did not list its channels. %s", space.name, error)
            return None

    async def title_of(self, space: Space) -> str:
        """Return a server's or a workspace's name, or nothing if there is no quick answer."""
        cache = self.state.cache
        key = f"title:{space.name}:{await cache.version_of(space.name)}"
        if (cached := await cache.get(key)) is not None:
            return cached
        adapter = self.adapters.get(space.platform)
        if adapter is None:
            return ""
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                title = await adapter.space_title(space.id)
        except (PlatformError, TimeoutError) as error:
            log.warning("%s did not give its name. %s", space.name, error)
            title = ""
        await cache.set(key, title, _TITLE_SECONDS if title else _SILENCE_SECONDS)
        return title

    async def membership(self, account: AccountId, space: Space) -> Membership:
        """Return what an account may do in a space. With no answer, that is nothing."""
        return await self.ask_membership(account, space) or Membership()

    async def ask_membership(self, account: AccountId, space: Space) -> Membership | None:
        """Return what an account may do in a space, or None if there is no answer for now."""
        person = Sender.from_account(account)
        if person.platform != space.platform:
            return Membership()
        cache = self.state.cache
        version = await cache.version_of(space.name, f"{space.name} {account}")
        key = f"member:{space.name}:{account}:{version}"
        if cached := await cache.get(key):
            return _MEMBERSHIP_FORMAT.decode(cached)

        adapter = self.adapters.get(space.platform)
        if adapter is None or await cache.get(f"silent:{key}"):
            return None
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                membership = await adapter.membership(person, space.id)
        except (PlatformError, TimeoutError) as error:
            log.warning("%s did not say whether %s is a member. %s", space.name, account, error)
            if not isinstance(error, Refused):
                await cache.set(f"silent:{key}", "1", _SILENCE_SECONDS)
                return None
            membership = Membership()
        await cache.set(key, _MEMBERSHIP_FORMAT.encode(membership), MEMBERSHIP_SECONDS)
        return membership

    async def expire(self, space: Space) -> None:
        """Trust no answer that a space has given so far."""
        await self.state.cache.new_version(space.name)

    async def keep_fresh(self) -> None:
        """Survey the joined spaces now and then, and close those that have left the config."""
        await self.close_departed()
        for spaces in communities_in(self.live.current).values():
            for space in spaces:
                if space.platform in self.adapters:
                    key = await self._key_of(space)
                    if await self.state.cache.set_if_absent(f"due:{key}", _RESURVEY_SECONDS):
                        self._start_survey(space, key)

    async def close_departed(self) -> None:
        """Close the chats of each space that is no longer in the community that it was open to."""
        for name, community in (await self.archive.read(chats.open_spaces)).items():
            space = Space.parse(name)
            if community_of(space, self.live.current) != community:
                await self.cleanup.delete(partial(openness.close_space, space=space), urgent=False)
                await self.expire(space)
                await self.state.chores.poke(ANNOUNCE)

    async def close(self) -> None:
        """Cancel the surveys under way."""
        tasks = list(self._running.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _key_of(self, space: Space) -> str:
        """Name a survey by all that it depends on, so that any change calls for another."""
        config = self.live.current
        settings = repr((community_of(space, config), places.pools_of(space.platform, config)))
        version = await self.state.cache.version_of(space.name)
        return f"survey:{space.name}:{fingerprint(settings)}:{version}"

    def _start_survey(self, space: Space, key: str) -> asyncio.Task[None]:
        """Return this process's one survey under a key, which all who need it wait for."""
        if key not in self._running:
            # It takes nothing from whoever needed it first, such as their being unhurried.
            task = asyncio.create_task(self._survey(space, key), context=contextvars.Context())
            task.add_done_callback(lambda _: self._running.pop(key))
            self._running[key] = task
        return self._running[key]

    async def _survey(self, space: Space, key: str) -> None:
        is_answered = False
        with outages.tolerated():
            is_answered = await self._ask_and_record(space, key)
        if not is_answered:
            with outages.tolerated():
                await self.state.cache.set(f"silent:{key}", "1", _SILENCE_SECONDS)

    async def _ask_and_record(self, space: Space, key: str) -> bool:
        cache = self.state.cache
        await cache.set(f"due:{key}", "1", _RESURVEY_SECONDS)
        asked_at = time.monotonic()
        channels = await self.channels(space)
        community = community_of(space, self.live.current)
        if channels is None or community is None:
            return False
        if key != await self._key_of(space):
            return True  # a change has overtaken the answer, and calls for another survey

        await self._record(space, community, channels)
        age = time.monotonic() - asked_at
        await cache.set(key, "1", max(CHANNELS_SECONDS - age, _SILENCE_SECONDS))
        newer_key = await self._key_of(space)
        if newer_key != key:
            await cache.pop(newer_key)  # this write may have come on top of a newer one
        return True

    async def _record(self, space: Space, community: Place, channels: list[Channel]) -> None:
        config = self.live.current
        await self.cleanup.delete(
            lambda deletion: openness.record_survey(deletion, space, community, channels, config),
            urgent=False,
        )
        if await self.archive.read(chats.unannounced):
            await self.state.chores.poke(ANNOUNCE)
