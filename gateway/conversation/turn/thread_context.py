"""Gathers what the speaker can see around their message, and the session does not hold."""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from adapters import visible
from adapters.errors import PlatformError
from adapters.messages import Attachment, Chat, Message, Quote
from agent_core import tokens
from agent_core.archive import deliveries, messages, people, sessions
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.turn.opening import OVERHEARD_TOKENS, QUOTE_TOKENS
from agent_core.turn.refusals import LEFT_OUT
from agent_core.turn.request import QuotedMessage
from common.i18n import tr
from common.ids import MessageKey
from gateway.access import listening
from gateway.conversation.batch.context import Request
from gateway.queues import unheard
from gateway.queues.items import message_key
from gateway.queues.passes import without_tokens

log = logging.getLogger(__name__)

MAX_EARLIER = 50  # messages before a mention
SUBJECT_TOKENS = 17_000  # for one that is replied to or starts the thread: Slack's longest fits
THREAD_TOKENS = 28_000  # for all the others
_CUT = "(The rest of this message is left out for its length. The speaker is told so.)"
_LONG_THREAD = (
    "(This thread is long, and some older messages are left out. The speaker is told so.)"
)
_BLOCKED = "(This message is left out, because an admin or a moderator has blocked its author.)"
_UNREAD_THREAD = "(The earlier messages of this thread could not be read. The speaker is told so.)"


class Surroundings(NamedTuple):
    """The messages that a turn is shown beside the speaker's own.

    Attributes:
        attachments: Those of the messages whose words may be shown, by their keys.
        complaints: What could not be read, for the speaker.
    """

    messages: list[QuotedMessage]
    attachments: Mapping[MessageKey, tuple[Attachment, ...]]
    complaints: Sequence[str] = ()


async def gather(request: Request) -> Surroundings:
    """Return the thread's title, the thread or channel so far, and the messages replied to."""
    archive = request.deps.archive
    audience = request.actor.audience
    items = request.batch.items
    first = items[0].message
    chat = first.chat

    earlier = Surroundings([], {})
    if first.opens_thread:
        earlier = Surroundings(await archive.read(_channel_so_far, audience, chat), {})
    elif chat.thread and request.kind != "task":
        earlier = await _thread_so_far(request, first)
    title = await archive.read(_title_of, audience, first) if first.thread_title else []
    nearby = await archive.read(_nearby, request) if items[-1].message.nearby else []

    answered = [item.message.reply_to for item in items if item.message.reply_to]
    replied_to = [_from_platform(chat, quote, replied_to=True) for quote in answered]
    wanted = {quoted.key: quoted for quoted in title + earlier.messages + nearby + replied_to}
    if not wanted:
        return earlier

    stand_ins = await archive.read(_stand_ins, audience.place, list(wanted.values()))
    attachments = {**earlier.attachments, **_attachments_by_key(chat, answered)}
    usable = {key: attachments.get(key, ()) for key in wanted if key not in stand_ins}
    allowed = [one._replace(text=stand_ins.get(key, one.text)) for key, one in wanted.items()]
    whole = [one for one in allowed if one.text.strip() or usable[one.key]]
    shown = _within_budget(whole)
    cut = [] if shown == whole else [tr("I read only the start of a long earlier message.")]
    return Surroundings(shown, usable, complaints=[*earlier.complaints, *cut])


def _within_budget(quotes: list[QuotedMessage]) -> list[QuotedMessage]:
    """Cut the longest messages. Those that are likely the very thing asked about keep more."""
    others = [one for one in quotes if not (one.replied_to or one.starts_thread)]
    share = _largest_share([tokens.estimate(one.text) for one in others], THREAD_TOKENS)
    fitted = []
    for quoted in quotes:
        text = tokens.clip(quoted.text, share if quoted in others else SUBJECT_TOKENS)
        fitted.append(quoted._replace(text=text if text == quoted.text else f"{text}\n{_CUT}"))
    return fitted


def _largest_share(sizes: list[int], budget: int) -> int:
    """Return the most that any one may take of a budget, when the smaller ones are kept whole."""
    for taken, size in enumerate(sorted(sizes)):
        share = budget // (len(sizes) - taken)
        if size > share:
            return share
        budget -= size
    return max(sizes, default=0)


def _title_of(tx: Tx, audience: Audience, message: Message) -> list[QuotedMessage]:
    """A title is its author's words, like a message. It has a key, so a window shows it once."""
    title = message.thread_title
    assert title is not None
    quoted = QuotedMessage(
        key=message_key(message.chat, f"{title.id}-title"),
        author=title.sender.account,
        name=title.sender.name,
        text=visible.label("The title of this thread", title.text),
        replied_to=False,
    )
    is_own = title.sender.account == message.sender.account
    return [quoted] if is_own or _may_be_heard(tx, audience.place, quoted) else []


def _nearby(tx: Tx, request: Request) -> list[QuotedMessage]:
    """Return the late link previews and, where the bot listens along, other bots' posts."""
    chat = request.message.chat
    audience = request.actor.audience
    listens = listening.mode_of(tx, chat, request.deps.config) != "mention"
    shown = []
    for quote in request.batch.items[-1].message.nearby:
        quoted = _from_platform(chat, quote, replied_to=False)
        if quote.sender.is_bot:
            is_wanted = listens
        else:
            is_wanted = _lacks_previews(tx, audience, quoted)
            quoted = quoted._replace(key=message_key(chat, f"{quote.id}-previews"))
        if is_wanted and _may_be_heard(tx, audience.place, quoted):
            shown.append(quoted._replace(at=quote.sent_at))
    return shown


