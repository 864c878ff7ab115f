"""Reads what a Discord message says and carries. Nothing here makes a request."""

import re
from collections.abc import Collection
from typing import NamedTuple

import discord

from adapters.discord import PLATFORM
from adapters.messages import Attachment, Quote, Sender

_MENTION = re.compile(r"<(?P<kind>@!?|@&|#)(?P<id>\d{1,20})>(?P<space> ?)")
_CUSTOM_EMOJI = re.compile(r"<a?(?P<name>:\w+:)\d+>")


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
    return message.type in (discord.MessageType.default, discord.MessageType.reply)


def readable_text(message: discord.Message, *, without: Collection[int] = ()) -> str:
    """Return a message's text with names in place of ids, less the mentions of `without`."""

    def spell_out(mention: re.Match[str]) -> str:
        if int(mention["id"]) in without:
            return ""
        return _mentioned_name(message, mention["kind"], int(mention["id"])) + mention["space"]

    text = message.content
    for snapshot in message.message_snapshots:
        if snapshot.content:
            text += "\nForwarded:\n> " + snapshot.content.replace("\n", "\n> ")
    text = _MENTION.sub(spell_out, text)
    return _CUSTOM_EMOJI.sub(r"\g<name>", text).strip()


def text_with_ids(text: str, *, without: Collection[int] = ()) -> str:
    """Return the text with a bare id for each mention, less the mentions of `without`.

    This is for commands, where `/allow @someone` must name an account and not a display name.
    """

    def bare_id(mention: re.Match[str]) -> str:
        return "" if int(mention["id"]) in without else mention["id"] + mention["space"]

    return _MENTION.sub(bare_id, text).strip()


def sender_without_roles(user: discord.User | discord.Member) -> Sender:
    return Sender(PLATFORM.name, str(user.id), name=user.display_name, is_bot=user.bot)


def to_quote(message: discord.Message, bot_id: int) -> Quote:
    """Return the message as a quote. One with no text shows the names of its files."""
    file_labels = " ".join(f"[{attachment.name}]" for attachment in attachments_of(message))
    return Quote(
        id=str(message.id),
        sender=sender_without_roles(message.author),
        text=readable_text(message) or file_labels,
        from_assistant=message.author.id == bot_id,
    )


def files_of(message: discord.Message) -> list[discord.Attachment]:
    """Return a message's own files, and those of the messages that it forwards."""
    files = list(message.attachments)
    for snapshot in message.message_snapshots:
        files += snapshot.attachments
    return files


def attachments_of(message: discord.Message) -> tuple[Attachment, ...]:
    """Return all that a message carries besides its text."""
    attachments = [_to_attachment(file, message) for file in files_of(message)]
    if message.stickers:
        attachments.append(Attachment("unsupported", "sticker"))
    if message.poll:
        attachments.append(Attachment("unsupported", "poll"))
    return tuple(attachments)


def _to_attachment(file: discord.Attachment, message: discord.Message) -> Attachment:
    reference = FileReference(
        channel_id=message.channel.id, message_id=message.id, file_id=file.id, url=file.url
    )
    return Attachment(
        kind="voice" if file.is_voice_message() else "file",
        name=file.filename,
        reference=str(reference),
        media_type=(file.content_type or "").partition(";")[0],
        size=file.size,
        seconds=file.duration or 0,
    )


def _mentioned_name(message: discord.Message, kind: str, target_id: int) -> str:
    """Return `#channel`, `@role` or `@person`, with the id where the name is not known."""
    guild = message.guild
    if kind == "#":
        channel = guild.get_channel_or_thread(target_id) if guild else None
        return f"#{channel.name if channel else target_id}"
    if guild and (role := guild.get_role(target_id)):
        return f"@{role.name}"
    user = discord.utils.get(message.mentions, id=target_id)
    return f"@{user.display_name if user else target_id}"
