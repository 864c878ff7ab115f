"""Slack's adapter. Every worker sends over HTTP, and only the one that listens connects."""

import asyncio
from collections.abc import Sequence

from adapters.base import Adapter, Intake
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
from adapters.slack import (
    PLATFORM,
    content,
    files,
    formatting,
    history,
    home_tab,
    manifest_path,
    people,
)
from adapters.slack.access import AccessLookup
from adapters.slack.api import BotIdentity, WebApi
from adapters.slack.backfill import Backfill
from adapters.slack.errors import BAD_APP_TOKEN, BAD_BOT_TOKEN, NO_APP_TOKEN, translate_errors
from adapters.slack.events import EventReader
from adapters.slack.listener import Listener
from adapters.slack.payloads import RawMessage
from adapters.slack.replies import EDIT_INTERVAL, STREAM_INTERVAL, Replies
from common.i18n import join, tr

READ_THREAD_SECONDS = 10


class SignedIn:
    """An API whose token works, and the helpers that make requests through it."""

    def __init__(self, api: WebApi, bot: BotIdentity) -> None:
        self.api = api
        self.bot = bot
        self.access = AccessLookup(api, bot.team_id)
        self.reader = EventReader(api, bot, self.access)
        self.backfill = Backfill(api, bot, self.access)
        self.replies = Replies(api, bot)


