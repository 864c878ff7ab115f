"""Telegram: replies, previews and files, within its rate limits."""

import asyncio
import contextlib
import html
import logging
import time
import zlib
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from telegram import InputFile, LinkPreviewOptions, ReplyParameters
from telegram.constants import ChatAction, FileSizeLimit, FloodLimit, ParseMode
from telegram.error import BadRequest, ChatMigrated, RetryAfter, TelegramError

from adapters.base import Adapter, Intake
from adapters.downloads import check_size
from adapters.errors import Refused
from adapters.markdown.spans import utf16_length
from adapters.messages import Attachment, Chat, Message, Progress, Sender, Target, Upload
from adapters.pacing import Pacer, Rate
from adapters.telegram import formatting
from adapters.telegram.api import API_URL, Api, Transport, seconds
from adapters.telegram.events import PLATFORM
from adapters.telegram.polling import Poller

log = logging.getLogger(__name__)
T = TypeVar("T")

ALL_CHATS = Rate(FloodLimit.MESSAGES_PER_SECOND, 1)
ONE_CHAT = Rate(5, 5)  # one a second, in the short bursts that Telegram allows
ONE_GROUP = Rate(FloodLimit.MESSAGES_PER_MINUTE_PER_GROUP, 60)
TYPING_SECONDS = 4  # Telegram shows it for 5
DRAFT_SECONDS = 20  # and a draft for 30
WATCHED_REPLIES = 2000
# Telegram would fetch any link that the model was talked into writing, secrets and all.
NO_LINK_PREVIEW = LinkPreviewOptions(is_disabled=True)


@dataclass(slots=True)
class _Shown:
    """What the chat sees of a reply in the making."""

    part: str = ""
    part_until: float = 0
    typing_until: float = 0
    typing_only: bool = False


class TelegramAdapter(Adapter):
    platform = PLATFORM

    def __init__(self, token: str, api_url: str | None = None) -> None:
        url = (api_url or API_URL).rstrip("/")
        self._transport = Transport(url)
        self._api = Api(token, url, self._transport)
        self._poller = Poller(self._api)
        self._messages = Pacer(
            lambda chat: [ONE_CHAT] if chat.direct else [ONE_CHAT, ONE_GROUP], ALL_CHATS
        )
        self._signals = Pacer(lambda chat: [], ALL_CHATS)  # typing and drafts are not messages
        self._shown: dict[str, _Shown] = {}

    async def open(self) -> str:
        with self._errors():
            return (await self._api.get_me()).name

    async def close(self) -> None:
        await self._transport.shutdown()

    async def listen(self, intake: Intake) -> None:
        with self._errors():
            await self._poller.run(intake)

    def render(self, markdown: str) -> list[str]:
        return formatting.render(markdown)

    async def pace(self, chat: Chat) -> None:
        await self._messages.wait(chat)

    async def send(
        self, target: Target, index: int, part: str, *, preview: str = "", again: bool = False
    ) -> None:
        # `again` is of no use: Telegram has no idempotency key, and a bot cannot read a chat.
        self._shown.pop(target.key, None)
        target = target if index == 0 else replace(target, answers="")
        with self._errors(target.chat):
            try:
                await self._write(target, part, preview)
            except ChatMigrated as move:
                await self._write(_moved(target, move), part, "")

    async def show(self, target: Target, progress: Progress, preview: str = "") -> str:
        if self._messages.held(target.chat):
            return preview
        shown = self._shown[target.key] = self._shown.pop(target.key, _Shown())
        if len(self._shown) > WATCHED_REPLIES:  # some turns end without a `send`
            del self._shown[next(iter(self._shown))]
        with self._errors(target.chat):
            try:
                return await self._update(target, progress, preview, shown)
            except RetryAfter as pause:
                self._messages.hold(target.chat, seconds(pause.retry_after))
            except BadRequest as failure:
                if shown.typing_only:
                    raise
                shown.typing_only = True
                log.warning("A reply will not stream. %s", self._api.explain(failure))
        return preview

    def preview_interval(self, chat: Chat) -> float:
        return 1 if chat.direct else 2

    async def upload(self, target: Target, upload: Upload) -> None:
        check_size(len(upload.content), FileSizeLimit.FILESIZE_UPLOAD)
        with self._errors(target.chat):
            try:
                await self._attach(target, upload)
            except ChatMigrated as move:
                await self._attach(_moved(target, move), upload)

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        limit = min(limit, FileSizeLimit.FILESIZE_DOWNLOAD)
        check_size(attachment.size, limit)
        with self._errors():
            file = await self._api.get_file(attachment.reference)
            check_size(file.file_size or 0, limit)
            if not file.file_path or not file.file_path.startswith(self._api.base_file_url):
                raise Refused("Telegram gave no address for the file.")
            return await self._transport.fetch(file.file_path, limit)

    async def direct_chat(self, person: Sender) -> Chat:
        if not person.id.isdigit():  # the id is a group's or a channel's, which many people read
            raise Refused("Telegram has no direct chat with an anonymous admin or a channel.")
        return Chat(PLATFORM, person.id, direct=True)

    async def moderates(self, message: Message) -> bool:
        return await self._poller.moderates(message)

    async def _write(self, target: Target, part: str, message: str) -> str:
        """Put a part into `message`, or else into a new one. Returns the id of the one used."""
        if message:
            edit = partial(
                self._api.edit_message_text,
                chat_id=target.chat.id,
                message_id=int(message),
                link_preview_options=NO_LINK_PREVIEW,
            )
            try:
                await _formatted(edit, part)
                return message
            except BadRequest as failure:
                if _says(failure, "message is not modified"):
                    return message
                if not _says(failure, "to edit not found", "can't be edited", "message_id_invalid"):
                    raise
        send = partial(self._api.send_message, link_preview_options=NO_LINK_PREVIEW, **_to(target))
        sent = await _formatted(send, part)
        self._messages.arrived(target.chat)
        return str(sent.id)

    async def _attach(self, target: Target, upload: Upload) -> None:
        file = InputFile(upload.content, filename=" ".join(upload.name.split()) or "file")
        picture = upload.media_type in ("image/png", "image/jpeg")
        if picture and len(upload.content) <= FileSizeLimit.PHOTOSIZE_UPLOAD:
            try:
                await self._api.send_photo(photo=file, **_to(target))
                return
            except BadRequest as failure:  # such as one too long and thin
                log.info("Sending a picture as a file. %s", self._api.explain(failure))
        await self._api.send_document(document=file, **_to(target))

    async def _update(self, target: Target, progress: Progress, preview: str, shown: _Shown) -> str:
        chat, now = target.chat, time.monotonic()
        part = "" if shown.typing_only else await asyncio.to_thread(_preview_part, progress, chat)
        if part and chat.direct:
            if (part != shown.part or now >= shown.part_until) and self._signals.try_now(chat):
                draft_id = zlib.crc32(target.key.encode()) // 2 or 1  # the same after a crash
                draft = partial(self._api.send_message_draft, draft_id=draft_id, **_where(chat))
                await _formatted(draft, part)
                shown.part, shown.part_until = part, now + DRAFT_SECONDS
        elif part and part != shown.part and self._messages.try_now(chat):
            preview = await self._write(target, part, preview)
            shown.part = part
        elif now >= shown.typing_until and self._signals.try_now(chat):
            shown.typing_until = now + TYPING_SECONDS
            await self._api.send_chat_action(action=ChatAction.TYPING, **_where(chat))
        return preview

    @contextlib.contextmanager
    def _errors(self, chat: Chat | None = None) -> Iterator[None]:
        try:
            yield
        except TelegramError as failure:
            if chat and isinstance(failure, RetryAfter):
                self._messages.hold(chat, seconds(failure.retry_after))
            raise self._api.explain(failure) from None


