"""Turns Slack's events into the gateway's, and looks up the people and channels that they name."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from adapters import visible
from adapters.commands import typed_command
from adapters.messages import (
    Attachment,
    Chat,
    MenuItem,
    Message,
    Quote,
    Reaction,
    Revision,
    Sender,
    Thumb,
)
from adapters.pastes import Pastes
from adapters.recent import Recent
from adapters.slack import PLATFORM, content, slash
from adapters.slack.access import AccessLookup, bare_chat
from adapters.slack.api import BotIdentity, WebApi
from adapters.slack.errors import Rejected
from adapters.slack.layout import Layout, is_only_text
from adapters.slack.payloads import (
    RawFile,
    RawMessage,
    RawReaction,
    RawUser,
)
from adapters.slack.people import is_admin
from adapters.visible import Content

log = logging.getLogger(__name__)

LOOKUP_SECONDS = 600  # how long a fetched user is trusted
MAX_NAMED_MENTIONS = 20  # in one message; the rest keep their ids
NEARLY_FULL = 3800  # Slack cuts a paste into messages of up to 4,000 characters
PASTE_GAP = 3  # seconds

_THUMBS: dict[str, Thumb] = {"+1": "up", "thumbsup": "up", "-1": "down", "thumbsdown": "down"}


class EventReader:
    """Reads Slack's events, and remembers for a while the users that it looks up."""

    def __init__(
        self,
        api: WebApi,
        bot: BotIdentity,
        access: AccessLookup,
        on_outsider_found: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """`on_outsider_found` is called when a message is the first sign of one in its channel."""
        self._api = api
        self._bot = bot
        self._access = access
        self._on_outsider_found = on_outsider_found
        self._users: Recent[str, RawUser] = Recent(LOOKUP_SECONDS)
        self._direct_channel_ids: Recent[str, str] = Recent(LOOKUP_SECONDS)  # by user id
        self._pastes = Pastes(PASTE_GAP)

    def update_user(self, user: RawUser) -> None:
        """Take note of a change to a user who has been looked up."""
        if user["id"] in self._users:
            self._users[user["id"]] = user

    async def read_message(
        self, channel_id: str, raw: RawMessage, menu: Sequence[MenuItem]
    ) -> Message | None:
        """Return the message, or None for the bot's own and for Slack's notices."""
        if self._bot.wrote(raw) or not content.is_spoken(raw) or slash.is_echo(raw, menu):
            return None
        chat = await self.find_chat(channel_id, writer_id=raw.get("user"))
        if raw.get("channel_type") == "group":  # it may have been made private since the look-up
            chat = replace(chat, public=False)
        thread = content.thread_of(raw)

        bot_id = self._bot.user_id
        markup = content.markup_of(raw)
        own, shared = content.split_off_shared(raw)
        quote = await self.read_quote(shared) if shared else None
        quotes_bot = quote is not None and quote.from_assistant
        calls_bot = quotes_bot or bot_id in content.mentioned_users(markup)
        in_own_thread = raw.get("parent_user_id") == bot_id
        addressed = chat.direct or calls_bot or in_own_thread

        typed = content.text_with_ids(markup, without=bot_id)
        if addressed and typed.count("`") == 2 and typed[0] == typed[-1] == "`":
            typed = typed[1:-1]  # advice that is copied from the bot's message is pasted as code
        command = typed_command(typed, menu, unknown=addressed)
        opens_thread = calls_bot and not (chat.direct or thread or command)
        text, attachments = await self._read_content(own, without=bot_id)
        message = Message(
            chat=replace(chat, thread=raw["ts"] if opens_thread else thread),
            id=raw["ts"],
            sender=await self.read_sender(raw),
            text=text,
            sent_at=float(raw["ts"]),
            addressed=addressed or bool(command and thread),
            command=command,
            reply_to=quote,
            attachments=attachments,
            expects_more=len(markup) >= NEARLY_FULL,
            opens_thread=opens_thread,
            only_by_thread=in_own_thread and not (chat.direct or calls_bot),
            to_somebody_else=markup.startswith("<@") and not calls_bot,
            forwarded=shared is not None,
        )
        writer = (channel_id, thread, message.sender.id)
        return self._pastes.join(writer, message, stands_alone=message.addressed or bool(command))

    async def read_revision(
        self, channel_id: str, raw: RawMessage, *, deleted: bool = False
    ) -> Revision | None:
        """Return the edit or deletion of a message, or None for an edit of the bot's own."""
        chat = self._bare_chat(channel_id)
        if deleted or raw.get("subtype") == "tombstone":  # what is left of a thread's start
            return Revision(chat, raw["ts"], text=None)
        if self._bot.wrote(raw):
            return None
        return Revision(chat, raw["ts"], await self.read_words(raw))

    async def read_edit(
        self, channel_id: str, raw: RawMessage, menu: Sequence[MenuItem]
    ) -> Revision | None:
        """Like `read_revision`, with the whole message if it mentions the bot."""
        revision = await self.read_revision(channel_id, raw)
        if revision and self._bot.user_id in content.mentioned_users(content.markup_of(raw)):
            return replace(revision, message=await self.read_message(channel_id, raw, menu))
        return revision

    async def read_previews(self, raw: RawMessage) -> Quote:
        """Return the previews of a person's links, as a quote of their message."""
        cards = RawMessage(ts=raw["ts"], user=raw["user"], attachments=raw.get("attachments", []))
        return await self.read_quote(cards)

    async def read_reaction(self, raw: RawReaction) -> Reaction | None:
        """Return the reaction, or None if it is no thumb or is on a person's message."""
        name, _, _skin_tone = raw["reaction"].partition("::")
        if name not in _THUMBS or raw.get("item_user", self._bot.user_id) != self._bot.user_id:
            return None
        return Reaction(
            chat=self._bare_chat(raw["item"]["channel"]),
            id=raw["item"]["ts"],
            sender=await self.read_sender(RawMessage(user=raw["user"])),
            thumb=_THUMBS[name],
            emoji=raw["reaction"],
            added=raw["type"] == "reaction_added",
        )

    async def read_quote(self, raw: RawMessage) -> Quote:
        """Return the message as a quote, with any that it shares in its text."""
        text, attachments = await self._read_content(raw)
        counts = [(f":{one['name']}:", one["count"]) for one in raw.get("reactions", ())]
        return Quote(
            id=raw["ts"],
            sender=await self.read_sender(raw),
            text=text,
            from_assistant=self._bot.wrote(raw),
            attachments=attachments,
            reactions=visible.reactions(counts),
        )

    async def read_sender(self, raw: RawMessage) -> Sender:
        """Return who wrote a message, and take no note of where."""
        if not raw.get("user"):
            return Sender(
                platform=PLATFORM.name,
                id=raw["bot_id"],
                name=raw.get("username") or raw.get("bot_profile", {}).get("name", ""),
                workspace=self._bot.team_id,
                is_bot=True,
            )
        user = await self._find_user(raw["user"])
        # An event's own `team` is sometimes missing, and an account must not change with it.
        team_id = user.get("team_id") or raw.get("user_team") or raw.get("team", "")
        return Sender(
            platform=PLATFORM.name,
            id=raw["user"],
            name=_display_name(user) or raw.get("username", ""),
            workspace=team_id,
            moderator=is_admin(user) and team_id == self._bot.team_id,
            # A person who posts through an app has a `bot_id` too, so the user's record wins.
            is_bot=bool(user.get("is_bot", raw.get("bot_id"))),
            language=user.get("locale", ""),
        )

    async def read_words(self, raw: RawMessage) -> str:
        """Return the text that `read_message` would give, and look up no file."""
        own, _shared = content.split_off_shared(raw)
        text = await self.read_text(Layout(own).markup, without=self._bot.user_id)
        return visible.bounded(text, ()).text

    async def open_direct_chat(self, user_id: str) -> Chat:
        """Return the chat between the bot and one user, which Slack opens if need be."""
        channel_id = self._direct_channel_ids.get(user_id)
        if channel_id is None:
            answer = await self._api.call_patiently("conversations.open", users=user_id)
            channel_id = str(answer["channel"]["id"])
            self._direct_channel_ids[user_id] = channel_id
        return self._bare_chat(channel_id)

    async def find_chat(self, channel_id: str, *, writer_id: str | None) -> Chat:
        """Return the chat of a message, whose writer may show that it has outsiders."""
        if not writer_id or self._bare_chat(channel_id).direct:
            return await self._access.find_chat(channel_id)
        writer = await self._find_user(writer_id)
        if "team_id" not in writer:  # Slack would not say who it is, so it may be a guest
            return replace(await self._access.find_chat(channel_id), public=False)
        is_news = await self._access.note_writer(channel_id, writer)
        if is_news and self._on_outsider_found:
            await self._on_outsider_found()
        return await self._access.find_chat(channel_id)

    async def read_text(self, markup: str, *, without: str = "") -> str:
        """Return markup as it was typed, with names for ids, less the mentions of `without`."""
        names = {}
        for user_id in content.mentioned_users(markup)[:MAX_NAMED_MENTIONS]:
            if user_id != without:
                names[user_id] = _display_name(await self._find_user(user_id)) or user_id
        for channel_id in content.unnamed_channels(markup)[:MAX_NAMED_MENTIONS]:
            channel = await self._access.find_record(channel_id)
            # Slack hides a private channel's name from those who are not in it.
            if channel.get("name") and not channel.get("is_private"):
                names[channel_id] = channel["name"]
        return content.readable_text(markup, names, without=without)

    def _bare_chat(self, channel_id: str) -> Chat:
        return bare_chat(channel_id, self._bot.team_id)

    async def _read_content(self, raw: RawMessage, *, without: str = "") -> Content:
        if is_only_text(raw):
            return Content(await self.read_text(content.markup_of(raw), without=without))
        layout = Layout(raw)
        files = [await self._read_attachment(file) for file in layout.files]
        text = await self.read_text(layout.markup, without=without)
        return visible.bounded(text, [*files, *layout.others])

    async def _read_attachment(self, file: RawFile) -> Attachment:
        # In a channel that is shared with another organisation, an event has only a file's id.
        if file.get("file_access") == "check_file_info":
            file = await self._fetch("files.info", kind="file", item_id=file["id"])
        return content.to_attachment(file)

    async def _find_user(self, user_id: str) -> RawUser:
        if known := self._users.get(user_id):
            return known
        user: RawUser = await self._fetch(
            "users.info", kind="user", item_id=user_id, include_locale=True
        )
        self._users[user_id] = user
        return user

    async def _fetch(self, method: str, *, kind: str, item_id: str, **options: bool) -> Any:
        """Return a user or a file. If Slack refuses, the record holds only the id."""
        try:
            answer = await self._api.call_patiently(method, **{kind: item_id}, **options)
        except Rejected as error:
            log.info("Nothing is known of %s %s: %s", kind, item_id, error)
            return {"id": item_id}
        return answer[kind]


def _display_name(user: RawUser) -> str:
    profile = user.get("profile", {})
    return profile.get("display_name") or profile.get("real_name") or user.get("name", "")
