"""Discord's adapter. Every worker sends over REST, and only the one that listens connects."""

import asyncio
import logging
from collections.abc import Sequence

import discord

from adapters.base import Adapter, Intake
from adapters.discord import PLATFORM, content, files, formatting, internals, rest, threads
from adapters.discord.access import AccessLookup
from adapters.discord.history import History
from adapters.discord.listener import Listener
from adapters.discord.people import People
from adapters.discord.replies import PREVIEW_INTERVAL, Replies
from adapters.discord.servers import Servers, message_link
from adapters.errors import Misconfigured, TryAgain
from adapters.messages import (
    Attachment,
    Chat,
    MenuItem,
    Message,
    Progress,
    Quote,
    Sender,
    Target,
    Upload,
)
from adapters.past import HistoryPage
from adapters.readers import Channel, Membership
from common.i18n import tr

log = logging.getLogger(__name__)

SESSIONS_IN_RESERVE = 20


class SignedIn:
    """A client that has signed in, and the helpers that make requests through it."""

    def __init__(self, client: discord.Client) -> None:
        self.client = client
        self.history = History(client)
        self.replies = Replies(client)
        self.access = AccessLookup(client)
        self.servers = Servers(client)

    @property
    def bot_user(self) -> discord.ClientUser:
        assert self.client.user is not None
        return self.client.user


