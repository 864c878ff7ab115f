"""Takes an adapter's events, and puts those that are the bot's business into an inbox.

This is only a first sieve. Whether an item may be acted on is judged when it is handled.
"""

import logging
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from adapters import registry
from adapters.base import EVERYWHERE_ELSE
from adapters.buttons import Press, PressOutcome
from adapters.messages import Chat, Event, MenuItem, Message, Quote, Reaction, Revision, Sender
from adapters.recent import Recent
from agent_core.archive import deliveries
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from common.i18n import Reader, Text, render
from common.ids import AccountId, ConversationId
from gateway.access import listening, roles
from gateway.access.actor import Role
from gateway.access.alerts import Alerts
from gateway.cleanup import ERASE_CHAT
from gateway.config.live import LiveConfig
from gateway.health import logs
from gateway.health.metrics import Metrics
from gateway.outages import retry_until_available
from gateway.platforms import late_mentions, moves, nearby, pauses, revisions
from gateway.platforms.pieces import GroupThoughts, continues
from gateway.platforms.presses import Presses
from gateway.queues import home_tabs, unheard
from gateway.queues.items import INBOX_FORMAT, Incoming, Kind, message_key
from gateway.queues.mailboxes import Arrival, Rate
from gateway.queues.state import RedisState

log = logging.getLogger(__name__)

_QUESTION_WEIGHT = 5  # against 1 for a message that is overheard, or one of a set
_UNFINISHED_SECONDS = 60
_FORWARDING_SECONDS = 1  # between two messages that somebody forwards at once


