"""Slack's events as the gateway's, with the look-ups of people and channels that this takes."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace

from adapters.commands import typed_command
from adapters.messages import Chat, Command, MenuItem, Message, Quote, Revision, Sender
from adapters.pastes import Pastes
from adapters.recent import Recent
from adapters.slack import content
from adapters.slack.api import PLATFORM, Api, Identity, Json, Rejected

log = logging.getLogger(__name__)

LOOKUP_SECONDS = 600
NAMED_MENTIONS = 20  # in one message; the rest keep their ids
NEARLY_FULL = 3800  # Slack cuts a paste into messages of up to 4,000 characters
PASTE_GAP = 3  # seconds


class Reader:
    def __init__(self, api: Api, me: Identity) -> None:
        self._api = api
        self._me = me
        self._known: Recent[str, Json] = Recent(LOOKUP_SECONDS)  # users and channels, by id
        self._pastes = Pastes(PASTE_GAP)

    def user_changed(self, user: Json) -> None:
        if user["id"] in self._known:
            self._known[user["id"]] = user

    async def message(self, channel: str, raw: Json, menu: Sequence[MenuItem]) -> Message | None:
        """None for the bot's own messages and Slack's notices."""
        if self._me.wrote(raw) or not content.is_spoken(raw):
            return None
        # Once it has replies, a message names itself as its thread.
        thread = "" if raw.get("thread_ts") == raw["ts"] else raw.get("thread_ts", "")
        chat, source = await self._chat(channel), content.written(raw)
        if raw.get("channel_type") == "group":  # it may have been made private since the look-up
            chat = replace(chat, public=False)
        quote = await self.quote(shared) if (shared := content.shared(raw)) else None
        called = self._me.user in content.mentioned(source) or bool(quote and quote.from_assistant)
        addressed = chat.direct or called or raw.get("parent_user_id") == self._me.user
        with_ids = content.readable(source, None, self._me.user)
        command = typed_command(with_ids, menu, unknown=addressed)
        opens = called and not (chat.direct or thread or command)
        files = [await self._described(file) for file in raw.get("files", ())]
        message = Message(
            replace(chat, thread=raw["ts"] if opens else thread),
            raw["ts"],
            await self._sender(raw),
            await self._text(source, self._me.user),
            float(raw["ts"]),
            addressed or command is not None,
            command=command,
            reply_to=quote,
            attachments=tuple(map(content.attachment, files)),
            expects_more=len(source) >= NEARLY_FULL,
            opens_thread=opens,
        )
        writer = (channel, thread, message.sender.id)
        return self._pastes.join(writer, message, stands_alone=message.addressed)

    async def command(self, raw: Json, menu: Sequence[MenuItem]) -> Message | None:
        """`/rapport`, which can be typed anywhere. None in a channel that the bot is not in."""
        channel = raw["channel_id"]
        if _is_direct(channel):  # it may be this person's chat with somebody else
            chat = await self.direct_chat(raw["user_id"])
        elif (await self._look_up("conversations.info", "channel", channel)).get("is_member"):
            chat = await self._chat(channel)
        else:
            return None
        typed = "/" + content.readable(raw.get("text", ""), None).lstrip("/!")
        command = typed_command(typed, menu, unknown=True) or Command("help")
        sender = await self._sender({"user": raw["user_id"], "team": raw["team_id"]})
        return Message(chat, raw["trigger_id"], sender, typed, time.time(), True, command=command)

    async def revision(self, channel: str, raw: Json, *, deleted: bool = False) -> Revision | None:
        if self._me.wrote(raw):
            return None
        chat = Chat(PLATFORM, channel, _is_direct(channel), workspace=self._me.team)
        if deleted or raw.get("subtype") == "tombstone":  # what is left of a thread's start
            return Revision(chat, raw["ts"], None)
        return Revision(chat, raw["ts"], await self._text(content.written(raw), self._me.user))

    async def quote(self, raw: Json) -> Quote:
        files = " ".join(f"[{content.attachment(file).name}]" for file in raw.get("files", ()))
        text = await self._text(content.written(raw)) or files
        return Quote(raw["ts"], await self._sender(raw), text, self._me.wrote(raw))

    async def direct_chat(self, user: str) -> Chat:
        if (key := f"chat with {user}") not in self._known:
            self._known[key] = (await self._api.read("conversations.open", users=user))["channel"]
        return await self._chat((self._known.get(key) or {})["id"])

    async def _chat(self, channel: str) -> Chat:
        if _is_direct(channel):
            return Chat(PLATFORM, channel, direct=True, workspace=self._me.team)
        info = self._known.get(channel) or await self._look_up(
            "conversations.info", "channel", channel
        )
        named = info.get("name") and not info.get("is_mpim")
        return Chat(
            PLATFORM,
            channel,
            direct=False,
            workspace=self._me.team,
            title=f"#{info['name']}" if named else "",
            # Another organisation reads a shared channel, so it must not pool its memory.
            public=bool(named) and not (info.get("is_private") or info.get("is_ext_shared")),
        )

    async def _sender(self, raw: Json) -> Sender:
        if not raw.get("user"):
            name = raw.get("username", "")
            return Sender(PLATFORM, raw["bot_id"], name, self._me.team, is_bot=True)
        user = await self._user(raw["user"])
        # An event's own `team` is sometimes missing, and an account must not change with it.
        team = user.get("team_id") or raw.get("user_team") or raw.get("team", "")
        profile = user.get("profile", {})
        return Sender(
            PLATFORM,
            raw["user"],
            profile.get("display_name") or profile.get("real_name") or user.get("name", ""),
            team,
            moderator=team == self._me.team and bool(user.get("is_admin") or user.get("is_owner")),
            # A person who posts through an app has a `bot_id` too.
            is_bot=bool(user.get("is_bot", raw.get("bot_id"))),
        )

    async def _text(self, source: str, without: str = "") -> str:
        names = {}
        for user in content.mentioned(source)[:NAMED_MENTIONS]:
            if user != without:
                names[user] = (await self._sender({"user": user})).name or user
        return content.readable(source, names, without)

    async def _user(self, id: str) -> Json:
        return self._known.get(id) or await self._look_up("users.info", "user", id)

    async def _described(self, file: Json) -> Json:
        """In a channel shared with another organisation, an event has only a file's id."""
        if file.get("file_access") == "check_file_info":
            return await self._look_up("files.info", "file", file["id"])
        return file

    async def _look_up(self, method: str, field: str, id: str) -> Json:
        try:
            found: Json = (await self._api.read(method, **{field: id}))[field]
        except Rejected as error:
            log.info("Nothing is known of %s %s: %s", field, id, error)
            found = {"id": id}
        self._known[id] = found
        return found


def _is_direct(channel: str) -> bool:
    return channel.startswith("D")
