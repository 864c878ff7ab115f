"""Turns Telegram's updates into the gateway's messages, revisions and reactions."""

import re
from collections.abc import Sequence
from dataclasses import replace

import telegram
from telegram import MessageEntity, ReactionType, ReactionTypeEmoji, User

from adapters import visible
from adapters.commands import typed_command
from adapters.markdown.spans import utf16_length
from adapters.messages import (
    Attachment,
    Chat,
    Command,
    Event,
    MenuItem,
    Message,
    Quote,
    Reaction,
    Revision,
    Sender,
    thumb_in,
)
from adapters.telegram import PLATFORM, content, ephemeral, fields
from adapters.telegram.api import RawUpdate

NEARLY_FULL = 4000  # apps cut a long paste at a space or line end shortly before 4,096
HALF_FULL = 2048  # Telegram Desktop cuts at the best break that it finds past this

_THE_REST = "part of the message"


def read_update(update: telegram.Update, bot: User, menu: Sequence[MenuItem]) -> Event | None:
    """Return the event in an update, or None for a join, a pin and the like."""
    raw = update.message or update.edited_message
    # A channel's inbox is one chat that holds many people's private talks: never one place.
    if raw is None or raw.chat.is_direct_messages:
        return None
    sender = _read_sender(raw)
    if sender is None or sender.id == str(bot.id):
        return None
    if update.edited_message:
        if raw.location:  # a live location has moved
            return None
        if ephemeral.id_of(raw) is not None:  # a mention in it would be answered to the group
            return None
        mentions_bot = _mentions_bot(raw, bot)
        whole = _read_message(raw, sender=sender, bot=bot, menu=menu) if mentions_bot else None
        return Revision(_read_chat(raw), str(raw.id), content.read(raw, bot).text, whole)
    message = _read_message(raw, sender=sender, bot=bot, menu=menu)
    is_notice = not (raw.text or raw.caption or message.text or message.attachments)
    if is_notice and not _mentions_bot(raw, bot):
        return None
    return ephemeral.as_sent(message, raw, menu)


def read_envelope(update: RawUpdate, bot: User, menu: Sequence[MenuItem]) -> Event | None:
    """Return the words of a message that the library cannot parse whole, and name the rest."""
    kind = "message" if "message" in update else "edited_message"
    raw = update[kind]
    if fields.NOTICES & raw.keys():
        return None
    envelope = {field: raw[field] for field in fields.ENVELOPE & raw.keys()} | {_THE_REST: True}
    parsed = telegram.Update.de_json({"update_id": update["update_id"], kind: envelope})
    event = read_update(parsed, bot, menu)
    if isinstance(event, Message):
        return replace(event, attachments=(visible.unknown(_THE_REST),))
    return event


def read_reactions(raw: telegram.MessageReactionUpdated) -> list[Reaction]:
    """Return the thumbs that were taken off a message, and then those that were put on it."""
    author = raw.actor_chat or raw.user  # an anonymous admin reacts as the group
    if author is None:
        return []
    chat = Chat(PLATFORM.name, str(raw.chat.id), direct=raw.chat.type == telegram.Chat.PRIVATE)
    sender = Sender(PLATFORM.name, str(author.id))
    before = _emoji_among(raw.old_reaction)
    after = _emoji_among(raw.new_reaction)
    return [
        Reaction(chat, str(raw.message_id), sender, thumb, emoji, added=emoji in after)
        for emoji in [*sorted(before - after), *sorted(after - before)]
        if (thumb := thumb_in(emoji))
    ]


def _emoji_among(reactions: Sequence[ReactionType]) -> set[str]:
    """Leave out custom emoji and paid reactions."""
    return {str(one.emoji) for one in reactions if isinstance(one, ReactionTypeEmoji)}


def _read_message(
    raw: telegram.Message, *, sender: Sender, bot: User, menu: Sequence[MenuItem]
) -> Message:
    chat = _read_chat(raw)
    text, attachments = content.read(raw, bot)
    mentions_bot = _mentions_bot(raw, bot)
    quote = _read_quote(raw, bot)
    replies_to_bot = quote is not None and quote.from_assistant
    calls_bot = chat.direct or mentions_bot
    replies_to_another_bot = quote is not None and quote.sender.is_bot and not replies_to_bot
    command = None
    if _may_be_command(raw) and (calls_bot or not replies_to_another_bot):
        command = typed_command(text, menu, prefixes="/", unknown=calls_bot)
    if command:
        command = _with_user_id(command, raw)

    addressed = (
        calls_bot
        or command is not None
        or (replies_to_bot and not _starts_with_command_for_a_bot(raw))
    )

    return Message(
        chat=chat,
        id=str(raw.id),
        sender=sender,
        text=text,
        sent_at=raw.date.timestamp(),
        addressed=addressed,
        command=command,
        reply_to=quote,
        attachments=attachments,
        expects_more=bool(raw.media_group_id) or utf16_length(raw.text or "") >= NEARLY_FULL,
        album=raw.media_group_id or "",
        to_somebody_else=_starts_with_mention(raw) and not mentions_bot,
        thread_title=_read_topic_title(raw),
        forwarded=_is_forwarded(raw),
        may_be_cut=utf16_length(raw.text or "") >= HALF_FULL,
    )


