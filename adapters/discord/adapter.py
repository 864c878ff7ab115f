"""Discord, on discord.py. Every worker sends over REST; only the one that listens connects."""

import asyncio
import logging

import aiohttp
import discord
from yarl import URL

from adapters.base import Adapter, Intake
from adapters.discord import content, rest
from adapters.discord.access import AccessLookup
from adapters.discord.formatting import render
from adapters.discord.listener import Listener
from adapters.discord.replies import PREVIEW_INTERVAL, Replies
from adapters.downloads import check_size, read_within
from adapters.errors import Misconfigured, Refused, TryAgain
from adapters.messages import Attachment, Chat, Message, Progress, Quote, Sender, Target, Upload

log = logging.getLogger(__name__)

FILE_HOSTS = ("https://cdn.discordapp.com", "https://media.discordapp.net")
SESSIONS_IN_RESERVE = 20


class DiscordAdapter(Adapter):
    platform = content.PLATFORM

    def __init__(self, token: str, api_url: str | None = None, threads: bool = True) -> None:
        self._token = token.strip()
        self._api_url = api_url
        self._threads = threads
        self._opened: tuple[discord.Client, Replies, AccessLookup] | None = None

    async def open(self) -> str:
        if not (self._token.isascii() and self._token.isprintable()):
            raise Misconfigured(rest.BAD_TOKEN)
        rest.configure_library(self._api_url)
        async with rest.translated():
            if self._opened:  # replies may be under way, so the client stays
                await self._client.application_info()
            else:
                client = rest.sending_client()
                try:
                    await client.login(self._token)
                except BaseException:
                    await client.close()
                    raise
                self._opened = client, Replies(client), AccessLookup(client)
        return self._user.name

    async def close(self) -> None:
        opened, self._opened = self._opened, None
        if opened:
            await opened[0].close()

    async def check(self) -> str:
        return f"Add it to a server: {self.invite_link()}"

    def invite_link(self) -> str:
        """Adds the bot to a server with just the permissions that it uses. Call `open` first."""
        assert self._client.application_id is not None
        return discord.utils.oauth_url(self._client.application_id, permissions=rest.PERMISSIONS)

    async def listen(self, intake: Intake) -> None:
        async with rest.translated():  # first, since the next request hides why it failed
            flags = (await self._client.application_info()).flags
        await self._ration_sessions()
        # Asking for an intent that is switched off in the portal would end the connection.
        allowed = flags.gateway_message_content or flags.gateway_message_content_limited
        bookmarks = await intake.bookmarks()
        await Listener(intake, bookmarks, content=allowed, threads=self._threads).serve(self._token)

    def render(self, markdown: str) -> list[str]:
        return render(markdown)

    async def pace(self, chat: Chat) -> None:
        await self._replies.pace(chat)

    async def send(
        self, target: Target, index: int, part: str, *, preview: str = "", again: bool = False
    ) -> None:
        await self._replies.send(target, index, part, preview)  # its nonce makes `again` safe

    async def show(self, target: Target, progress: Progress, preview: str = "") -> str:
        return await self._replies.show(target, progress, preview)

    def preview_interval(self, chat: Chat) -> float:
        return PREVIEW_INTERVAL

    async def upload(self, target: Target, upload: Upload) -> None:
        await self._replies.upload(target, upload)

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        check_size(attachment.size, limit)
        channel_id, message_id, file_id, url = attachment.reference.split(" ", 3)
        async with rest.translated(120):
            if (data := await self._fetch_file(url, limit)) is not None:
                return data
            channel = self._client.get_partial_messageable(int(channel_id))
            files = content.files(await channel.fetch_message(int(message_id)))
            fresh = discord.utils.get(files, id=int(file_id))
            if fresh and (data := await self._fetch_file(fresh.url, limit)) is not None:
                return data
        raise Refused("The file is no longer on Discord")

    async def direct_chat(self, person: Sender) -> Chat:
        async with rest.translated():
            channel = await self._client.create_dm(discord.Object(int(person.id)))
        return Chat(self.platform, str(channel.id), direct=True)

    async def current_roles(self, person: Sender, chat: Chat) -> tuple[str, ...]:
        return await self._session()[2].current_roles(person, chat)

    async def is_public(self, chat: Chat) -> bool:
        return await self._session()[2].is_public(chat)

    async def earlier(self, message: Message, limit: int) -> list[Quote]:
        """The thread and what it started from or, outside one, the channel."""
        chat = message.chat
        if chat.direct or limit <= 0:
            return []
        thread = "" if message.opens_thread else chat.thread
        channel = self._client.get_partial_messageable(int(thread or chat.id))
        async with rest.translated():
            history = channel.history(limit=limit, before=discord.Object(int(message.id)))
            found = [one async for one in history if one.type in content.SPOKEN]
            seen = {message.id, *(str(one.id) for one in found)}
            if thread and thread not in seen and (starter := await self._starter(chat)):
                found = [*found[: limit - 1], starter]
        quotes = [content.quote(one, self._user.id) for one in reversed(found)]
        return [quote for quote in quotes if quote.text]

    @property
    def _client(self) -> discord.Client:
        return self._session()[0]

    @property
    def _replies(self) -> Replies:
        return self._session()[1]

    @property
    def _user(self) -> discord.ClientUser:
        assert self._client.user is not None
        return self._client.user

    def _session(self) -> tuple[discord.Client, Replies, AccessLookup]:
        if self._opened is None:
            raise TryAgain("Discord is not signed in yet")
        return self._opened

    async def _ration_sessions(self) -> None:
        """Discord resets the token after 1,000 sessions in a day, which a crash loop can reach.

        Its own count outlives our process. Past half, the rest are spread over the day.
        """
        async with rest.translated():
            *_, sessions = await self._client.http.get_bot_gateway()
        remaining, reset_after = sessions["remaining"], sessions["reset_after"] / 1000
        if remaining <= SESSIONS_IN_RESERVE:
            raise TryAgain(
                "The bot has nearly used up today's Discord connections, and waits so that its "
                "token is not reset. Look for a restart loop, or another program with this token.",
                reset_after,
            )
        if remaining < sessions["total"] / 2:
            wait = reset_after / remaining
            log.warning("%d Discord connections are left today: waiting %.0f s", remaining, wait)
            await asyncio.sleep(wait)

    async def _starter(self, chat: Chat) -> discord.Message | None:
        """It has the thread's id, and is in the channel or, for a forum post, in the thread."""
        for channel_id in () if chat.private_thread else (chat.id, chat.thread):
            channel = self._client.get_partial_messageable(int(channel_id))
            try:
                starter = await channel.fetch_message(int(chat.thread))
            except discord.HTTPException as error:
                if not rest.is_refusal(error):
                    raise
            else:
                return starter if starter.type in content.SPOKEN else None
        return None

    async def _fetch_file(self, url: str, limit: int) -> bytes | None:
        """None if the address has expired. The library's own download has no size limit."""
        hosts = [self._api_url] if self._api_url else FILE_HOSTS
        if URL(url).origin() not in [URL(host).origin() for host in hosts]:
            raise Refused("The file is not on Discord's own servers")
        async with aiohttp.request("GET", url, allow_redirects=False) as response:
            if response.status == 429 or response.status >= 500:
                raise TryAgain(f"Discord's file server answered with status {response.status}")
            if response.status != 200:
                return None
            return await read_within(response.content.iter_any(), limit)
