"""Keeps track of the home tabs that show something personal.

A platform keeps such a page until the bot replaces it. So each is written again after a removal,
and emptied soon after it was opened, which also covers the removals that nothing announces.
"""

import logging
import time
import uuid
from dataclasses import replace

from redis.asyncio import Redis

from adapters.messages import Message
from common.ids import ConversationId
from common.stored_json import UnreadableEntry
from gateway.queues.items import INBOX_FORMAT, Incoming
from gateway.queues.leases import Queue, RunAgain
from gateway.queues.mailboxes import Mailboxes

log = logging.getLogger(__name__)

REFRESH_HOME_TABS = "refresh-home-tabs"  # the names of two chores
EMPTY_HOME_TABS = "empty-home-tabs"
SHOWN_SECONDS = 600
_REFRESH_SECONDS = 1  # so that a run of removals costs one refresh

# The tab may have been opened again since it was read.
_DROP_IF_UNCHANGED = """
if redis.call('HGET', KEYS[1], ARGV[1]) == ARGV[2] then redis.call('HDEL', KEYS[1], ARGV[1]) end
"""


def inbox_of(opening: Message) -> ConversationId:
    """Return the inbox of one person's home tab. There it waits for none of their turns."""
    return ConversationId(f"{opening.chat.platform}:home-tab:{opening.sender.id}")


def seconds_left(opening: Message) -> float:
    """Return for how much longer a tab may show what it was opened for."""
    return opening.sent_at + SHOWN_SECONDS - time.time()


class HomeTabs:
    """The last opening of each home tab, until that tab has been emptied."""

    def __init__(self, redis: Redis, prefix: str, mailboxes: Mailboxes, chores: Queue) -> None:
        self._redis = redis
        self._key = f"{prefix}home-tabs"
        self._mailboxes = mailboxes
        self._chores = chores

    async def note_opening(self, opening: Message) -> None:
        """Start to look after a tab. Call this before anything is read for it."""
        nameless = replace(opening.sender, name="")  # this entry outlasts an erasure
        entry = INBOX_FORMAT.encode(Incoming(replace(opening, sender=nameless)))
        await self._redis.hset(self._key, opening.sender.account, entry)
        await self._chores.poke(EMPTY_HOME_TABS, SHOWN_SECONDS)

    async def note_removal(self) -> None:
        """Have every open tab written again, since it may show what has just been removed."""
        if await self._redis.exists(self._key):
            await self._chores.poke(REFRESH_HOME_TABS, _REFRESH_SECONDS)

    async def refresh(self) -> None:
        for opening in (await self._load()).values():
            await self._queue_again(opening)

    async def empty_expired(self) -> RunAgain | None:
        """Have the tabs emptied whose time is up, and say when the next one's is."""
        waits = []
        for entry, opening in (await self._load()).items():
            if (wait := seconds_left(opening)) > 0:
                waits.append(wait)
                continue
            await self._queue_again(opening)  # its age makes the answer an empty page
            await self._redis.eval(_DROP_IF_UNCHANGED, 1, self._key, opening.sender.account, entry)
        return RunAgain(min(waits)) if waits else None

    async def _queue_again(self, opening: Message) -> None:
        """Send an opening through all the checks once more, under an id that is no duplicate."""
        again = replace(opening, id=uuid.uuid4().hex)
        await self._mailboxes.receive(inbox_of(opening), Incoming(again))

    async def _load(self) -> dict[str, Message]:
        """Return each opening, by the text that it is stored as."""
        openings = {}
        for account, entry in (await self._redis.hgetall(self._key)).items():
            try:
                item = INBOX_FORMAT.decode(str(entry))
            except UnreadableEntry as error:
                log.error(
                    "The home tab of %s stays as it is until it is opened: %s.", account, error
                )
                await self._redis.hdel(self._key, account)
                continue
            assert isinstance(item, Incoming)
            openings[str(entry)] = item.message
        return openings
