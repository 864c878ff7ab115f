"""Reads what a Discord message says and carries. Nothing here makes a request."""

from collections.abc import Collection, Iterable
from functools import partial
from pathlib import PurePosixPath
from types import MappingProxyType
from typing import NamedTuple

import discord
from yarl import URL

from adapters import visible
from adapters.discord import PLATFORM, cards, mentions
from adapters.discord.mentions import Names
from adapters.messages import Attachment, Quote, Sender
from adapters.visible import Content, label, lines

# The others are Discord's own notices. The last two are an app's answers to its commands.
SPOKEN_TYPES = (
    discord.MessageType.default,
    discord.MessageType.reply,
    discord.MessageType.chat_input_command,
    discord.MessageType.context_menu_command,
)
WITHHELD = Attachment("unsupported", "message that does not mention me by name")

_KNOWN_TYPES = frozenset(kind.value for kind in discord.MessageType)
_NO_NAMES: Names = MappingProxyType({})
_IN_A_CARD = 0  # in place of a file's id
# Discord's own stickers are drawn from a script, Lottie, and have no picture to fetch.
_STICKERS_THAT_ARE_PICTURES = (
    discord.StickerFormatType.png,
    discord.StickerFormatType.apng,
    discord.StickerFormatType.gif,
)

_Body = discord.Message | discord.MessageSnapshot


class FileReference(NamedTuple):
    """What `Attachment.reference` holds. The address expires, and the ids lead to a fresh one."""

    channel_id: int
    message_id: int
    file_id: int
    url: str

    def __str__(self) -> str:
        return f"{self.channel_id} {self.message_id} {self.file_id} {self.url}"

    @classmethod
    def parse(cls, reference: str) -> "FileReference":
        channel_id, message_id, file_id, url = reference.split(" ", maxsplit=3)
        return cls(int(channel_id), int(message_id), int(file_id), url)


def is_spoken(message: discord.Message) -> bool:
    """Return whether somebody wrote the message, unlike the notice of a pin or a join."""
    if message.type in SPOKEN_TYPES:
        return True
    return message.type.value not in _KNOWN_TYPES and bool(message.content)


def read(
    message: discord.Message, *, without: Collection[int] = (), names: Names = _NO_NAMES
) -> Content:
    """Return all that a message shows, with names for ids, less the mentions of `without`."""
    spelled_out = partial(mentions.spell_out, source=message, names=names, without=without)
    if _is_only_text(message):
        return Content(spelled_out(message.content).strip())
    try:
        return visible.bounded(spelled_out(_markup_of(message)), attachments_of(message))
    except visible.SHAPE_ERRORS:  # apps fill in their cards freely, and one must not stop the bot
        return Content(spelled_out(message.content).strip(), (visible.unknown(""),))


def mentioned_ids(messages: Iterable[discord.Message], *kinds: str) -> list[int]:
    """Return the ids that these mention as one of the kinds, in their cards too."""
    markup = []
    for message in messages:
        try:
            markup.append(message.content if _is_only_text(message) else _markup_of(message))
        except visible.SHAPE_ERRORS:  # `read` names it
            markup.append(message.content)
    return mentions.ids_in(" ".join(markup), *kinds)


def unnamed_people(messages: Iterable[discord.Message]) -> list[int]:
    """Return those who are mentioned in a card or a forward, whose names come with no message."""
    user_ids = []
    for message in messages:
        if not _is_only_text(message):
            named = {user.id for user in (message.author, *message.mentions)}
            user_ids += [one for one in mentioned_ids([message], "@", "@!") if one not in named]
    return list(dict.fromkeys(user_ids))


def title_of(thread: discord.Thread) -> str:
    """Return a thread's name, with its tags if it is a forum post."""
    tags = ", ".join(tag.name for tag in thread.applied_tags)
    return f"{thread.name} (tags: {tags})" if tags else thread.name


def sender_without_roles(user: discord.User | discord.Member) -> Sender:
    return Sender(PLATFORM.name, str(user.id), name=user.display_name, is_bot=user.bot)


def to_quote(message: discord.Message, bot_id: int, names: Names = _NO_NAMES) -> Quote:
    """Return the message as a quote. Without the content intent, Discord empties most of them."""
    text, attachments = read(message, names=names)
    is_own = message.author.id == bot_id
    return Quote(
        id=str(message.id),
        sender=sender_without_roles(message.author),
        text=text,
        from_assistant=is_own,
        attachments=attachments if text or attachments or is_own else (WITHHELD,),
        reactions=visible.reactions((_name_of(one.emoji), one.count) for one in message.reactions),
    )


