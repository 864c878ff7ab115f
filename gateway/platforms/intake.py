"""The door of the inbox: decides which events are the bot's business, and stores those."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from adapters.base import EVERYWHERE_ELSE
from adapters.messages import Event, MenuItem, Message, Revision
from adapters.recent import Recent
from agent_core.archive import choices, people
from agent_core.archive.database import Tx
from agent_core.prompt import personality
from gateway import outages
from gateway.access import roles
from gateway.access.roles import Role
from gateway.bot import Bot
from gateway.commands import registry
from gateway.conversation.batching import continues
from gateway.health.logs import message_key as logged_key
from gateway.platforms.catalog import TERMINAL
from gateway.queues.items import Incoming, Kind, message_key
from gateway.queues.mail import Rate

log = logging.getLogger(__name__)

_WEIGHT = 5  # of a message, against 1 for one that is overheard or part of an album


class Door:
    def __init__(self, bot: Bot, platform: str) -> None:
        self._bot, self._platform = bot, platform
        self._unfinished: Recent[tuple[str, str], Message] = Recent(60)  # pastes and albums
        self.was_connected = False

    @property
    def menu(self) -> Sequence[MenuItem]:
        return registry.MENU

    def completions(self, command: str) -> Sequence[str]:
        names = personality.catalogue(self._bot.config.agent)
        return ["none", *sorted(names)] if command == "personality" else []

    def connected(self, advice: str = "") -> None:
        self.was_connected = True
        self._bot.metrics.platform(self._platform, "listening", advice)
        log.info("Listening on %s.", self._platform)
        if advice:
            log.warning("%s", advice)

    async def bookmarks(self) -> dict[str, str]:
        return await outages.outlast(partial(self._bot.shared.bookmarks, self._platform))

    async def bookmark(self, name: str, position: str) -> None:
        save, at = self._bot.shared.bookmark, math.inf if name == EVERYWHERE_ELSE else time.time()
        await outages.outlast(partial(save, self._platform, name, position, at))

    async def accept(self, event: Event) -> None:
        token = logged_key.set(message_key(event.chat, event.id))
        try:
            if isinstance(event, Revision):
                await outages.outlast(partial(self._revise, event))
            elif not event.sender.is_bot:
                await outages.outlast(partial(self._receive, event))
        finally:
            logged_key.reset(token)

    async def _revise(self, revision: Revision) -> None:
        """It queues behind its message, if the bot has that at all."""
        key, mail = message_key(revision.chat, revision.id), self._bot.shared.mail
        conversation = await mail.conversation_of(key) or await self._bot.archive.read(_where, key)
        if conversation:
            await mail.receive(conversation, revision)

    async def _receive(self, message: Message) -> None:
        bot, kind = self._bot, await self._kind(message)
        if kind is None:
            return
        conversation = message.chat.conversation
        outcome = await bot.shared.mail.receive(
            conversation, Incoming(message, kind), self._rate(message, kind)
        )
        if outcome == "over" and kind == "ask":
            bare = replace(message, text="", command=None, reply_to=None, attachments=())
            await bot.shared.mail.receive(conversation, Incoming(bare, "flood"))
        log.log(logging.DEBUG if outcome == "dropped" else logging.INFO, "Inbox: %s.", outcome)

    async def _kind(self, message: Message) -> Kind | None:
        who = (message.chat.conversation, message.sender.account)
        last = self._unfinished.get(who)
        fragment = message.expects_more or (last and continues(last, message))
        if message.expects_more:
            self._unfinished[who] = message
        if message.opens_thread and not message.command:
            await self._bot.archive.write(self._follow, message)
        if message.addressed or message.command:
            return "ask"
        kind = await self._bot.archive.read(self._unaddressed, message)
        return kind or ("fragment" if fragment else None)

    def _follow(self, tx: Tx, message: Message) -> None:
        if message.addressed and roles.identify(tx, message, self._bot.config).role >= Role.MEMBER:
            choices.put(tx, message.chat.conversation, choices.FOLLOWED, "yes")

    def _unaddressed(self, tx: Tx, message: Message) -> Kind | None:
        if choices.get(tx, message.chat.conversation, choices.FOLLOWED):
            return "ask"
        mode = roles.mode_of(tx, message.chat, self._bot.config)
        if mode == "mention" or people.opted_out(tx, message.sender.account):
            return None
        return "ask" if mode == "all" else "overhear"

    def _rate(self, message: Message, kind: Kind) -> Rate | None:
        if self._platform == TERMINAL:
            return None
        stop = message.command is not None and message.command.name == "stop"
        # By when it was sent: a backlog that comes all at once after a restart is no flood.
        counter = f"{'stop' if stop else kind}:{message.sender.account}:{message.sent_at // 60:.0f}"
        weight = _WEIGHT if kind == "ask" and not message.album else 1
        limit = self._bot.config.limits.messages_per_minute
        # A new limit counts afresh, or somebody already past it would be dropped with no notice.
        return Rate(f"{counter}:{limit}", limit * _WEIGHT, weight)


def _where(tx: Tx, key: str) -> str | None:
    sql = (
        "SELECT conversation FROM sessions WHERE id = (SELECT session FROM messages WHERE key = ?)"
    )
    conversation: str | None = tx.value(sql, key)
    return conversation
