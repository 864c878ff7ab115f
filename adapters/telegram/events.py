"""Turns Telegram's updates into messages and revisions."""

from collections.abc import Sequence

import telegram
from telegram import MessageEntity, User

from adapters.commands import typed_command
from adapters.messages import Attachment, Chat, Event, MenuItem, Message, Quote, Revision, Sender
from adapters.telegram.api import seconds

PLATFORM = "telegram"
SPLIT_PASTE = 4000  # apps cut a long paste at a space or line end shortly before 4,096
PHOTO_SIDE = 2000  # pixels; a model gains nothing from more
# In this order, since a GIF is also a document, a venue a location and a live photo a photo.
UNSUPPORTED = {
    "animation": "GIF",
    "sticker": "sticker",
    "video": "video",
    "video_note": "video message",
    "venue": "place",
    "location": "location",
    "contact": "contact",
    "poll": "poll",
    "checklist": "checklist",
    "dice": "dice roll",
    "game": "game",
    "story": "story",
    "invoice": "invoice",
    "paid_media": "paid post",
}


def read_update(update: telegram.Update, me: User, menu: Sequence[MenuItem]) -> Event | None:
    """None for what nobody said: joins, pins, a live location that moved."""
    source = update.message or update.edited_message
    # A channel's inbox is one chat that holds many people's private talks: never one place.
    if source is None or source.chat.is_direct_messages:
        return None
    chat, sender = _chat(source), _sender(source)
    if sender is None or sender.id == str(me.id):
        return None
    text = _text(source, me)
    if update.edited_message:
        return None if source.location else Revision(chat, str(source.id), text)
    attachments = _attachments(source)
    if not (source.text or source.caption or attachments):
        return None

    entities = _entities(source)
    own_words = not (source.forward_origin or source.is_automatic_forward)
    named = own_words and any(_names(me, entity, words) for entity, words in entities.items())
    opening = {entity.type: words for entity, words in entities.items() if entity.offset == 0}
    for_another_bot = "@" in opening.get(MessageEntity.BOT_COMMAND, "") and not named
    command = None
    if source.text and own_words and not opening.keys() & {MessageEntity.CODE, MessageEntity.PRE}:
        command = typed_command(text, menu, "/", unknown=chat.direct or named)

    replied = source.reply_to_message
    if replied and replied.forum_topic_created:  # how Telegram marks any message in a topic
        replied = None
    quote = _quote(source, replied, me)
    to_us = quote is not None and quote.from_assistant
    addressed = chat.direct or named or command is not None or (to_us and not for_another_bot)
    if addressed and replied and not (attachments or to_us):  # "what is in this picture?"
        attachments = tuple(file for file in _attachments(replied) if file.kind == "file")
    return Message(
        chat,
        str(source.id),
        sender,
        text,
        source.date.timestamp(),
        addressed,
        command=command,
        reply_to=quote,
        attachments=attachments,
        expects_more=bool(source.media_group_id) or len(_utf16(source.text)) >= 2 * SPLIT_PASTE,
        album=source.media_group_id or "",
    )


def _chat(source: telegram.Message) -> Chat:
    # Chains of replies carry a thread id too, also in the General topic, which takes none.
    topic = source.message_thread_id if source.is_topic_message else None
    return Chat(
        PLATFORM,
        str(source.chat.id),
        direct=source.chat.type == telegram.Chat.PRIVATE,
        thread=str(topic or ""),
        title=source.chat.title or "",
    )


def _sender(source: telegram.Message) -> Sender | None:
    # Anonymous admins and channels all come "from" the same few stand-in accounts.
    if behind := source.sender_chat:
        name = source.author_signature or behind.title or ""
        return Sender(PLATFORM, str(behind.id), name, moderator=behind.id == source.chat.id)
    if user := source.from_user:
        return Sender(PLATFORM, str(user.id), user.full_name, is_bot=user.is_bot)
    return None


def _utf16(text: str | None) -> bytes:
    return (text or "").encode("utf-16-le", "replace")