def _where(chat: Chat) -> dict[str, Any]:
    return {"chat_id": int(chat.id), "message_thread_id": int(chat.thread) if chat.thread else None}


def _to(target: Target) -> dict[str, Any]:
    """In a group a reply points at its question, unless that has been deleted."""
    if target.chat.direct or not target.answers.isdigit():
        return _where(target.chat)
    question = ReplyParameters(int(target.answers), allow_sending_without_reply=True)
    return _where(target.chat) | {"reply_parameters": question}


def _moved(target: Target, move: ChatMigrated) -> Target:
    log.warning(
        "Telegram group %s is now the supergroup %s. Use the new id in config.yaml.",
        target.chat.id,
        move.new_chat_id,
    )
    return replace(target, chat=replace(target.chat, id=str(move.new_chat_id)), answers="")


def _says(failure: BadRequest, *phrases: str) -> bool:
    return any(phrase in failure.message.lower() for phrase in phrases)


async def _formatted(request: Callable[..., Awaitable[T]], part: str) -> T:
    """Make a request with HTML and, if Telegram objects to the markup, with the bare words."""
    try:
        return await request(text=part, parse_mode=ParseMode.HTML)
    except BadRequest as failure:
        if not _says(failure, "entities", "entity", "url"):
            raise
    log.warning("Telegram rejected a message's formatting, so it goes out as plain text.")
    return await request(text=formatting.plain(part))


def _preview_part(progress: Progress, chat: Chat) -> str:
    """A draft follows the end of a long reply; a group's preview will become its first part."""
    parts = formatting.render(progress.text) if progress.text.strip() else []
    part = parts[-1 if chat.direct else 0] if parts else ""
    if progress.activity:
        longer = f"{part}\n\n<i>{html.escape(progress.activity)}…</i>".lstrip()
        if utf16_length(formatting.plain(longer)) <= formatting.MAX_LENGTH:
            return longer
    return part