class DiscordAdapter(Adapter):
    """Connects the gateway to one Discord bot. With `threads`, a mention gets a new thread."""

    platform = PLATFORM.name

    def __init__(self, token: str, api_url: str | None = None, threads: bool = True) -> None:
        self._token = token.strip()
        self._api_url = api_url
        self._threads = threads
        self._signed_in: SignedIn | None = None

    async def open(self) -> str:
        if not (self._token.isascii() and self._token.isprintable()):
            raise Misconfigured(rest.BAD_TOKEN)
        rest.configure_library(self._api_url)
        async with rest.translate_errors():
            if self._signed_in:  # replies may be under way, so the client stays
                await self._signed_in.client.application_info()
            else:
                self._signed_in = await self._sign_in()
        return self._discord.bot_user.name

    async def close(self) -> None:
        signed_in = self._signed_in
        self._signed_in = None
        if signed_in:
            await signed_in.client.close()

    async def check(self) -> str:
        return tr("Add it to a server: {link}", link=self.invite_link())

    def invite_link(self) -> str:
        """Return the link that adds the bot to a server, with only the permissions it uses."""
        application_id = self._discord.client.application_id
        assert application_id is not None
        return discord.utils.oauth_url(application_id, permissions=rest.PERMISSIONS)

    async def listen(self, intake: Intake) -> None:
        # This request goes first, since the library hides why the one for sessions fails.
        async with rest.translate_errors():
            application = await self._discord.client.application_info()
        await self._ration_sessions()
        # Asking for an intent that is switched off in the portal would end the connection.
        may_read_content = rest.may_read_content(application)
        bookmarks = await intake.bookmarks()
        listener = Listener(intake, bookmarks, content=may_read_content, threads=self._threads)
        await listener.serve(self._token)

    def render(self, markdown: str) -> list[str]:
        return formatting.render(markdown)

    def mention(self, person: Sender) -> str:
        return f"<@{person.id}>"

    async def pace(self, chat: Chat) -> None:
        await self._discord.replies.pace(chat)

    def has_room(self, chat: Chat) -> bool:
        return self._discord.replies.has_room(chat)

    def time_to_send(self, chat: Chat, count: int) -> float:
        return self._discord.replies.time_to_send(chat, count)

    async def send(
        self, target: Target, index: int, part: str, *, preview: str = "", again: bool = False
    ) -> str:
        # `again` needs no care here, since Discord drops a message whose nonce it has seen.
        return await self._discord.replies.send(target, index, part, preview=preview)

    async def show(self, target: Target, progress: Progress, preview: str = "") -> str:
        return await self._discord.replies.show(target, progress, preview)

    async def clear(self, target: Target, preview: str) -> None:
        await self._discord.replies.clear(target, preview)

    def preview_interval(self, chat: Chat) -> float:
        return PREVIEW_INTERVAL

    async def upload(self, target: Target, upload: Upload) -> None:
        await self._discord.replies.upload(target, upload)

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        client = self._discord.client
        return await files.download(client, attachment, limit=limit, api_url=self._api_url)

    async def direct_chat(self, person: Sender) -> Chat:
        async with rest.translate_errors():
            channel = await self._discord.client.create_dm(discord.Object(int(person.id)))
        return Chat(self.platform, str(channel.id), direct=True)

    async def find_person(self, user_id: str) -> Sender | None:
        async with rest.translate_errors():
            try:
                user = await self._discord.client.fetch_user(int(user_id))
            except discord.HTTPException as error:
                if error.code not in (rest.UNKNOWN_USER, rest.INVALID_FORM):
                    raise
                return None
        return content.sender_without_roles(user)

    async def moderates_space(self, person: Sender, space: str) -> bool:
        return await self._discord.servers.is_moderated_by(person, space)

    async def current_roles(self, person: Sender, chat: Chat) -> tuple[str, ...]:
        return await self._discord.access.current_roles(person, chat)

    async def is_public(self, chat: Chat) -> bool:
        return await self._discord.access.is_public(chat)

    async def channels(self, space: str) -> list[Channel]:
        return await self._discord.servers.channels(space)

    async def space_title(self, space: str) -> str:
        return await self._discord.servers.title_of(space)

    async def membership(self, person: Sender, space: str) -> Membership:
        return await self._discord.servers.membership(person, space)

    def message_link(self, chat: Chat, message_id: str) -> str:
        in_forum = self._signed_in.servers.is_forum(chat.id) if self._signed_in else None
        return message_link(chat, message_id, in_forum=in_forum)

    async def history(self, chat: Chat, position: str, menu: Sequence[MenuItem]) -> HistoryPage:
        return await self._discord.history.read(chat, position, menu)

    async def earlier(self, message: Message, limit: int) -> list[Quote]:
        """Return the thread and what it started from or, outside a thread, the channel."""
        if message.chat.direct or limit <= 0:
            return []
        async with rest.translate_errors():
            newest_first = await self._fetch_earlier(message, limit)
            names = await threads.fetch_names(self._discord.client, message.chat, newest_first)
        names = {**names, **await People(self._discord.client).names_in(newest_first)}
        bot_id = self._discord.bot_user.id
        return [content.to_quote(raw, bot_id, names) for raw in reversed(newest_first)]

    @property
    def _discord(self) -> SignedIn:
        if self._signed_in is None:
            raise TryAgain(tr("Discord is not signed in yet"))
        return self._signed_in

    async def _sign_in(self) -> SignedIn:
        client = rest.create_rest_client()
        try:
            await client.login(self._token)
        except BaseException:
            await client.close()
            raise
        return SignedIn(client)

    async def _ration_sessions(self) -> None:
        """Wait, or raise TryAgain, if the bot is running out of sessions for today.

        Discord resets the token after 1,000 sessions in a day, which a crash loop can reach. Its
        own count is used, as that outlives our process. Past half, the rest are spread out.
        """
        async with rest.translate_errors():
            limit = await internals.fetch_session_limit(self._discord.client)
        if limit.remaining <= SESSIONS_IN_RESERVE:
            cause = tr(
                "The bot has nearly used up today's Discord connections, and waits so that its "
                "token is not reset. Look for a restart loop, or another program with this token."
            )
            raise TryAgain(cause, after=limit.reset_after)
        if limit.remaining < limit.total / 2:
            wait = limit.reset_after / limit.remaining
            log.warning(
                "%d Discord connections are left today: waiting %.0f s", limit.remaining, wait
            )
            await asyncio.sleep(wait)

    async def _fetch_earlier(self, message: Message, limit: int) -> list[discord.Message]:
        """Return the messages before this one, newest first, ending with its thread's starter."""
        client = self._discord.client
        chat = message.chat
        in_thread = bool(chat.thread) and not message.opens_thread
        channel = client.get_partial_messageable(int(chat.thread if in_thread else chat.id))
        history = channel.history(limit=limit, before=discord.Object(int(message.id)))
        found = [raw async for raw in history if content.is_spoken(raw)]

        seen_ids = {message.id} | {str(raw.id) for raw in found}
        if not in_thread or chat.thread in seen_ids:
            return found
        starter = await threads.fetch_starter(client, chat)
        return [*found[: limit - 1], starter] if starter else found