def attachments_of(message: discord.Message) -> list[Attachment]:
    """Return the files and pictures of a message, and of the messages that it forwards."""
    bodies: list[_Body] = [message, *message.message_snapshots]
    files = [file for body in bodies for file in body.attachments]
    attachments = [_to_attachment(file, message) for file in files]
    # A card can show one of the message's own files.
    paths = {URL(file.url).path for file in files}
    for body in bodies:
        shown = [media for embed in _embeds_shown(body) for media in cards.embed_media(embed)]
        shown += cards.components_media(_components_of(body))
        attachments += [_from_card(one, message) for one in shown if URL(one.url).path not in paths]
        attachments += [_from_sticker(sticker, message) for sticker in body.stickers]
        if cards.has_unknown(_components_of(body)):
            attachments.append(visible.unknown("component"))
    return attachments


def previews_of(message: discord.Message) -> Quote:
    """Return the previews of a message's links, as a quote of that message."""
    text = lines(*map(cards.embed_text, _embeds_shown(message)))
    return Quote(str(message.id), sender_without_roles(message.author), text)


def post_title(message: discord.Message) -> str:
    """A forum post's title is often its whole question, so it is part of its first message."""
    post = message.channel
    if not (isinstance(post, discord.Thread) and post.id == message.id):
        return ""
    return label("Post", title_of(post)) if isinstance(post.parent, discord.ForumChannel) else ""


def _markup_of(message: discord.Message) -> str:
    """Return all of a message's words, with its mentions as they were sent."""
    forwarded = [
        lines("Forwarded:", visible.quotation(_body_text(snapshot)))
        for snapshot in message.message_snapshots
    ]
    return lines(
        post_title(message),
        _notice_text(message),
        _body_text(message),
        cards.poll_text(message.poll) if message.poll else "",
        label("An invitation to an activity") if message.activity else "",
        *forwarded,
    )


def _is_only_text(message: discord.Message) -> bool:
    """Most messages are, and need not be searched for anything else."""
    has_more = (
        message.attachments
        or message.embeds
        or _components_of(message)
        or message.stickers
        or message.message_snapshots
        or message.poll
        or message.activity
    )
    starts_post = message.id == message.channel.id
    return bool(message.content) and is_spoken(message) and not (has_more or starts_post)


def _body_text(body: _Body) -> str:
    described = [file for file in body.attachments if file.description]
    return lines(
        body.content,
        *map(cards.embed_text, _embeds_shown(body)),
        cards.components_text(_components_of(body)),
        *(label("Sticker", sticker.name) for sticker in body.stickers),
        *(label(f"Description of {_file_name(file)}", file.description) for file in described),
    )


def _components_of(body: _Body) -> list[discord.Component]:
    """The field is optional, and the library then leaves the attribute unset."""
    return getattr(body, "components", [])


def _embeds_shown(body: _Body) -> list[discord.Embed]:
    return [] if body.flags.suppress_embeds else body.embeds


def _notice_text(message: discord.Message) -> str:
    """Return which of Discord's notices a message is. One is read only if it is asked about."""
    return "" if is_spoken(message) else label("Notice", message.type.name.replace("_", " "))


def _name_of(emoji: discord.Emoji | discord.PartialEmoji | str) -> str:
    return emoji if isinstance(emoji, str) else f":{emoji.name}:"


def _file_name(file: discord.Attachment) -> str:
    """Discord makes a file's name plain ASCII, and shows the original, which is in its title."""
    suffix = PurePosixPath(file.filename).suffix
    return file.title.removesuffix(suffix) + suffix if file.title else file.filename


def _from_card(media: cards.Media, message: discord.Message) -> Attachment:
    reference = FileReference(message.channel.id, message.id, _IN_A_CARD, media.url)
    name = media.name or URL(media.url).name or "picture"
    return Attachment("file", name, str(reference), is_still=media.is_still)


def _from_sticker(sticker: discord.StickerItem, message: discord.Message) -> Attachment:
    if sticker.format not in _STICKERS_THAT_ARE_PICTURES:
        return Attachment("unsupported", f"sticker: {sticker.name}")
    name = f"{sticker.name}.{sticker.format.file_extension}"
    return _from_card(cards.Media(sticker.url, name), message)


def _to_attachment(file: discord.Attachment, message: discord.Message) -> Attachment:
    reference = FileReference(
        channel_id=message.channel.id, message_id=message.id, file_id=file.id, url=file.url
    )
    # Only a video that Discord can play has a width. Its proxy then gives the first frame.
    if (file.content_type or "").startswith("video/") and file.width:
        still = reference._replace(url=str(URL(file.proxy_url).update_query(format="jpeg")))
        return Attachment("file", _file_name(file), str(still), is_still=True)
    return Attachment(
        kind="voice" if file.is_voice_message() else visible.kind_of_file(file.content_type or ""),
        name=_file_name(file),
        reference=str(reference),
        media_type=(file.content_type or "").partition(";")[0],
        size=file.size,
        seconds=file.duration or 0,
    )
