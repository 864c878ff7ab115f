"""Writes to Telegram: typing, previews, the final parts of a reply, and files."""

import asyncio
import contextlib
import html
import logging
import time
import zlib
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TypedDict, TypeVar

from telegram import InputFile, LinkPreviewOptions, ReplyParameters
from telegram.constants import ChatAction, FileSizeLimit, ParseMode
from telegram.error import BadRequest, ChatMigrated, RetryAfter

from adapters.downloads import check_size
from adapters.markdown.spans import utf16_length
from adapters.messages import Chat, Progress, Target, Upload
from adapters.pacing import Pacer
from adapters.recent import Recent
from adapters.telegram import buttons, ephemeral, formatting
from adapters.telegram.api import BotApi, mentions_any, to_seconds

log = logging.getLogger(__name__)

Result = TypeVar("Result")

TYPING_SECONDS = 4  # Telegram shows it for 5
DRAFT_SECONDS = 20  # and a draft for 30
MAX_PREVIEWS = 2000  # that are remembered, since some turns end without a `send`
# Telegram would fetch any link that the model was talked into writing, secrets and all.
NO_LINK_PREVIEW = LinkPreviewOptions(is_disabled=True)

# Phrases by which Telegram's refusals are told apart, since they have no codes.
_UNCHANGED = ("message is not modified",)
_NOT_EDITABLE = ("to edit not found", "can't be edited", "message_id_invalid")
_BAD_MARKUP = ("entities", "entity", "url")


@dataclass(slots=True)
class _PreviewState:
    """What a chat is being shown of an unfinished reply."""

    text: str = ""
    draft_expires_at: float = 0
    typing_only: bool = False  # Telegram has refused to show its text


class _Destination(TypedDict):
    """The arguments that say where a request goes."""

    chat_id: int
    message_thread_id: int | None


class Replies:
    """Sends one bot's replies. Typing and drafts are not messages, so they have their own pacer."""

    def __init__(self, api: BotApi, *, message_pacer: Pacer, signal_pacer: Pacer) -> None:
        self._api = api
        self._message_pacer = message_pacer
        self._signal_pacer = signal_pacer
        self._previews: dict[str, _PreviewState] = {}  # by target key, least recently used first
        self._typing: Recent[str, bool] = Recent(TYPING_SECONDS)  # by conversation

    async def pace(self, chat: Chat) -> None:
        """Wait until the rate limits allow one more message to this chat."""
        await self._message_pacer.wait(chat)

    def has_room(self, chat: Chat) -> bool:
        """Return whether a scheduled message would hold up no answer."""
        return self._message_pacer.has_room(chat)

    def time_to_send(self, chat: Chat, count: int) -> float:
        """Return the seconds until the last of `count` more messages could go."""
        return self._message_pacer.time_to_send(chat, count)

    async def send(self, target: Target, index: int, part: str, *, preview: str) -> str | None:
        """Deliver one part of a reply, in place of any preview. Return its id in that chat."""
        self._end_preview(target)
        if index > 0:  # only the first part points at the question
            target = replace(target, answers="")
        with self._writing_to(target.chat):
            try:
                return await self._edit_or_send(target, part, message_id=preview)
            except ChatMigrated as migration:
                await self._send_text(_follow_migration(target, migration), part)
                return None  # in the old group, that id would name another message

    async def show(self, target: Target, progress: Progress, preview: str) -> str:
        """Show an unfinished reply, and return the id of any message that this leaves behind."""
        self._message_pacer.expect(target.chat, target.key)
        if self._message_pacer.held(target.chat):
            return preview
        state = self._preview_state(target.key)
        with self._api.translate_errors():
            try:
                return await self._update_preview(target, progress, preview=preview, state=state)
            except RetryAfter as error:
                self._message_pacer.hold(target.chat, to_seconds(error.retry_after))
            except BadRequest as error:
                if state.typing_only:
                    raise
                state.typing_only = True
                log.warning("A reply will not stream. %s", self._api.translate(error))
        return preview

    async def clear(self, target: Target, preview: str) -> None:
        """Delete a preview."""
        self._end_preview(target)
        with self._writing_to(target.chat):
            await self._api.delete_message(target.chat.id, int(preview))

    async def upload(self, target: Target, upload: Upload) -> None:
        """Send a file, as a photo if it is one."""
        check_size(len(upload.content), FileSizeLimit.FILESIZE_UPLOAD)
        with self._writing_to(target.chat):
            try:
                await self._send_file(target, upload)
            except ChatMigrated as migration:
                await self._send_file(_follow_migration(target, migration), upload)

    @contextlib.contextmanager
    def _writing_to(self, chat: Chat) -> Iterator[None]:
        """Translate errors, and hold back the chat's messages if Telegram asks for a pause."""
        with self._api.translate_errors():
            try:
                yield
            except RetryAfter as error:
                self._message_pacer.hold(chat, to_seconds(error.retry_after))
                raise

    async def _edit_or_send(self, target: Target, part: str, *, message_id: str) -> str:
        """Put a part into the given message, or else a new one. Return the id of the one used."""
        if message_id and await self._edit(target, part, message_id=message_id):
            return message_id
        return await self._send_text(target, part)

    async def _edit(self, target: Target, part: str, *, message_id: str) -> bool:
        """Change a message's text. Return False if it is gone or can no longer be changed."""
        edit = partial(
            self._api.edit_message_text,
            chat_id=target.chat.id,
            message_id=int(message_id),
            reply_markup=buttons.keyboard(target.buttons),
            link_preview_options=NO_LINK_PREVIEW,
        )
        try:
            await _request_with_html(edit, part)
        except BadRequest as error:
            if mentions_any(error, _UNCHANGED):
                return True
            if mentions_any(error, _NOT_EDITABLE):
                return False
            raise
        return True

    async def _send_text(self, target: Target, part: str) -> str:
        send = partial(
            self._api.send_message,
            link_preview_options=NO_LINK_PREVIEW,
            reply_parameters=_reply_parameters(target),
            api_kwargs=ephemeral.send_fields(target),
            reply_markup=buttons.keyboard(target.buttons),
            disable_notification=target.silent or None,
            **_destination(target.chat),
        )
        sent = await _request_with_html(send, part)
        self._message_pacer.arrived(target.chat)
        return str(sent.id)

    async def _send_file(self, target: Target, upload: Upload) -> None:
        name = " ".join(upload.name.split()) or "file"
        file = InputFile(upload.content, filename=name)
        destination = _destination(target.chat)
        question = _reply_parameters(target)
        is_picture = upload.media_type in ("image/png", "image/jpeg") and not target.ephemeral
        if is_picture and len(upload.content) <= FileSizeLimit.PHOTOSIZE_UPLOAD:
            try:
                await self._api.send_photo(photo=file, reply_parameters=question, **destination)
                return
            except BadRequest as error:  # such as for one that is too long and thin
                log.info("Sending a picture as a file. %s", self._api.translate(error))
        await self._api.send_document(
            document=file,
            reply_parameters=question,
            api_kwargs=ephemeral.send_fields(target),
            **destination,
        )

    def _end_preview(self, target: Target) -> None:
        chat = target.chat
        self._previews.pop(target.key, None)
        self._message_pacer.stop_expecting(chat, target.key)
        # A message ends the typing sign. While other turns run, their next one is soon enough.
        if not self._message_pacer.expects_answer(chat):
            self._typing.discard(chat.conversation)

    def _preview_state(self, key: str) -> _PreviewState:
        state = self._previews.pop(key, _PreviewState())
        self._previews[key] = state
        if len(self._previews) > MAX_PREVIEWS:
            del self._previews[next(iter(self._previews))]
        return state

    async def _update_preview(
        self, target: Target, progress: Progress, *, preview: str, state: _PreviewState
    ) -> str:
        """Show a draft in a direct chat, an edited message in a group, or else typing."""
        chat = target.chat
        text = ""
        if (progress.text or progress.activity) and not state.typing_only:
            text = await asyncio.to_thread(_preview_text, progress, chat)
        if text and chat.direct:
            await self._show_draft(target, text, state)
        elif text and text != state.text and self._message_pacer.try_now(chat):
            preview = await self._edit_or_send(target, text, message_id=preview)
            state.text = text
        else:
            await self._show_typing(chat)
        return preview

    async def _show_draft(self, target: Target, text: str, state: _PreviewState) -> None:
        now = time.monotonic()
        is_current = text == state.text and now < state.draft_expires_at
        if is_current or not self._signal_pacer.try_now(target.chat):
            return
        send_draft = partial(
            self._api.send_message_draft,
            draft_id=_draft_id(target),
            api_kwargs={"can_stop": True},  # on Android, nothing can be typed during a draft
            **_destination(target.chat),
        )
        await _request_with_html(send_draft, text)
        state.text = text
        state.draft_expires_at = now + DRAFT_SECONDS

    async def _show_typing(self, chat: Chat) -> None:
        if chat.conversation not in self._typing and self._signal_pacer.try_now(chat):
            self._typing[chat.conversation] = True
            await self._api.send_chat_action(action=ChatAction.TYPING, **_destination(chat))