def _lacks_previews(tx: Tx, audience: Audience, previews: QuotedMessage) -> bool:
    """Say whether their message is in an open session, as it was sent, and without them."""
    stored = messages.by_key(tx, audience, previews.key)
    if stored is None or stored.edits or previews.text in stored.text:
        return False
    return stored.session in sessions.open_in(tx, stored.place)


def _channel_so_far(tx: Tx, audience: Audience, thread: Chat) -> list[QuotedMessage]:
    """A new thread is a new conversation, but "what did we decide?" means its channel."""
    channel = Chat(thread.platform, thread.id, thread.direct, workspace=thread.workspace)
    found = messages.last_in_conversation(tx, audience, channel.conversation, MAX_EARLIER)
    quoted = [
        QuotedMessage(
            key=message.key,
            author=message.author,
            name=message.name,
            text=tokens.clip(message.text, QUOTE_TOKENS),
            replied_to=False,
            at=message.at,
        )
        for message in found
    ]
    return quoted[tokens.start_of_last_fitting([one.text for one in quoted], OVERHEARD_TOKENS) :]


async def _thread_so_far(request: Request, first: Message) -> Surroundings:
    """Return the thread from the platform, unless the session holds all of it."""
    deps = request.deps
    chat = first.chat
    is_heard = await deps.archive.read(_is_heard_in_full, chat)
    if is_heard and not await unheard.has_any(deps.state.cache, chat.conversation):
        return Surroundings([], {})
    try:
        # One more than is shown tells whether any are left out.
        fetched = await request.batch.adapter.earlier(first, MAX_EARLIER + 1)
    except PlatformError as error:
        log.warning("The thread so far could not be read: %s", error)
        complaint = tr("I couldn't read the earlier messages of this thread.")
        return Surroundings([_note(first, _UNREAD_THREAD)], {}, [complaint])
    if not fetched:
        return Surroundings([], {})

    is_too_long = len(fetched) > MAX_EARLIER
    thread = [fetched[0], *fetched[2:]] if is_too_long else fetched
    quoted = [_from_platform(chat, quote, replied_to=False) for quote in thread]
    news, was_asked = await deps.archive.read(_new_to_the_bot, request.actor.audience, chat, quoted)
    attachments = _attachments_by_key(chat, thread)
    if was_asked or not is_too_long:
        return Surroundings(news, attachments)
    complaint = tr("This thread is long, so I didn't read some of its older messages.")
    return Surroundings([_note(first, _LONG_THREAD), *news], attachments, [complaint])


def _note(message: Message, text: str) -> QuotedMessage:
    key = message_key(message.chat, f"{message.id}-unread")
    return QuotedMessage(key, author=None, name="", text=text, replied_to=False)


def _attachments_by_key(
    chat: Chat, quotes: list[Quote]
) -> dict[MessageKey, tuple[Attachment, ...]]:
    return {message_key(chat, quote.id): quote.attachments for quote in quotes}


def _is_heard_in_full(tx: Tx, chat: Chat) -> bool:
    is_followed = listening.is_followed(tx, chat) and not listening.is_muted(tx, chat)
    hears_everything = chat.direct or is_followed
    return hears_everything and sessions.current(tx, chat.conversation) is not None


def _new_to_the_bot(
    tx: Tx, audience: Audience, chat: Chat, thread: list[QuotedMessage]
) -> tuple[list[QuotedMessage], bool]:
    """Return what it may hear of all since the bot was last asked, and whether it was asked."""
    keys = [quoted.key for quoted in thread]
    if asked := messages.asked_in(tx, audience, chat.conversation, keys):
        since_then = thread[keys.index(asked[-1].key) + 1 :]
        thread = [quoted for quoted in since_then if quoted.author]
    return [quoted for quoted in thread if _may_be_heard(tx, audience.place, quoted)], bool(asked)


def _stand_ins(tx: Tx, place: Place, quotes: list[QuotedMessage]) -> dict[MessageKey, str]:
    """Return what is shown in place of each message that must not be, files and all.

    The platform still has a blocked person's words, a retracted answer, and a message that the
    model refused.
    """
    refused = messages.refused_among(tx, [quoted.key for quoted in quotes])

    def stand_in(quoted: QuotedMessage) -> str:
        if quoted.key in refused:
            return LEFT_OUT
        if quoted.replied_to and people.is_hidden_in(tx, quoted.author, place):
            return _BLOCKED
        if quoted.author is None and deliveries.is_retracted(tx, quoted.key):
            return messages.RETRACTED
        return ""

    return {quoted.key: text for quoted in quotes if (text := stand_in(quoted))}


def _may_be_heard(tx: Tx, place: Place, quoted: QuotedMessage) -> bool:
    """The platform shows a blocked person's words, edits included, which the bot would refuse."""
    if quoted.author is None:
        return True
    return not (
        people.opted_out(tx, quoted.author) or people.is_hidden_in(tx, quoted.author, place)
    )


def _from_platform(chat: Chat, quote: Quote, *, replied_to: bool) -> QuotedMessage:
    text = quote.text
    if quote.whole_text:
        text = visible.lines("[The part picked out:]", text, "[The whole:]", quote.whole_text)
    return QuotedMessage(
        key=message_key(chat, quote.id),
        author=None if quote.from_assistant else quote.sender.account,
        name=quote.sender.name,
        text=visible.lines(without_tokens(text), quote.reactions),  # it may be /dashboard's reply
        replied_to=replied_to,
        starts_thread=bool(chat.thread) and quote.id == chat.thread,
    )
