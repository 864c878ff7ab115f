"""Turns Telegram's updates into the gateway's messages, revisions and reactions."""

from collections.abc import Sequence

import telegram
from telegram import MessageEntity, ReactionType, ReactionTypeEmoji, User

from adapters.commands import typed_command
from adapters.markdown.spans import utf16_length
from adapters.messages import (
    Chat,
    Event,
    MenuItem,
    Message,
    Quote,
    Reaction,
    Revision,
    Sender,
    thumb_in,
)
from adapters.telegram import PLATFORM, content, ephemeral

NEARLY_FULL = 4000  # apps cut a long paste at a space or line end shortly before 4,096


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
        return Revision(_read_chat(raw), str(raw.id), content.readable_text(raw, bot))
    if not (raw.text or raw.caption or content.attachment_of(raw)):
        return None
    message = _read_message(raw, sender=sender, bot=bot, menu=menu)
    return ephemeral.as_sent(message, raw, menu)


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
    text = content.readable_text(raw, bot)
    mentions_bot = _mentions_bot(raw, bot)
    quote = _read_quote(raw, bot)
    replies_to_bot = quote is not None and quote.from_assistant
    calls_bot = chat.direct or mentions_bot
    replies_to_another_bot = quote is not None and quote.sender.is_bot and not replies_to_bot
    command = None
    if _may_be_command(raw) and (calls_bot or not replies_to_another_bot):
        command = typed_command(text, menu, prefixes="/", unknown=calls_bot)

    addressed = (
        chat.direct
        or mentions_bot
        or command is not None
        or (replies_to_bot and not _starts_with_command_for_a_bot(raw))
    )

    attachment = content.attachment_of(raw)
    replied = _replied_message(raw)
    if addressed and replied and not attachment and not replies_to_bot:
        # "What is in this picture?" asks about the file in the message that it replies to.
        quoted_file = content.attachment_of(replied)
        if quoted_file and quoted_file.kind == "file":
            attachment = quoted_file

    return Message(
        chat=chat,
        id=str(raw.id),
        sender=sender,
        text=text,
        sent_at=raw.date.timestamp(),
        addressed=addressed,
        command=command,
        reply_to=quote,
        attachments=(attachment,) if attachment else (),
        expects_more=bool(raw.media_group_id) or utf16_length(raw.text or "") >= NEARLY_FULL,
        album=raw.media_group_id or "",
        to_somebody_else=_starts_with_mention(raw) and not mentions_bot,
    )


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
    selected = raw.quote.text if raw.quote else ""  # the part that the person chose to quote
    replied = _replied_message(raw)
    author = _read_sender(replied) if replied else None
    if replied and author:
        attachment = content.attachment_of(replied)
        file_label = f"[{attachment.name}]" if attachment else ""
        return Quote(
            id=str(replied.id),
            sender=author,
            text=selected or content.readable_text(replied, bot) or file_label,
            from_assistant=author.id == str(bot.id),
        )
    if raw.external_reply and selected:  # it is from another chat, where ids mean something else
        author = Sender(PLATFORM.name, id="", name=content.author_name(raw.external_reply.origin))
        return Quote(id="", sender=author, text=selected)
    return None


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
