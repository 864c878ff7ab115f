"""What the speaker can see around their message, and the session does not hold."""

import logging

from adapters.errors import PlatformError
from adapters.messages import Chat, Message, Quote
from agent_core import tokens
from agent_core.archive import choices, messages, people, sessions
from agent_core.archive.database import Tx
from agent_core.audience import Audience, marks
from agent_core.turn import opening
from agent_core.turn.question import Quoted
from gateway.conversation.visit import Visit
from gateway.queues.items import message_key

log = logging.getLogger(__name__)

STRETCH = 50  # messages before a mention
_IN_CONVERSATION = "session IN (SELECT id FROM sessions WHERE conversation = ?)"


async def quoted(visit: Visit, audience: Audience) -> list[Quoted]:
    """The thread or channel so far, and the messages being replied to."""
    first, archive, earlier = visit.items[0].message, visit.bot.archive, list[Quoted]()
    if first.opens_thread:
        earlier = await archive.read(_channel, audience, first.chat)
    elif first.chat.thread and visit.item.kind != "task":
        earlier = await _thread(visit, audience, first)
    replied_to = [
        _quoted(first.chat, item.message.reply_to, replied_to=True)
        for item in visit.items
        if item.message.reply_to
    ]
    unique = {each.key: each for each in (*earlier, *replied_to)}
    return [each for each in unique.values() if each.text.strip()]


def _channel(tx: Tx, audience: Audience, chat: Chat) -> list[Quoted]:
    """A new thread is a new conversation, but "what did we decide?" means its channel."""
    channel = Chat(chat.platform, chat.id, chat.direct, workspace=chat.workspace).conversation
    latest = (
        "session IN (SELECT id FROM sessions WHERE conversation = ?"
        " ORDER BY opened_at DESC LIMIT 2)"
    )
    found = messages.select(tx, audience, latest, channel, order=f"id DESC LIMIT {STRETCH}")[::-1]
    texts = [tokens.clip(each.text, opening.QUOTE_TOKENS) for each in found]
    fitting = len(tokens.last_within(texts, opening.OVERHEARD_TOKENS))
    return [
        Quoted(m.key, m.account if m.role == "user" else "", m.name, m.text, False, m.at)
        for m in found[len(found) - fitting :]
    ]


async def _thread(visit: Visit, audience: Audience, first: Message) -> list[Quoted]:
    if await visit.bot.archive.read(_heard_in_full, first.chat):
        return []
    try:
        quotes = await visit.adapter.earlier(first, STRETCH)
    except PlatformError as error:
        log.warning("The thread so far could not be read: %s", error)
        return []
    found = [_quoted(first.chat, quote) for quote in quotes]
    return await visit.bot.archive.read(_news, audience, first.chat, found) if found else []


def _heard_in_full(tx: Tx, chat: Chat) -> bool:
    followed = chat.direct or choices.get(tx, chat.conversation, choices.FOLLOWED)
    return bool(followed and sessions.current(tx, chat.conversation))


def _news(tx: Tx, audience: Audience, chat: Chat, found: list[Quoted]) -> list[Quoted]:
    """What came after the bot was last asked here, without the words of those who opted out."""
    keys = [each.key for each in found]
    condition = f"key IN ({marks(keys)}) AND turn <> '' AND {_IN_CONVERSATION}"
    if asked := messages.select(tx, audience, condition, *keys, chat.conversation):
        found = [each for each in found[keys.index(asked[-1].key) + 1 :] if each.account]
    return [each for each in found if not people.opted_out(tx, each.account)]


def _quoted(chat: Chat, quote: Quote, *, replied_to: bool = False) -> Quoted:
    account = "" if quote.from_assistant else quote.sender.account
    return Quoted(message_key(chat, quote.id), account, quote.sender.name, quote.text, replied_to)
