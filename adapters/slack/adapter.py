"""Slack, on Bolt's Socket Mode. Every worker sends over HTTP; only one at a time connects."""

import asyncio
from typing import NamedTuple

from yarl import URL

from adapters.base import Adapter, Intake
from adapters.downloads import check_size, read_within
from adapters.errors import Misconfigured, Refused, TryAgain
from adapters.messages import Attachment, Chat, Message, Progress, Quote, Sender, Target, Upload
from adapters.slack import content, formatting, history
from adapters.slack.access import AccessLookup
from adapters.slack.api import (
    BAD_APP_TOKEN,
    BAD_BOT_TOKEN,
    PLATFORM,
    Api,
    Identity,
    add_scopes,
    translated,
)
from adapters.slack.listener import Listener
from adapters.slack.reading import Reader
from adapters.slack.replies import EDIT_INTERVAL, STREAM_INTERVAL, Replies

FILE_HOST = "https://files.slack.com"
LOOK_UP_SECONDS = 10


class _Opened(NamedTuple):
    api: Api
    me: Identity
    reader: Reader
    replies: Replies
    access: AccessLookup


class SlackAdapter(Adapter):
    platform = PLATFORM

    def __init__(self, bot_token: str, app_token: str, api_url: str | None = None) -> None:
        self._bot_token = bot_token.strip()
        self._app_token = app_token.strip()
        self._api_url = api_url
        self._opened: _Opened | None = None

    async def open(self) -> str:
        if not self._app_token:
            raise Misconfigured(BAD_APP_TOKEN.replace("rejects", "also needs"))
        for token, fix in ((self._bot_token, BAD_BOT_TOKEN), (self._app_token, BAD_APP_TOKEN)):
            if not (token.isascii() and token.isprintable()):
                raise Misconfigured(fix)
        if self._opened:  # replies may be under way, so the client stays
            self._opened = self._opened._replace(me=await self._opened.api.identify())
        else:
            api = Api(self._bot_token, self._api_url)
            try:
                me = await api.identify()
            except BaseException:
                await api.session.close()
                raise
            self._opened = _Opened(api, me, Reader(api, me), Replies(api, me), AccessLookup(api))
        return self._opened.me.name

    async def check(self) -> str:
        """`open` tries only the bot's token. This connects nothing."""
        await self._slack.api.socket_address(self._app_token)
        return ""

    async def close(self) -> None:
        opened, self._opened = self._opened, None
        if opened:
            await opened.api.session.close()

    async def listen(self, intake: Intake) -> None:
        while True:
            await self.open()  # the socket has a token of its own, and outlives a revoked bot
            bookmarks = await intake.bookmarks()
            listener = Listener(self._slack.api, self._slack.me, intake, bookmarks)
            await listener.serve(self._app_token)

    def render(self, markdown: str) -> list[str]:
        return formatting.render(markdown)

    async def pace(self, chat: Chat) -> None:
        await self._slack.replies.pace(chat)

    async def send(
        self, target: Target, index: int, part: str, *, preview: str = "", again: bool = False
    ) -> None:
        await self._slack.replies.send(target, index, part, preview, again)

    async def show(self, target: Target, progress: Progress, preview: str = "") -> str:
        return await self._slack.replies.show(target, progress, preview)

    def preview_interval(self, chat: Chat) -> float:
        return STREAM_INTERVAL if chat.thread else EDIT_INTERVAL

    async def upload(self, target: Target, upload: Upload) -> None:
        if not upload.content:
            raise Refused("Slack takes no empty file")
        with self._slack.replies.writing(target.chat), translated():
            await self._slack.api.client.files_upload_v2(
                file=upload.content,
                filename=upload.name,
                channel=target.chat.id,
                thread_ts=target.chat.thread or None,
            )

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        api = self._slack.api
        check_size(attachment.size, limit)
        file = (await api.call("files.info", file=attachment.reference))["file"]
        address = URL(file.get("url_private_download", ""))
        home = URL(api.origin if self._api_url else FILE_HOST).origin()
        if not address.absolute or address.origin() != home:  # the token goes nowhere else
            raise Refused("The file is not on Slack's own servers")
        signed = {"Authorization": f"Bearer {self._bot_token}"}
        with translated():
            # A redirect to another origin is followed without the token.
            async with api.session.get(address, headers=signed, proxy=api.client.proxy) as answer:
                if answer.status == 429 or answer.status >= 500:
                    raise TryAgain(f"Slack's file server answered with status {answer.status}")
                if answer.status != 200:
                    raise Refused("The file is no longer on Slack")
                is_page = answer.content_type == "text/html"
                if is_page and "html" not in f"{file.get('mimetype')} {file.get('filetype')}":
                    raise Refused(add_scopes("files:read"))  # it is the page for signing in
                return await read_within(answer.content.iter_any(), limit)

    async def direct_chat(self, person: Sender) -> Chat:
        return await self._slack.reader.direct_chat(person.id)

    async def is_public(self, chat: Chat) -> bool:
        return await self._slack.access.is_public(chat)

    async def earlier(self, message: Message, limit: int) -> list[Quote]:
        """The thread's first message, and those just before this one."""
        chat = message.chat
        if not chat.thread or message.opens_thread or limit <= 0:
            return []
        with translated():
            async with asyncio.timeout(LOOK_UP_SECONDS):
                found = await history.thread(
                    self._slack.api, chat.id, chat.thread, latest=message.id
                )
                found = [raw for raw in found if raw["ts"] < message.id and content.is_spoken(raw)]
                del found[1 : max(1, len(found) - limit + 1)]
                quotes = [await self._slack.reader.quote(raw) for raw in found]
        return [quote for quote in quotes if quote.text]

    @property
    def _slack(self) -> _Opened:
        if self._opened is None:
            raise TryAgain("Slack is not signed in yet")
        return self._opened
