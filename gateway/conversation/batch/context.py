"""One try at one batch of inbox entries, under the conversation's lease."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from adapters import registry
from adapters.base import Adapter
from adapters.messages import Message, Sender, Target
from agent_core.memory.history import Speaker
from common.i18n import Reader, join, tr
from common.ids import ConversationId
from common.names import quote_name
from gateway.access.actor import Actor
from gateway.access.languages import Preference
from gateway.conversation.batch.dependencies import Dependencies
from gateway.queues.held_mailbox import HeldMailbox
from gateway.queues.items import Attempt, File, Incoming, Kind, Outgoing
from gateway.queues.leases import Lease
from gateway.queues.mailboxes import InboxEntry, Mailboxes, stored_at
from gateway.queues.windows import LeasedWindows


class Stopped(Exception):
    """A /stop ended the turn."""


class StartOver(Exception):
    """The turn was given up, since more of its question has come."""


@dataclass
class BatchContext:
    """Some inbox entries of one sender that are handled together, and the means to answer them.

    Attributes:
        entries: What leaves the inbox when the batch is finished.
        items: The messages to act on. A step may leave some out, or change their kind.
        stop: Is given the entry of a /stop that is for this batch.
        preference: What is known of the sender's language, once they have been identified.
        afterthought: Is set if the rest of its question comes while it is being answered.
    """

    deps: Dependencies
    adapter: Adapter
    mailbox: HeldMailbox
    windows: LeasedWindows
    entries: list[InboxEntry]
    attempt: Attempt
    items: list[Incoming] = field(init=False)
    stop: asyncio.Future[InboxEntry] = field(default_factory=asyncio.Future)
    preference: Preference | None = None
    afterthought: asyncio.Future[None] = field(default_factory=asyncio.Future)

    def __post_init__(self) -> None:
        self.items = [entry.item for entry in self.entries if isinstance(entry.item, Incoming)]

    @property
    def conversation(self) -> ConversationId:
        return ConversationId(self.lease.name)

    @property
    def mailboxes(self) -> Mailboxes:
        return self.deps.state.mailboxes

    @property
    def lease(self) -> Lease:
        return self.mailbox.lease

    @property
    def language(self) -> str:
        """The language of the bot's own words to the sender, or nothing if it is not yet known."""
        return self.preference.language(self.deps.config) if self.preference else ""

    @property
    def reader(self) -> Reader:
        """How the bot's own words are written for the sender."""
        return registry.reader_for(self.adapter.platform, self.language)

    @property
    def arrived_at(self) -> float:
        """When the batch's first entry came into the inbox."""
        return stored_at(self.entries[0].id)

    @property
    def main_item(self) -> Incoming:
        """The message that the reply answers: the last question, or else the last of all."""
        questions = [item for item in self.items if item.kind == "ask"]
        return (questions or self.items)[-1]

    @property
    def calls_bot(self) -> bool:
        """Whether any of its messages is plainly meant for the bot."""
        return any(item.message.calls_bot for item in self.items)

    @property
    def is_post(self) -> bool:
        """Whether it is a reminder or a task that was set in another chat."""
        return any(item.is_post for item in self.items)

    @property
    def target(self) -> Target:
        """Where the reply goes, which is below any question that the turn has put."""
        target = self.main_item.reply_target()
        if not self.attempt.questions:
            return target
        return replace(
            target,
            key=f"{target.key}:{self.attempt.questions}",
            answers=self.attempt.answers or target.answers,
            reply_token="",
        )

    def reply(
        self, text: str, *, only_to: Sender | None = None, files: tuple[File, ...] = ()
    ) -> Outgoing:
        """Return the batch's reply, which takes the place of any preview."""
        target = self.target
        if self.is_post:  # so that nobody can speak through the bot unnamed
            owner = self.main_item.message.sender
            signature = tr("(Scheduled by {name}.)", name=quote_name(owner.name or owner.account))
            text = join("\n\n", [text, signature])
        return Outgoing(
            key=target.key,
            text=text,
            target=target,
            person=only_to,
            files=files,
            preview=self.attempt.preview,
            may_have_preview=self.attempt.starts > 1 and not self.attempt.preview,
            language=self.language,
            firing=self.main_item.firing,
        )

    def excuse(self, text: str) -> Outgoing:
        """Return a reply that says why the batch was not carried out."""
        return self._to_owner(text, self.target.key) if self.is_post else self.reply(text)

    def _to_owner(self, text: str, key: str) -> Outgoing:
        """The chat that a post is for has not asked for it, and so hears of no trouble."""
        message = self.main_item.message
        chat = quote_name(message.chat.title or message.chat.id)
        news = tr("About what you scheduled for {chat}: {text}", chat=chat, text=text)
        return Outgoing(key, news, person=message.sender)

    def narrow(self, entries: list[InboxEntry]) -> None:
        """Go on with only some of the entries. The others stay in the inbox for a later batch."""
        keys = {entry.item.key for entry in entries if isinstance(entry.item, Incoming)}
        self.entries = entries
        self.items = [item for item in self.items if item.key in keys]

    async def say_aside(self, text: str, purpose: str) -> None:
        """Queue a message of its own, ahead of the reply."""
        target = self.main_item.aside_target(purpose)
        aside = self._to_owner(text, target.key) if self.is_post else Outgoing.to(target, text)
        await self.mailbox.queue_reply(aside)

    async def save_attempt(self) -> None:
        await self.mailbox.save_attempt(self.attempt)

    async def finish(self, replies: Sequence[Outgoing], also: Sequence[InboxEntry] = ()) -> None:
        """Swap the batch, and any other entries that it has settled, for these replies."""
        await self.mailbox.finish([*self.entries, *also], replies)


@dataclass(frozen=True)
class Request:
    """A batch whose sender has been identified."""

    batch: BatchContext
    actor: Actor

    @property
    def deps(self) -> Dependencies:
        return self.batch.deps

    @property
    def kind(self) -> Kind:
        return self.batch.main_item.kind

    @property
    def message(self) -> Message:
        return self.batch.main_item.message

    @property
    def speaker(self) -> Speaker:
        chat = self.message.chat
        return Speaker(
            name=self.message.sender.name,
            conversation=self.batch.conversation,
            fence=self.batch.lease.fence,
            parent=replace(chat, thread="").conversation if chat.thread else None,
        )
