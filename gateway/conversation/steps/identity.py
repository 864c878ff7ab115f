"""Works out who is behind a batch, and what they may do now."""

import time
from dataclasses import replace

from adapters.messages import Chat, Message, Reaction, Revision, Sender
from agent_core.archive import deliveries, messages, people
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from common.ids import MessageKey
from gateway.access import languages, listening, places, roles
from gateway.access.actor import Actor, Role
from gateway.access.languages import Preference
from gateway.communities import present
from gateway.config.schema import Config
from gateway.conversation.batch.context import BatchContext, Request
from gateway.queues.items import InboxItem, Incoming, message_key

# What a message says of its sender's roles and its channel's readers is trusted for this long.
TRUSTED_SECONDS = 300


async def identify(batch: BatchContext) -> Request | None:
    """Return the batch with its actor, or None for a revision or reaction that changes nothing."""
    if not isinstance(batch.entries[0].item, Incoming):
        found = [await _as_incoming(batch, entry.item) for entry in batch.entries]
        batch.items = [item for item in found if item]
        if not batch.items:
            return None

    item = batch.main_item
    message = item.message
    has_waited = time.time() > batch.arrived_at + TRUSTED_SECONDS
    if item.is_scheduled or item.kind in ("edit", "vote", "relay") or item.pressed or has_waited:
        message = await present.as_of_now(batch.adapter, message, batch.deps.config)
        batch.items = [replace(one, message=message) if one is item else one for one in batch.items]
    if item.kind in ("ask", "overhear"):
        await batch.deps.directory.notice(message.chat)
    actor = await _actor_for(batch, message)

    # Some platforms must be asked who moderates, so that is done only where it matters.
    counts_moderators = places.settings_of(message.chat.platform, batch.deps.config).moderators
    if item.kind == "ask" and actor.role == Role.MEMBER and counts_moderators:
        sender = replace(message.sender, moderator=await batch.adapter.moderates(message))
        actor = await _actor_for(batch, replace(message, sender=sender))
    if item.kind == "ask":
        await _follow_app_language(batch, message, actor)
    return Request(batch, actor)


async def _actor_for(batch: BatchContext, message: Message) -> Actor:
    """Return a message's sender as an actor. The same read gives the batch their language."""
    deps = batch.deps
    # A reply to any other kind is rare, and has its language looked up by the outbox.
    needs_language = batch.main_item.kind in ("ask", "task")

    def read(tx: Tx) -> tuple[Actor, Preference | None]:
        actor = roles.identify(tx, message, deps.config, batch.lease.fence)
        return actor, languages.preference_of(tx, actor.person) if needs_language else None

    actor, batch.preference = await deps.archive.read(read)
    return actor


async def _follow_app_language(batch: BatchContext, message: Message, actor: Actor) -> None:
    """Go by the language that a new message names, and keep a member's for later notices."""
    stored = batch.preference or Preference()
    batch.preference = stored._replace(hint=message.sender.language or stored.hint)
    if actor.role >= Role.MEMBER and languages.is_hint_news(stored, message, batch.deps.config):
        await batch.deps.archive.write(languages.save_hint, message.sender)


async def _as_incoming(batch: BatchContext, item: InboxItem) -> Incoming | None:
    if isinstance(item, Revision):
        return await _as_message(batch, item)
    return await _as_vote(batch, item) if isinstance(item, Reaction) else item


async def _as_message(batch: BatchContext, revision: Revision) -> Incoming | None:
    """Return a revision as a message from the author of the one that it revises.

    For a deleted answer, that is the person who was answered.
    """
    key = message_key(revision.chat, revision.id)
    if revision.text is None and (
        turn := await batch.deps.archive.read(deliveries.turn_sent_as, key)
    ):
        key = messages.reply_key(turn)
    original = await batch.deps.archive.read(_find_original, key)
    if original is None or revision.text in (original.text, ""):
        return None
    chat = replace(revision.chat, direct=original.place.is_direct)
    message = Message(
        chat=chat,
        id=revision.id,
        sender=replace(Sender.from_account(original.account), name=original.name),
        text=revision.text or "",
        sent_at=batch.arrived_at,
        addressed=await batch.deps.archive.read(_was_addressed, original, chat, batch.deps.config),
    )
    return Incoming(message, "deletion" if revision.text is None else "edit")


async def _as_vote(batch: BatchContext, reaction: Reaction) -> Incoming | None:
    """Return a reaction to one of the bot's answers as a message with no words."""
    key = message_key(reaction.chat, reaction.id)
    answer = await batch.deps.archive.read(deliveries.locate, key)
    if answer is None:
        return None
    message = Message(
        chat=replace(
            places.chat_at(answer.conversation, answer.place), series=reaction.chat.series
        ),
        id=reaction.id,
        # A platform does not say who has cleared everybody's. That passes every check anyway.
        sender=reaction.sender or Sender.from_account(answer.account),
        text="",
        sent_at=batch.arrived_at,
        addressed=False,
    )
    return Incoming(message, "vote" if reaction.added else "unvote")


def _find_original(tx: Tx, key: MessageKey) -> ArchivedMessage | None:
    location = messages.locate(tx, key)
    if location is None:
        return None
    author = location.place.owner or location.account
    return messages.by_key(tx, Audience(location.place, author), key)


def _was_addressed(tx: Tx, original: ArchivedMessage, chat: Chat, config: Config) -> bool:
    """Where the bot answers everything, an answer proves nothing, so there an opt-out wins."""
    answers_everything = not chat.direct and listening.mode_of(tx, chat, config) == "all"
    if answers_everything and people.opted_out(tx, original.account):
        return False
    return bool(original.turn)