def _with_user_id(command: Command, raw: telegram.Message) -> Command:
    """Put an id in place of the name of somebody who was picked from the list of members.

    Telegram gives it only for those who have no @username.
    """
    picked = raw.parse_entities([MessageEntity.TEXT_MENTION])
    arguments = command.arguments
    for entity, name in picked.items():
        if entity.user:
            whole_name = rf"(?<!\S){re.escape(name)}(?!\S)"
            arguments = re.sub(whole_name, str(entity.user.id), arguments, count=1)
    return replace(command, arguments=arguments)


def _read_chat(raw: telegram.Message) -> Chat:
    # Chains of replies carry a thread id too, also in the General topic, which takes none.
    topic = raw.message_thread_id if raw.is_topic_message else None
    return Chat(
        platform=PLATFORM.name,
        id=str(raw.chat.id),
        direct=raw.chat.type == telegram.Chat.PRIVATE,
        thread=str(topic or ""),
        title=raw.chat.title or "",
    )


def _read_sender(raw: telegram.Message) -> Sender | None:
    # Anonymous admins and channels all come "from" the same few stand-in accounts, so the chat
    # that they speak for is the sender.
    if raw.sender_chat:
        return Sender(
            platform=PLATFORM.name,
            id=str(raw.sender_chat.id),
            name=raw.author_signature or raw.sender_chat.title or "",
            moderator=raw.sender_chat.id == raw.chat.id,
        )
    if user := raw.from_user:
        return Sender(
            platform=PLATFORM.name,
            id=str(user.id),
            name=user.full_name,
            is_bot=user.is_bot,
            language=user.language_code or "",
        )
    return None


def _read_quote(raw: telegram.Message, bot: User) -> Quote | None:
    picked = content.picked_part(raw)
    replied = _replied_message(raw)
    author = _read_sender(replied) if replied else None
    if replied and author:
        text, attachments = content.read(replied, bot)
        return Quote(
            id=str(replied.id),
            sender=author,
            text=picked or text or content.notice_in(replied),
            from_assistant=author.id == str(bot.id),
            attachments=attachments,
            whole_text=text if picked else "",
        )
    # The rest are from other chats, where ids mean something else.
    if external := raw.external_reply:
        author = Sender(PLATFORM.name, id="", name=content.author_name(external.origin))
        text, attachments = content.read_external(external)
        if not (picked or text or attachments):
            attachments = (Attachment("unsupported", "message in another chat"),)
        return Quote("", author, visible.lines(text, picked), attachments=attachments)
    if story := raw.reply_to_story:
        author = Sender(PLATFORM.name, id="", name=story.chat.effective_name or "")
        return Quote("", author, "", attachments=(Attachment("unsupported", "story"),))
    return None


def _read_topic_title(raw: telegram.Message) -> Quote | None:
    """Return the name that the topic was given at first. A reply within it does not have that."""
    opening = raw.reply_to_message
    if not (opening and opening.forum_topic_created):
        return None
    creator = _read_sender(opening)
    return Quote(str(opening.id), creator, opening.forum_topic_created.name) if creator else None


def _replied_message(raw: telegram.Message) -> telegram.Message | None:
    replied = raw.reply_to_message
    if replied and replied.forum_topic_created:  # this is how Telegram marks any message in a topic
        return None
    return replied


def _is_forwarded(raw: telegram.Message) -> bool:
    return bool(raw.forward_origin or raw.is_automatic_forward)


def _mentions_bot(raw: telegram.Message, bot: User) -> bool:
    if _is_forwarded(raw):
        return False
    if rich := content.rich_message(raw, bot):
        return rich.mentions_bot
    entities = content.entities_of(raw)
    return any(content.names_bot(entity, words, bot) for entity, words in entities.items())


def _starts_with_mention(raw: telegram.Message) -> bool:
    leading = _leading_entities(raw)
    return MessageEntity.MENTION in leading or MessageEntity.TEXT_MENTION in leading


def _may_be_command(raw: telegram.Message) -> bool:
    """Return False for a caption, for somebody else's words, and for text that starts as code."""
    if not raw.text or _is_forwarded(raw):
        return False
    leading = _leading_entities(raw)
    return MessageEntity.CODE not in leading and MessageEntity.PRE not in leading


def _starts_with_command_for_a_bot(raw: telegram.Message) -> bool:
    """Return whether the message starts like `/roll@dice_bot`."""
    return "@" in _leading_entities(raw).get(MessageEntity.BOT_COMMAND, "")


def _leading_entities(raw: telegram.Message) -> dict[str, str]:
    """Return the words of each entity at the very start of a message, by its type."""
    entities = content.entities_of(raw)
    return {entity.type: words for entity, words in entities.items() if entity.offset == 0}