class SlackAdapter(Adapter):
    """Connects the gateway to one Slack app in one workspace."""

    platform = PLATFORM.name

    def __init__(self, bot_token: str, app_token: str, api_url: str | None = None) -> None:
        self._bot_token = bot_token.strip()
        self._app_token = app_token.strip()
        self._api_url = api_url
        self._signed_in: SignedIn | None = None

    async def open(self) -> str:
        if not self._app_token:
            raise Misconfigured(NO_APP_TOKEN)
        if not _fits_in_a_header(self._bot_token):
            raise Misconfigured(BAD_BOT_TOKEN)
        if not _fits_in_a_header(self._app_token):
            raise Misconfigured(BAD_APP_TOKEN)
        if self._signed_in:  # replies may be under way, so the client stays
            self._signed_in.bot = await self._signed_in.api.identify()
        else:
            self._signed_in = await self._sign_in()
        return self._slack.bot.name

    async def check(self) -> str:
        """Try the app's token, without connecting, and say what a newer manifest would add."""
        await self._slack.api.fetch_socket_url(self._app_token)
        bot = self._slack.bot
        additions = []
        if bot.missing_optional_scopes:
            additions.append(tr("votes by reaction"))
        # The rest needs no scope, and came after those that are optional.
        if additions or await home_tab.is_turned_off(self._slack.api, bot):
            additions.append(tr("buttons, message shortcuts and the App Home tab"))
        if not additions:
            return ""
        return tr(
            "The app works, but is from an older manifest. Updating it would add {additions}. "
            "Paste {manifest} under App Manifest in the app's settings, and reinstall the app.",
            additions=join(", ", additions),
            manifest=manifest_path(),
        )

    async def close(self) -> None:
        signed_in = self._signed_in
        self._signed_in = None
        if signed_in:
            await signed_in.access.close()
            await signed_in.api.close()

    async def listen(self, intake: Intake) -> None:
        while True:
            await self.open()  # the socket has a token of its own, and outlives a revoked bot
            bookmarks = await intake.bookmarks()
            listener = Listener(
                self._slack.api,
                self._slack.bot,
                access=self._slack.access,
                intake=intake,
                bookmarks=bookmarks,
            )
            await listener.serve(self._app_token)

    def render(self, markdown: str) -> list[str]:
        return formatting.render(markdown)

    def mention(self, person: Sender) -> str:
        return f"<@{person.id}>"

    async def pace(self, chat: Chat) -> None:
        await self._slack.replies.pace(chat)

    def has_room(self, chat: Chat) -> bool:
        return self._slack.replies.has_room(chat)

    def time_to_send(self, chat: Chat, count: int) -> float:
        return self._slack.replies.time_to_send(chat, count)

    async def send(
        self, target: Target, index: int, part: str, *, preview: str = "", again: bool = False
    ) -> str:
        return await self._slack.replies.send(target, index, part, draft=preview, again=again)

    async def show(self, target: Target, progress: Progress, preview: str = "") -> str:
        return await self._slack.replies.show(target, progress, preview)

    async def clear(self, target: Target, preview: str) -> None:
        await self._slack.replies.clear(target, preview)

    async def show_home_tab(self, person: Sender, markdown: str) -> None:
        await home_tab.publish(self._slack.api, person, markdown)

    def preview_interval(self, chat: Chat) -> float:
        return STREAM_INTERVAL if chat.thread else EDIT_INTERVAL

    async def upload(self, target: Target, upload: Upload) -> None:
        await self._slack.replies.upload(target, upload)

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        api = self._slack.api
        host = api.origin if self._api_url else files.FILE_HOST
        return await files.download(api, attachment, limit=limit, host=host)

    async def direct_chat(self, person: Sender) -> Chat:
        return await self._slack.reader.open_direct_chat(person.id)

    async def find_person(self, user_id: str) -> Sender | None:
        user = await people.fetch_user(self._slack.api, user_id)
        if user is None or user.get("deleted"):
            return None
        workspace = user.get("team_id", self._slack.bot.team_id)
        return Sender(self.platform, user_id, workspace=workspace, is_bot=user.get("is_bot", False))

    async def moderates_space(self, person: Sender, space: str) -> bool:
        if space != self._slack.bot.team_id:
            return False
        user = await people.fetch_user(self._slack.api, person.id)
        return user is not None and user.get("team_id") == space and people.is_admin(user)

    async def is_public(self, chat: Chat) -> bool:
        return await self._slack.access.is_public(chat)

    async def channels(self, space: str) -> list[Channel]:
        """Return the bot's channels. Who is in them may be up to `people.REUSE_SECONDS` old."""
        if space != self._slack.bot.team_id:
            return []
        return await self._slack.access.channels()

    async def space_title(self, space: str) -> str:
        """Return the name that the workspace had when the bot signed in."""
        bot = self._slack.bot
        return bot.team_name if space == bot.team_id else ""

    async def membership(self, person: Sender, space: str) -> Membership:
        if space != self._slack.bot.team_id:
            return Membership()
        return await self._slack.access.membership(person.id)

    def message_link(self, chat: Chat, message_id: str) -> str:
        bot = self._signed_in.bot if self._signed_in else None
        if bot is None or chat.workspace != bot.team_id or not history.is_timestamp(message_id):
            return ""
        link = f"{bot.workspace_url}/archives/{chat.id}/p{message_id.replace('.', '')}"
        if chat.thread and chat.thread != message_id:
            link += f"?thread_ts={chat.thread}&cid={chat.id}"
        return link

    async def history(self, chat: Chat, position: str, menu: Sequence[MenuItem]) -> HistoryPage:
        return await self._slack.backfill.read(chat, position, menu)

    async def earlier(self, message: Message, limit: int) -> list[Quote]:
        """Return the thread's first message, and those just before this one."""
        if not message.chat.thread or message.opens_thread or limit <= 0:
            return []
        with translate_errors():
            async with asyncio.timeout(READ_THREAD_SECONDS):
                earlier = await self._fetch_earlier(message, limit)
                quotes = [await self._slack.reader.read_quote(raw) for raw in earlier]
        return [quote for quote in quotes if quote.text or quote.attachments]

    @property
    def _slack(self) -> SignedIn:
        if self._signed_in is None:
            raise TryAgain(tr("Slack is not signed in yet"))
        return self._signed_in

    async def _sign_in(self) -> SignedIn:
        api = WebApi(self._bot_token, self._api_url)
        try:
            bot = await api.identify()
        except BaseException:
            await api.close()
            raise
        return SignedIn(api, bot)

    async def _fetch_earlier(self, message: Message, limit: int) -> list[RawMessage]:
        chat = message.chat
        thread = await history.fetch_thread(
            self._slack.api, chat.id, chat.thread, latest=message.id
        )
        before = [raw for raw in thread if raw["ts"] < message.id]
        spoken = [raw for raw in before if content.is_part_of_thread(raw)]
        excess = max(0, len(spoken) - limit)
        return spoken[:1] + spoken[1 + excess :]


def _fits_in_a_header(token: str) -> bool:
    return token.isascii() and token.isprintable()