def _entities(source: telegram.Message) -> dict[MessageEntity, str]:
    return source.parse_entities() if source.text else source.parse_caption_entities()


def _names(me: User, entity: MessageEntity, words: str) -> bool:
    """Whether this is `@bot`, a mention by name, or a leading `/command@bot`."""
    if entity.type == MessageEntity.TEXT_MENTION:
        return entity.user == me
    leading_command = entity.type == MessageEntity.BOT_COMMAND and entity.offset == 0
    may_name = entity.type == MessageEntity.MENTION or leading_command
    return may_name and words.lower().endswith(f"@{me.username}".lower())


def _text(source: telegram.Message, me: User) -> str:
    """The words without the bot's name, and with the address of each link that hides behind one."""
    changes = []
    for entity, words in _entities(source).items():
        start, end = 2 * entity.offset, 2 * (entity.offset + entity.length)
        if entity.type == MessageEntity.TEXT_LINK and entity.url != words:
            changes.append((end, end, f" ({entity.url})"))
        elif _names(me, entity, words):
            kept = words.partition("@")[0] if entity.type == MessageEntity.BOT_COMMAND else ""
            changes.append((start, end, kept))
    units = _utf16(source.text or source.caption)
    for start, end, words in sorted(changes, reverse=True):
        before, after = units[:start], units[end:]
        if not words:
            before = before.removesuffix(_utf16(" "))
            after = after if before else after.removeprefix(_utf16(",")).removeprefix(_utf16(":"))
        units = before + _utf16(words) + after
    text = units.decode("utf-16-le", "replace").strip()
    if source.forward_origin and not source.is_automatic_forward:
        return f"[Forwarded from {_author(source.forward_origin)}]\n{text}".strip()
    return text


def _author(origin: telegram.MessageOrigin) -> str:
    match origin:
        case telegram.MessageOriginUser():
            return origin.sender_user.full_name
        case telegram.MessageOriginHiddenUser():
            return origin.sender_user_name
        case (
            telegram.MessageOriginChat(sender_chat=chat) | telegram.MessageOriginChannel(chat=chat)
        ):
            return chat.title or "a chat"
    return "somebody"


def _quote(source: telegram.Message, replied: telegram.Message | None, me: User) -> Quote | None:
    chosen = source.quote.text if source.quote else ""  # the part that the person selected
    if replied and (sender := _sender(replied)):
        files = " ".join(f"[{file.name}]" for file in _attachments(replied))
        text = chosen or _text(replied, me) or files
        return Quote(str(replied.id), sender, text, from_assistant=sender.id == str(me.id))
    if source.external_reply and chosen:  # from another chat, where ids mean something else
        return Quote("", Sender(PLATFORM, "", _author(source.external_reply.origin)), chosen)
    return None


def _attachments(source: telegram.Message) -> tuple[Attachment, ...]:
    for field, name in UNSUPPORTED.items():
        if getattr(source, field):
            return (Attachment("unsupported", name),)
    if "rich_message" in source.api_kwargs and not source.text:  # newer than the library
        return (Attachment("unsupported", "rich text message"),)
    if source.photo:
        sizes = sorted(source.photo, key=lambda size: size.width)
        photo = [sizes[0], *(s for s in sizes if max(s.width, s.height) <= PHOTO_SIDE)][-1]
        return (Attachment("file", "photo.jpg", photo.file_id, "image/jpeg", photo.file_size or 0),)
    if sound := source.voice or source.audio:
        name = (source.audio and source.audio.file_name) or "voice.ogg"
        media_type, size = sound.mime_type or "audio/ogg", sound.file_size or 0
        return (
            Attachment("voice", name, sound.file_id, media_type, size, seconds(sound.duration)),
        )
    if file := source.document:
        name, media_type = file.file_name or "file", file.mime_type or ""
        return (Attachment("file", name, file.file_id, media_type, file.file_size or 0),)
    return ()