def _destination(chat: Chat) -> _Destination:
    topic = int(chat.thread) if chat.thread else None
    return _Destination(chat_id=int(chat.id), message_thread_id=topic)


def _reply_parameters(target: Target) -> ReplyParameters | None:
    """Point a reply in a group at its question. It is sent even if that has been deleted."""
    if target.chat.direct or not target.answers.isdigit():
        return None
    return ReplyParameters(int(target.answers), allow_sending_without_reply=True)


def _draft_id(target: Target) -> int:
    """Return a positive 31-bit number that is the same after a crash."""
    return zlib.crc32(target.key.encode()) // 2 or 1


def _follow_migration(target: Target, migration: ChatMigrated) -> Target:
    """Return the target in the supergroup that its group has become."""
    log.warning(
        "Telegram group %s is now the supergroup %s. Use the new id in config.yaml.",
        target.chat.id,
        migration.new_chat_id,
    )
    supergroup = replace(target.chat, id=str(migration.new_chat_id))
    return replace(target, chat=supergroup, answers="")


async def _request_with_html(request: Callable[..., Awaitable[Result]], part: str) -> Result:
    """Make a request with HTML and, if Telegram objects to the markup, again with plain text."""
    try:
        return await request(text=part, parse_mode=ParseMode.HTML)
    except BadRequest as error:
        if not mentions_any(error, _BAD_MARKUP):
            raise
    log.warning("Telegram rejected a message's formatting, so it goes out as plain text.")
    return await request(text=formatting.plain(part))


def _preview_text(progress: Progress, chat: Chat) -> str:
    """Return the HTML of a preview, with the bot's activity under it if that fits."""
    text = ""
    if progress.text.strip():
        parts = formatting.render(progress.text)
        # A draft follows the end of a long reply, but a group's preview becomes its first part.
        text = parts[-1] if chat.direct else parts[0]
    if progress.activity:
        with_activity = f"{text}\n\n<i>{html.escape(progress.activity)}…</i>".lstrip()
        if utf16_length(formatting.plain(with_activity)) <= formatting.MAX_LENGTH:
            return with_activity
    return text
