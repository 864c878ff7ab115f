"""Reads what a Telegram message says and carries. Nothing here makes a request."""

from typing import NamedTuple

import telegram
from telegram import MessageEntity, User

from adapters import visible
from adapters.telegram import fields, parts
from adapters.telegram.rich_text import RichMessage
from adapters.visible import Content, label, lines

_BYTES_PER_UNIT = 2  # Telegram counts an entity's position in UTF-16 code units
_BLOCKS = (MessageEntity.PRE, MessageEntity.BLOCKQUOTE, MessageEntity.EXPANDABLE_BLOCKQUOTE)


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
    if entity.type == MessageEntity.MENTION or _is_leading_command(entity):
        return words.lower().endswith(f"@{bot.username}".lower())
    return False


def read(message: telegram.Message, bot: User) -> Content:
    """Return all that a message shows, without the bot's name. A notice shows nothing."""
    words = _words(message, bot)
    if _is_only_text(message):
        return Content(words)
    part = parts.read_or_name(message.to_dict())
    if rich := rich_message(message, bot):
        part = Content("" if words in rich.text else words, (*rich.attachments, *part.attachments))
        words = rich.text
    text = lines(part.text, words, _hidden_preview(message, words), _buttons(message))
    if message.forward_origin and not message.is_automatic_forward:
        text = lines(f"[Forwarded from {author_name(message.forward_origin)}]", text)
    return visible.bounded(text, part.attachments)


def rich_message(message: telegram.Message, bot: User) -> RichMessage | None:
    raw = message.api_kwargs.get("rich_message")  # it is newer than the library
    return RichMessage(raw, bot) if raw else None


def read_external(reply: telegram.ExternalReplyInfo) -> Content:
    """Return what a bot is given of a message in another chat, which is all but its text."""
    part = parts.read_or_name(reply.to_dict())
    preview = reply.link_preview_options
    address = label("Link preview", str(preview.url)) if preview and preview.url else ""
    return visible.bounded(lines(part.text, address), part.attachments)


def notice_in(message: telegram.Message) -> str:
    """Return which of Telegram's own notices a message is, such as `[Notice: pinned message]`."""
    kinds = [field for field, value in message.to_dict().items() if value]
    names = [kind.replace("_", " ") for kind in kinds if kind in fields.NOTICES]
    people = [user.full_name for user in message.new_chat_members]
    return label("Notice", *names, *people, message.new_chat_title) if names else ""


def picked_part(reply: telegram.Message) -> str:
    """Return the words, the task or the poll's option that a reply has picked out, if any."""
    replied = reply.reply_to_message
    if reply.quote:
        return reply.quote.text
    if replied and replied.checklist:
        tasks = {task.id: task.text for task in replied.checklist.tasks}
        return tasks.get(reply.reply_to_checklist_task_id or 0, "")
    if replied and replied.poll:
        options = {option.persistent_id: option.text for option in replied.poll.options}
        return options.get(reply.reply_to_poll_option_id or "", "")
    return ""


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


def _is_only_text(message: telegram.Message) -> bool:
    has_more = message.forward_origin or message.link_preview_options or message.reply_markup
    return bool(message.text) and not (has_more or message.api_kwargs)


def _words(message: telegram.Message, bot: User) -> str:
    """Return a message's text or caption, with each link's hidden address."""
    encoded = _utf16(message.text or message.caption or "")
    # From the end backwards, so that the positions of the others stay right.
    for replacement in sorted(_find_replacements(message, bot), reverse=True):
        encoded = _apply(replacement, encoded)
    return encoded.decode("utf-16-le", "replace").strip()


def _hidden_preview(message: telegram.Message, words: str) -> str:
    """A preview stays when its link is taken out of the text. A bot gets only its address."""
    preview = message.link_preview_options
    if not (preview and preview.url) or preview.is_disabled:
        return ""
    address = str(preview.url)
    is_written = address.partition("://")[2].rstrip("/") in words
    return "" if is_written else label("Link preview", address)


def _buttons(message: telegram.Message) -> str:
    rows = message.reply_markup.inline_keyboard if message.reply_markup else ()
    buttons = [button for row in rows for button in row]
    return " ".join(label("Button", visible.link(one.text, one.url)) for one in buttons)


def _find_replacements(message: telegram.Message, bot: User) -> list[_Replacement]:
    replacements = []
    for entity, words in entities_of(message).items():
        start = _BYTES_PER_UNIT * entity.offset
        end = start + _BYTES_PER_UNIT * entity.length
        if entity.type == MessageEntity.TEXT_LINK and entity.url != words:
            replacements.append(_Replacement(start=end, end=end, text=f" ({entity.url})"))
        elif entity.type == MessageEntity.DATE_TIME and entity.unix_time:
            when = visible.moment(entity.unix_time.timestamp())
            replacements.append(_Replacement(start=end, end=end, text=f" ({when})"))
        elif entity.type == MessageEntity.STRIKETHROUGH:  # it is the one style that takes back
            replacements += [_Replacement(start=at, end=at, text="~~") for at in (start, end)]
        elif entity.type in _BLOCKS and not _is_command(message):
            replacements += _block_marks(entity, words, start=start, end=end)
        elif names_bot(entity, words, bot):
            command = words.partition("@")[0] if entity.type == MessageEntity.BOT_COMMAND else ""
            replacements.append(_Replacement(start=start, end=end, text=command))
    return replacements


def _is_command(message: telegram.Message) -> bool:
    """A command's arguments are taken as they are, even if they were pasted with a style."""
    return any(map(_is_leading_command, message.entities))


def _is_leading_command(entity: MessageEntity) -> bool:
    return entity.type == MessageEntity.BOT_COMMAND and entity.offset == 0


def _block_marks(entity: MessageEntity, words: str, *, start: int, end: int) -> list[_Replacement]:
    """Return the Markdown that sets code or a quotation apart from the sender's own words."""
    if entity.type == MessageEntity.PRE:
        opening = _Replacement(start=start, end=start, text=f"```{entity.language or ''}\n")
        return [opening, _Replacement(start=end, end=end, text="\n```")]
    marks = []
    for line in words.removesuffix("\n").split("\n"):
        marks.append(_Replacement(start=start, end=start, text="> "))
        start += len(_utf16(f"{line}\n"))
    return marks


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
