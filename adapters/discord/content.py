"""What a Discord message says and carries. Nothing here makes a request."""

import re
from collections.abc import Collection, Iterator

import discord

from adapters.messages import Attachment, Quote, Sender

PLATFORM = "discord"
SPOKEN = (discord.MessageType.default, discord.MessageType.reply)  # not pins, joins and the like

_MENTION = re.compile(r"<(@!?|@&|#)(\d{1,20})>( ?)")
_EMOJI = re.compile(r"<a?(:\w+:)\d+>")


def readable(message: discord.Message, own: Collection[int] = ()) -> str:
    """Its text with names in place of ids, and without the mentions of `own`."""
    users = {user.id: user.display_name for user in message.mentions}
    guild = message.guild

    def name(match: re.Match[str]) -> str:
        kind, id = match[1], int(match[2])
        if id in own:
            return ""
        if kind == "#":
            channel = guild.get_channel_or_thread(id) if guild else None
            return f"#{channel.name if channel else id}{match[3]}"
        role = guild.get_role(id) if guild else None
        return f"@{role.name if role else users.get(id, id)}{match[3]}"

    forwarded = [
        "Forwarded:\n> " + snapshot.content.replace("\n", "\n> ")
        for snapshot in message.message_snapshots
        if snapshot.content
    ]
    text = "\n".join([message.content, *forwarded])
    return _EMOJI.sub(r"\1", _MENTION.sub(name, text)).strip()


def with_ids(text: str, own: Collection[int] = ()) -> str:
    """For commands, where `/allow @someone` must name an account and not a display name."""
    return _MENTION.sub(lambda m: "" if int(m[2]) in own else m[2] + m[3], text).strip()


def plain_sender(user: discord.User | discord.Member) -> Sender:
    return Sender(PLATFORM, str(user.id), user.display_name, is_bot=user.bot)


def quote(message: discord.Message, bot_id: int) -> Quote:
    text = readable(message) or " ".join(f"[{file.name}]" for file in attachments(message))
    return Quote(str(message.id), plain_sender(message.author), text, message.author.id == bot_id)


def files(message: discord.Message) -> list[discord.Attachment]:
    forwarded = [file for snapshot in message.message_snapshots for file in snapshot.attachments]
    return [*message.attachments, *forwarded]


def attachments(message: discord.Message) -> Iterator[Attachment]:
    for file in files(message):
        yield Attachment(
            "voice" if file.is_voice_message() else "file",
            file.filename,
            # The address expires; the ids lead to a fresh one.
            f"{message.channel.id} {message.id} {file.id} {file.url}",
            (file.content_type or "").partition(";")[0],
            file.size,
            file.duration or 0,
        )
    if message.stickers:
        yield Attachment("unsupported", "sticker")
    if message.poll:
        yield Attachment("unsupported", "poll")
