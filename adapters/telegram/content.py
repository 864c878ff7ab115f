"""Reads what a Telegram message says and carries. Nothing here makes a request."""

from typing import NamedTuple

import telegram
from telegram import MessageEntity, PhotoSize, User

from adapters.messages import Attachment
from adapters.telegram.api import to_seconds

MAX_PHOTO_SIDE = 2000  # pixels; a model gains nothing from more
# What to call each kind of message that the bot cannot read, by its field. The order matters,
# since a GIF is also a document, a venue a location and a live photo a photo.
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

_BYTES_PER_UNIT = 2  # Telegram counts an entity's position in UTF-16 code units


class _Replacement(NamedTuple):
    """New text for a range of bytes in a message's UTF-16."""

    start: int
    end: int
    text: str


def entities_of(message: telegram.Message) -> dict[MessageEntity, str]:
    """Return the mentions, links and the like in a message's text or caption, with their words."""
    return message.parse_entities() if message.text else message.parse_caption_entities()


def names_bot(entity: MessageEntity, words: str, bot: User) -> bool:
    """Return whether an entity is `@bot`, a mention of it by name, or a leading `/command@bot`."""
    if entity.type == MessageEntity.TEXT_MENTION:
        return entity.user == bot
    is_leading_command = entity.type == MessageEntity.BOT_COMMAND and entity.offset == 0
    if entity.type == MessageEntity.MENTION or is_leading_command:
        return words.lower().endswith(f"@{bot.username}".lower())
    return False


def readable_text(message: telegram.Message, bot: User) -> str:
    """Return a message's words without the bot's name, and with each link's hidden address."""
    encoded = _utf16(message.text or message.caption or "")
    # From the end backwards, so that the positions of the others stay right.
    for replacement in sorted(_find_replacements(message, bot), reverse=True):
        encoded = _apply(replacement, encoded)
    text = encoded.decode("utf-16-le", "replace").strip()
    if message.forward_origin and not message.is_automatic_forward:
        return f"[Forwarded from {author_name(message.forward_origin)}]\n{text}".strip()
    return text


def author_name(origin: telegram.MessageOrigin) -> str:
    """Return the name of whoever first wrote a forwarded or quoted message."""
    match origin:
        case telegram.MessageOriginUser():
            return origin.sender_user.full_name
        case telegram.MessageOriginHiddenUser():
            return origin.sender_user_name
        case telegram.MessageOriginChat():
            return origin.sender_chat.title or "a chat"
        case telegram.MessageOriginChannel():
            return origin.chat.title or "a chat"
    return "somebody"


def attachment_of(message: telegram.Message) -> Attachment | None:
    """Return what a message carries besides its text. On Telegram that is one thing at most."""
    for field, name in UNSUPPORTED.items():
        if getattr(message, field):
            return Attachment("unsupported", name)
    if "rich_message" in message.api_kwargs and not message.text:  # newer than the library
        return Attachment("unsupported", "rich text message")
    if message.photo:
        photo = _choose_size(message.photo)
        return Attachment(
            kind="file",
            name="photo.jpg",
            reference=photo.file_id,
            media_type="image/jpeg",
            size=photo.file_size or 0,
        )
    if sound := message.voice or message.audio:
        file_name = message.audio.file_name if message.audio else None
        return Attachment(
            kind="voice",
            name=file_name or "voice.ogg",
            reference=sound.file_id,
            media_type=sound.mime_type or "audio/ogg",
            size=sound.file_size or 0,
            seconds=to_seconds(sound.duration),
        )
    if document := message.document:
        return Attachment(
            kind="file",
            name=document.file_name or "file",
            reference=document.file_id,
            media_type=document.mime_type or "",
            size=document.file_size or 0,
        )
    return None


def _choose_size(sizes: tuple[PhotoSize, ...]) -> PhotoSize:
    """Return the largest size that is within the limit, or else the smallest."""
    by_width = sorted(sizes, key=lambda size: size.width)
    within = [size for size in by_width if max(size.width, size.height) <= MAX_PHOTO_SIDE]
    return within[-1] if within else by_width[0]


def _find_replacements(message: telegram.Message, bot: User) -> list[_Replacement]:
    replacements = []
    for entity, words in entities_of(message).items():
        start = _BYTES_PER_UNIT * entity.offset
        end = start + _BYTES_PER_UNIT * entity.length
        if entity.type == MessageEntity.TEXT_LINK and entity.url != words:
            replacements.append(_Replacement(start=end, end=end, text=f" ({entity.url})"))
        elif names_bot(entity, words, bot):
            command = words.partition("@")[0] if entity.type == MessageEntity.BOT_COMMAND else ""
            replacements.append(_Replacement(start=start, end=end, text=command))
    return replacements


def _apply(replacement: _Replacement, encoded: bytes) -> bytes:
    before = encoded[: replacement.start]
    after = encoded[replacement.end :]
    if not replacement.text:  # the space and the comma around a removed name go with it
        before = before.removesuffix(_utf16(" "))
        if not before:
            after = after.removeprefix(_utf16(",")).removeprefix(_utf16(":"))
    return before + _utf16(replacement.text) + after


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "replace")