@dataclass
class InboxIntake:
    """The gateway, as one platform's listening adapter sees it. See `adapters.base.Intake`.

    Attributes:
        suggest: Gives the values to suggest for a command's argument.
        mark_series: Is `Numbering.mark`, for this platform.
    """

    platform: str
    archive: Database
    state: RedisState
    live: LiveConfig
    metrics: Metrics
    menu: Sequence[MenuItem]
    suggest: Callable[[str], Sequence[str]]
    alerts: Alerts
    mark_series: Callable[[Chat], Awaitable[Chat]]
    was_connected: bool = False

    def __post_init__(self) -> None:
        # Each sender's last message, if more of its album or paste may follow.
        self._unfinished: Recent[tuple[ConversationId, AccountId], Message] = Recent(
            _UNFINISHED_SECONDS
        )
        self._thoughts = GroupThoughts()
        self._nearby = nearby.Nearby()
        self._forwarding: Recent[AccountId, bool] = Recent(_FORWARDING_SECONDS)
        self._presses = Presses(self.state, self.live, self.menu)

    async def accept(self, event: Event) -> None:
        """Store an event, and wait while the stores are down."""
        await self._accept(await self._prepare(event))

    async def _prepare(self, event: Event) -> Event:
        chat = await retry_until_available(partial(self.mark_series, event.chat))
        if chat.series:
            event = replace(event, chat=chat)
            if isinstance(event, Revision) and event.message:
                event = replace(event, message=replace(event.message, chat=chat))
        if isinstance(event, Message):
            event = self._thoughts.join(event)
        return event if isinstance(event, Reaction) else self._nearby.follow(event)

    async def _accept(self, event: Event) -> None:
        key = message_key(event.chat, event.id)
        token = logs.message_key.set(key)
        try:
            await retry_until_available(partial(self._store, event))
        except Exception:  # a fault of ours: one event must not stop all the others
            log.exception("An event could not be put into its inbox.")
            self.metrics.set_aside.inc()
            entry = INBOX_FORMAT.encode(Incoming(event) if isinstance(event, Message) else event)
            await self.state.mailboxes.set_aside.add(f"event:{key}", entry, "it cannot be stored")
        finally:
            logs.message_key.reset(token)

    async def accept_all(self, events: Sequence[Event]) -> None:
        """Store some events in order. A purge, or a run of one chat's chatter, takes one step."""
        events = [await self._prepare(event) for event in events]
        changes = [one for one in events if isinstance(one, Revision) and not one.message]
        if len(changes) == len(events) > 1 and await self._accept_revisions(changes):
            return
        for conversation, run in groupby(events, _conversation_if_unaddressed):
            alike = list(run)
            if not (conversation and await self._accept_together(conversation, alike)):
                for event in alike:
                    await self._accept(event)

    async def previews_changed(self, chat: Chat, previews: Quote) -> None:
        key = message_key(chat, previews.id)
        find = partial(nearby.conversation_of, self.archive, self.state.mailboxes, key)
        if conversation := await retry_until_available(find):
            self._nearby.add(conversation, previews)

    async def press(self, press: Press) -> PressOutcome:
        outcome = await retry_until_available(partial(self._presses.take, press))
        if not outcome.remark:
            return outcome
        reader = registry.reader_for(self.platform, await self.language_of(press.sender))
        return replace(outcome, remark=render(outcome.remark, reader))

    async def readers_changed(self, space: str, person: Sender | None = None) -> None:
        subject = f"{self.platform}:{space}"
        if person:
            subject += f" {person.account}"
        await retry_until_available(partial(self.state.cache.new_version, subject))

    async def chat_moved(self, old: Chat, new: Chat) -> None:
        await retry_until_available(partial(moves.follow, self.alerts, old, new))

    async def chat_deleted(self, chat: Chat) -> None:
        chore = f"{ERASE_CHAT} {chat.conversation}"
        await retry_until_available(partial(self.state.chores.poke, chore))
        await self.chat_closed(chat)

    async def chat_closed(self, chat: Chat, owner: Sender | None = None) -> None:
        if owner:
            pause = partial(self.archive.write, pauses.pause_direct_chat, chat, owner)
        else:
            pause = partial(pauses.pause_group, self.archive, self.state.mailboxes, chat)
        await retry_until_available(pause)

    async def chat_reopened(self, chat: Chat) -> None:
        await retry_until_available(partial(self.archive.write, pauses.resume_chat, chat))

    def completions(self, command: str) -> Sequence[str]:
        return self.suggest(command)

    def connected(self, advice: str = "") -> None:
        self.was_connected = True
        self.metrics.set_platform_state(self.platform, "listening", advice)
        log.info("Listening on %s.", self.platform)
        if advice:
            log.warning("%s", advice)

    async def language_of(self, person: Sender) -> str:
        return await self.state.mailboxes.language_of(person)

    async def bookmarks(self) -> dict[str, str]:
        return await retry_until_available(self.state.bookmarks(self.platform).load)

    async def bookmark(self, name: str, position: str) -> None:
        saved_at = math.inf if name == EVERYWHERE_ELSE else time.time()  # that one is never evicted
        bookmarks = self.state.bookmarks(self.platform)
        await retry_until_available(partial(bookmarks.save, name, position, saved_at))

    async def _accept_together(self, conversation: ConversationId, events: list[Event]) -> bool:
        """Store unaddressed messages that are all overheard or ignored. Say whether they were."""
        heard = [event for event in events if isinstance(event, Message)]
        if any(self._unfinished.get((conversation, one.sender.account)) for one in heard):
            return False
        try:
            return await retry_until_available(partial(self._store_chatter, conversation, heard))
        except Exception:  # a fault of ours, which only one of them may have met
            log.exception("Some events could not be stored together.")
            return False

    async def _store_chatter(self, conversation: ConversationId, heard: list[Message]) -> bool:
        def classify(tx: Tx) -> list[Kind | None]:
            return [listening.kind_of_unaddressed(tx, one, self.live.current) for one in heard]

        kinds = await self.archive.read(classify)
        if "ask" in kinds:
            return False
        kept = [
            Arrival(Incoming(message, kind), self._rate_for(message, kind))
            for message, kind in zip(heard, kinds, strict=True)
            if kind
        ]
        if kept:
            receipts = await self.state.mailboxes.receive_all(conversation, kept)
            log.info(
                "Inbox: %d of %d overheard messages stored.", receipts.count("stored"), len(kept)
            )
        return True

    async def _store(self, event: Event) -> None:
        if isinstance(event, Revision):
            change = replace(event, message=None)
            await revisions.store(self.archive, self.state.mailboxes, [change])
            if event.message:
                await self._store_late_mention(event.message)
        elif isinstance(event, Reaction):
            await self._store_reaction(event)
        elif not event.sender.is_bot:
            await self._store_message(event)
        elif event.chat.thread:
            await unheard.note(self.state.cache, event.chat.conversation)

    async def _accept_revisions(self, changes: Sequence[Revision]) -> bool:
        """Store some edits and deletions in one step. Say whether they were."""
        store = partial(revisions.store, self.archive, self.state.mailboxes, changes)
        try:
            await retry_until_available(store)
        except Exception:  # a fault of ours, which only one of them may have met
            log.exception("Some events could not be stored together.")
            return False
        return True

    async def _store_late_mention(self, edited: Message) -> None:
        mailboxes = self.state.mailboxes
        question = await late_mentions.find_question(self.archive, mailboxes, edited)
        if question and question.was_overheard:
            rate = self._rate_for(edited, "ask")
            await mailboxes.receive(question.message.chat.conversation, question, rate)
        elif question:
            await self._store_message(edited)

    async def _store_reaction(self, reaction: Reaction) -> None:
        """Queue a reaction in the conversation of the answer that it is on, if it is on one."""
        if reaction.sender and reaction.sender.is_bot:
            return
        mailboxes = self.state.mailboxes
        # An answer is known by its key only once it is sent in full, which may be under way.
        is_busy = await mailboxes.has_work(reaction.chat.conversation)
        location = await self.archive.read(
            deliveries.locate, message_key(reaction.chat, reaction.id)
        )
        if location or is_busy:
            conversation = location.conversation if location else reaction.chat.conversation
            await mailboxes.receive(conversation, reaction, self._rate_for_reaction(reaction))

    def _rate_for_reaction(self, reaction: Reaction) -> Rate | None:
        if reaction.sender is None:
            return None
        limit = self.live.current.limits.messages_per_minute
        counter = f"reaction:{reaction.sender.account}:{int(time.time() // 60)}"
        return Rate(counter, limit=limit * _QUESTION_WEIGHT, weight=1)

    async def _store_message(self, message: Message) -> None:
        kind = await self._classify(message)
        if kind != "ask" and _has_files_in_thread(message):
            await unheard.note(self.state.cache, message.chat.conversation)
        if kind is None:
            return
        mailboxes = self.state.mailboxes
        if isinstance(message.text, Text):  # a menu's question, which sets the answer's language
            reader = Reader(await self.language_of(message.sender))
            message = replace(message, text=render(message.text, reader))
        if message.for_home_tab:
            await self.state.home_tabs.note_opening(message)
            conversation = home_tabs.inbox_of(message)
        else:
            conversation = await self._inbox_for(message)
        rate = self._rate_for(message, kind)
        receipt = await mailboxes.receive(conversation, Incoming(message, kind), rate)
        if receipt == "over" and kind == "ask":
            wordless = replace(
                message,
                text="",
                addressed=message.addressed or message.command is not None,
                command=None,
                reply_to=None,
                attachments=(),
            )
            await mailboxes.receive(conversation, Incoming(wordless, "flood"))
        log.log(logging.DEBUG if receipt == "dropped" else logging.INFO, "Inbox: %s.", receipt)

    async def _inbox_for(self, message: Message) -> ConversationId:
        """Return a message's conversation or, for a /stop in a channel, the thread that it means.

        A mention is answered in a new thread, and Slack has no slash commands in threads.
        """
        chat = message.chat
        stops_from_channel = _is_stop(message) and message.addressed and not chat.thread
        if not (stops_from_channel and registry.describe(self.platform).opens_threads):
            return chat.conversation
        waiting = await self.state.mailboxes.waiting(within=chat.conversation)
        questions = [
            item.message
            for item in waiting
            if item.kind == "ask" and item.message.sender.account == message.sender.account
            if item.message.chat.id == chat.id  # another channel's id may start with this one's
            if item.message.command is None or item.message.command.name == "retry"
        ]
        if not questions or any(not question.chat.thread for question in questions):
            return chat.conversation
        return max(questions, key=lambda question: question.sent_at).chat.conversation

    async def _classify(self, message: Message) -> Kind | None:
        """Return what is to be done with a message, or None if it is not the bot's business."""
        writer = (message.chat.conversation, message.sender.account)
        last = self._unfinished.get(writer)
        is_piece = message.expects_more or (last is not None and continues(last, message))
        if message.expects_more:
            self._unfinished[writer] = message

        if message.opens_thread and message.addressed and not message.command:
            await self.archive.write(self._follow_thread, message)
        if message.calls_bot:
            return "ask"
        kind = await self.archive.read(listening.kind_of_unaddressed, message, self.live.current)
        return kind or ("fragment" if is_piece else None)

    def _follow_thread(self, tx: Tx, message: Message) -> None:
        if roles.identify(tx, message, self.live.current).role >= Role.MEMBER:
            listening.follow(tx, message.chat)

    def _rate_for(self, message: Message, kind: Kind) -> Rate | None:
        """Return the limit to count a message against. Counting it here bounds the inbox."""
        if registry.describe(self.platform).is_operator:
            return None
        is_stop = _is_stop(message)
        # By when it was sent: a backlog that comes all at once after a restart is no flood.
        minute = int(message.sent_at // 60)
        # A new limit counts afresh, or somebody already past it would be dropped with no notice.
        limit = self.live.current.limits.messages_per_minute
        is_one_of_set = bool(message.album) or self._follows_forward(message)
        return Rate(
            counter=f"{'stop' if is_stop else kind}:{message.sender.account}:{minute}:{limit}",
            limit=limit * _QUESTION_WEIGHT,
            weight=_QUESTION_WEIGHT if kind == "ask" and not is_one_of_set else 1,
        )

    def _follows_forward(self, message: Message) -> bool:
        """Note a forward, and say whether it came with the one before."""
        if not message.forwarded:
            return False
        follows = message.sender.account in self._forwarding
        self._forwarding[message.sender.account] = True
        return follows


def _is_stop(message: Message) -> bool:
    return message.command is not None and message.command.name == "stop"


def _has_files_in_thread(message: Message) -> bool:
    return bool(message.chat.thread and message.attachments)


def _conversation_if_unaddressed(event: Event) -> ConversationId | None:
    """Return the conversation of a person's whole message that is not plainly for the bot."""
    if not isinstance(event, Message) or event.sender.is_bot:
        return None
    needs_care = event.calls_bot or event.expects_more or event.opens_thread
    needs_care = needs_care or _has_files_in_thread(event)
    return None if needs_care else event.chat.conversation
