"""Telegram's adapter, and the rate limits that it keeps to."""

from telegram.constants import FileSizeLimit, FloodLimit

from adapters.base import Adapter, Intake
from adapters.downloads import check_size
from adapters.errors import Refused
from adapters.messages import Attachment, Chat, Message, Progress, Sender, Target, Upload
from adapters.pacing import Pacer, Rate
from adapters.readers import Channel, Membership
from adapters.telegram import PLATFORM, SUPERGROUP_ID_BASE, formatting, groups
from adapters.telegram.api import API_URL, BotApi
from adapters.telegram.polling import Poller
from adapters.telegram.replies import Replies
from adapters.telegram.transport import Transport
from common.i18n import tr

ALL_CHATS = Rate(FloodLimit.MESSAGES_PER_SECOND, 1)
ONE_CHAT = Rate(5, 5)  # one a second, in the short bursts that Telegram allows
ONE_GROUP = Rate(FloodLimit.MESSAGES_PER_MINUTE_PER_GROUP, 60)
# Drafts and typing: 20 in 5 s and 40 in 30 s for each chat, with a second to spare. The counts are
# doubled, since they all go through `Pacer.try_now`, which fills only half of a rate.
SIGNALS = (Rate(2 * 20, 6), Rate(2 * 40, 31))
DIRECT_PREVIEW_INTERVAL = 1
GROUP_PREVIEW_INTERVAL = 2


class TelegramAdapter(Adapter):
    """Connects the gateway to one Telegram bot."""

    platform = PLATFORM.name

    def __init__(self, token: str, api_url: str | None = None) -> None:
        url = (api_url or API_URL).rstrip("/")
        self._transport = Transport()
        self._api = BotApi(token, url, self._transport)
        self._poller = Poller(self._api)
        self._replies = Replies(
            self._api,
            message_pacer=Pacer(per_chat=_message_rates, overall=ALL_CHATS),
            signal_pacer=Pacer(per_chat=lambda chat: SIGNALS, overall=ALL_CHATS),
        )

    async def open(self) -> str:
        with self._api.translate_errors():
            bot = await self._api.get_me()
        return bot.name

    async def close(self) -> None:
        await self._transport.shutdown()

    async def listen(self, intake: Intake) -> None:
        with self._api.translate_errors():
            await self._poller.run(intake)

    def render(self, markdown: str) -> list[str]:
        return formatting.render(markdown)

    def mention(self, person: Sender) -> str:
        if not person.id.isdigit():  # an anonymous admin or a channel
            return ""
        return f'<a href="tg://user?id={person.id}">🔔</a>'  # this needs no username

    async def pace(self, chat: Chat) -> None:
        await self._replies.pace(chat)

    def has_room(self, chat: Chat) -> bool:
        return self._replies.has_room(chat)

    def time_to_send(self, chat: Chat, count: int) -> float:
        return self._replies.time_to_send(chat, count)

    async def send(
        self, target: Target, index: int, part: str, *, preview: str = "", again: bool = False
    ) -> str | None:
        # `again` is of no use: Telegram has no idempotency key, and a bot cannot read a chat.
        return await self._replies.send(target, index, part, preview=preview)

    async def show(self, target: Target, progress: Progress, preview: str = "") -> str:
        return await self._replies.show(target, progress, preview)

    async def clear(self, target: Target, preview: str) -> None:
        await self._replies.clear(target, preview)

    def preview_interval(self, chat: Chat) -> float:
        return DIRECT_PREVIEW_INTERVAL if chat.direct else GROUP_PREVIEW_INTERVAL

    async def upload(self, target: Target, upload: Upload) -> None:
        await self._replies.upload(target, upload)

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        limit = min(limit, FileSizeLimit.FILESIZE_DOWNLOAD)
        check_size(attachment.size, limit)
        with self._api.translate_errors():
            file = await self._api.get_file(attachment.reference)
            check_size(file.file_size or 0, limit)
            if not file.file_path or not file.file_path.startswith(self._api.base_file_url):
                raise Refused(tr("Telegram gave no address for the file."))
            return await self._transport.download(file.file_path, limit)

    async def direct_chat(self, person: Sender) -> Chat:
        if not person.id.isdigit():  # the id is a group's or a channel's, which many people read
            raise Refused(tr("Telegram has no direct chat with an anonymous admin or a channel."))
        return Chat(self.platform, person.id, direct=True)

    async def moderates(self, message: Message) -> bool:
        return await groups.sender_moderates(self._api, message)

    async def moderates_space(self, person: Sender, space: str) -> bool:
        with self._api.translate_errors():
            return await groups.is_admin(self._api, person, space)

    async def channels(self, space: str) -> list[Channel]:
        with self._api.translate_errors():
            return await groups.fetch_channels(self._api, space)

    async def membership(self, person: Sender, space: str) -> Membership:
        with self._api.translate_errors():
            return await groups.fetch_membership(self._api, person, space)

    def id_series(self, chat: Chat) -> str:
        # Only a supergroup numbers its messages itself. Elsewhere each account has its own ids.
        return "" if int(chat.id) < SUPERGROUP_ID_BASE else self._api.own_id

    def message_link(self, chat: Chat, message_id: str) -> str:
        return groups.message_link(chat, message_id)


def _message_rates(chat: Chat) -> list[Rate]:
    return [ONE_CHAT] if chat.direct else [ONE_CHAT, ONE_GROUP]
