"""Turns a slash command, a shortcut or the opening of the Home tab into a message."""

import time
from collections.abc import Sequence
from dataclasses import replace

from adapters.commands import ASK_ABOUT_MESSAGE, is_ephemeral
from adapters.messages import Chat, Command, MenuItem, Message, Sender
from adapters.slack import slash
from adapters.slack.access import AccessLookup, bare_chat
from adapters.slack.api import BotIdentity
from adapters.slack.events import EventReader
from adapters.slack.payloads import Json, RawCommand, RawMessage, RawShortcut, RawUser


class InteractionReader:
    """Reads what people do without posting anything. An `EventReader` does the looking up."""

    def __init__(self, reader: EventReader, bot: BotIdentity, access: AccessLookup) -> None:
        self._reader = reader
        self._bot = bot
        self._access = access

    async def read_slash_command(self, raw: RawCommand, menu: Sequence[MenuItem]) -> Message | None:
        """Return a use of `/rapport` as a message, or None in a channel that the bot is not in."""
        chat = await self._find_chat_to_answer(raw["channel_id"], raw["user_id"])
        if chat is None:
            return None
        markup = raw.get("text", "")
        message = Message(
            chat=chat,
            id=raw["trigger_id"],
            sender=await self.read_command_sender(raw),
            text=slash.question_in(await self._reader.read_text(markup, without=self._bot.user_id)),
            sent_at=time.time(),
            addressed=True,
        )
        command = slash.read_command(markup, menu)
        return _as_unseen_command(message, command, menu) if command else message

    async def read_command_sender(self, raw: RawCommand) -> Sender:
        """Return who has used `/rapport`."""
        return await self._reader.read_sender(RawMessage(user=raw["user_id"], team=raw["team_id"]))

    async def read_shortcut(self, raw: RawShortcut, menu: Sequence[MenuItem]) -> Message:
        """Return a use of a message's shortcut as a reply to that message.

        Where the bot cannot write, it is as if the person had shared the message with it directly.
        """
        user_id = raw["user"]["id"]
        chosen = raw["message"]
        chat = await self._find_chat_to_answer(raw["channel"]["id"], user_id)
        chat = chat or await self._reader.open_direct_chat(user_id)
        is_question = raw["callback_id"] == slash.ASK
        if chat.id == raw["channel"]["id"]:
            new_thread = chosen["ts"] if is_question and not chat.direct else ""
            chat = replace(chat, thread=chosen.get("thread_ts", new_thread))
        message = Message(
            chat=chat,
            id=raw["action_ts"],
            sender=await self._reader.read_sender(RawMessage(user=user_id)),
            text=ASK_ABOUT_MESSAGE,
            sent_at=float(raw["action_ts"]),
            addressed=True,
            reply_to=await self._reader.read_quote(chosen),
        )
        if is_question:
            return message
        return _as_unseen_command(message, Command(raw["callback_id"]), menu)

    async def read_home_opening(self, event: Json) -> Message | None:
        """Return the opening of the Home tab as a /me, or None if another tab was opened."""
        if event.get("tab") != "home":
            return None
        return Message(
            chat=await self._reader.open_direct_chat(event["user"]),
            id=event["event_ts"],
            sender=await self._reader.read_sender(RawMessage(user=event["user"])),
            text="/me",
            sent_at=float(event["event_ts"]),
            addressed=True,
            command=Command("me"),
            for_home_tab=True,
        )

    async def read_presser(self, user: RawUser) -> Sender:
        """Return who has pressed a button."""
        raw = RawMessage(user=user["id"], team=user.get("team_id", ""))
        return await self._reader.read_sender(raw)

    async def _find_chat_to_answer(self, channel_id: str, user_id: str) -> Chat | None:
        """Return where to answer a slash command or a shortcut, which work in any channel."""
        used_in = bare_chat(channel_id, self._bot.team_id)
        if used_in.direct:  # it may be this person's chat with somebody else
            return await self._reader.open_direct_chat(user_id)
        channel = await self._access.find_record(channel_id, fresh=True)
        if not channel.get("is_member"):
            return None
        return await self._reader.find_chat(channel_id, writer_id=user_id)


def _as_unseen_command(message: Message, command: Command, menu: Sequence[MenuItem]) -> Message:
    """Return a message as a command that has left no trace in its channel."""
    ephemeral = not message.chat.direct and is_ephemeral(command, menu)
    return replace(
        message,
        text=f"/{command.name} {command.arguments}".strip(),
        command=command,
        ephemeral=ephemeral,
        reply_token=slash.new_reply_token() if ephemeral else "",
    )
