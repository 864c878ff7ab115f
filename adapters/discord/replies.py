"""Writes to Discord: typing, a preview edited in place, the final parts, and files."""

import asyncio
import contextlib
import hashlib
import io
import logging
import time
from collections.abc import AsyncIterator
from typing import Any

import discord
from discord.http import MultipartParameters, Route, handle_message_parameters

from adapters.discord import content, rest
from adapters.discord.formatting import render
from adapters.markdown.spans import utf16_length
from adapters.messages import Chat, Progress, Target, Upload
from adapters.pacing import Pacer, Rate
from adapters.recent import Recent

log = logging.getLogger(__name__)

OVERALL = Rate(45, 1)  # of 50, leaving some for reads
PER_CHANNEL = Rate(5, 5)  # not documented; the library also obeys each answer's headers
PREVIEW_INTERVAL = 1.7  # previews get three of a channel's five slots
PREVIEW_CHARACTERS = 1800
TYPING_SECONDS = 8  # it shows for ten
THREAD_NAME_CHARACTERS = 50


class Replies:
    def __init__(self, client: discord.Client) -> None:
        self._client = client
        self._pacer = Pacer(lambda chat: [PER_CHANNEL], OVERALL)
        self._paused_until = 0.0
        self._opened: Recent[str, str] = Recent(3600)  # thread -> where its replies really go
        self._typing: Recent[str, bool] = Recent(TYPING_SECONDS)
        self._shown: Recent[str, str] = Recent(60)

    async def pace(self, chat: Chat) -> None:
        await self._pacer.wait(_lane(chat))
        if (pause := self._paused_until - time.monotonic()) > 0:
            await asyncio.sleep(pause)

    async def send(self, target: Target, index: int, part: str, preview: str) -> None:
        async with self._writing(target.chat):
            if preview and await self._edit(preview, part):
                return
            if index == 0 and not preview and await self._answer_command(target, part):
                return
            # A preview has the first part's nonce, so one whose handle was lost is found again.
            nonce = _nonce(target.key, index, preview)
            await self._post_text(target, part, nonce, first=index == 0)

    async def show(self, target: Target, progress: Progress, preview: str) -> str:
        lane, text = _lane(target.chat), await asyncio.to_thread(_preview_text, progress)
        if self._pacer.held(lane) or self._paused_until > time.monotonic():
            return preview
        # `_writing` has noted the wait, and a later call shows what this one could not.
        with contextlib.suppress(rest.Throttled):
            async with self._writing(target.chat):
                if not (progress.text.strip() or progress.activity or preview):
                    await self._show_typing(target)
                elif self._shown.get(target.key) != text and self._pacer.try_now(lane):
                    if preview:
                        await self._edit(preview, text)
                    elif not await self._answer_command(target, text):
                        nonce = _nonce(target.key, 0, "")
                        preview = await self._post_text(target, text, nonce, first=True)
                    self._shown[target.key] = text
        return preview

    async def upload(self, target: Target, upload: Upload) -> None:
        nonce = _nonce(target.key, upload.name, hashlib.sha256(upload.content).hexdigest())
        async with self._writing(target.chat, seconds=120):
            await self._post(target, None, nonce, upload=upload)

    @contextlib.asynccontextmanager
    async def _writing(self, chat: Chat, seconds: float = 30) -> AsyncIterator[None]:
        try:
            async with rest.translated(seconds):
                yield
        except rest.Throttled as error:
            self._pacer.hold(_lane(chat), error.seconds)
            if error.everywhere:
                self._paused_until = time.monotonic() + error.seconds
            raise

    async def _show_typing(self, target: Target) -> None:
        if not _interaction(target) and target.key not in self._typing:
            self._typing[target.key] = True
            await self._client.http.send_typing(await self._destination(target))

    async def _post_text(self, target: Target, text: str, nonce: str, *, first: bool) -> str:
        sent = await self._post(target, text, nonce, as_reply=first)
        handle = f"{sent['channel_id']} {sent['id']}"
        # The nonce may have brought back an earlier preview, even one that was deleted since.
        if sent["content"].strip() == text.strip() or await self._edit(handle, text):
            return handle
        sent = await self._post(target, text, _nonce(nonce, handle), as_reply=first)
        return f"{sent['channel_id']} {sent['id']}"

    async def _post(
        self,
        target: Target,
        text: str | None,
        nonce: str,
        *,
        as_reply: bool = False,
        upload: Upload | None = None,
    ) -> Any:
        async def post(channel_id: str, answers: str = "") -> Any:
            fields: dict[str, Any] = {"nonce": nonce}
            if answers:
                fields["message_reference"] = {"message_id": answers, "fail_if_not_exists": False}
            if upload:
                fields["file"] = discord.File(io.BytesIO(upload.content), upload.name)
            with _body(text, **fields) as body:
                return await self._client.http.send_message(channel_id, params=body)

        chat, destination = target.chat, await self._destination(target)
        under_question = target.opens_thread and destination == chat.thread
        as_reply = as_reply and not (chat.direct or target.reply_token or under_question)
        try:
            return await post(destination, target.answers if as_reply else "")
        except discord.HTTPException as error:
            if error.code == rest.NO_HISTORY_PERMISSION:
                return await post(destination)
            thread_gone = error.code == rest.UNKNOWN_CHANNEL and destination != chat.id
            if thread_gone and not chat.private_thread:
                return await post(chat.id)
            raise

    async def _edit(self, handle: str, text: str) -> bool:
        """False if the message can no longer be changed: deleted, say, or its thread archived."""
        channel_id, message_id = handle.split()
        try:
            await self._client.http.edit_message(channel_id, message_id, params=_body(text))
        except discord.HTTPException as error:
            if not rest.is_refusal(error):
                raise
            log.info("Message %s could not be edited (code %s)", message_id, error.code)
            return False
        return True

    async def _answer_command(self, target: Target, text: str) -> bool:
        """Replace a slash command's "thinking". False if there is none, or it has expired."""
        if not (token := _interaction(target)):
            return False
        route = Route(
            "PATCH",
            "/webhooks/{webhook_id}/{webhook_token}/messages/@original",
            webhook_id=self._client.application_id,
            webhook_token=token,
        )
        try:
            await self._client.http.request(route, json=_body(text).payload)
        except discord.HTTPException as error:
            if not rest.is_refusal(error):
                raise
            log.info("A slash command can no longer be answered in place (code %s)", error.code)
            return False
        return True

    async def _destination(self, target: Target) -> str:
        chat = target.chat
        destination = self._opened.get(chat.thread)
        if destination is None and target.opens_thread and chat.thread:
            destination = self._opened[chat.thread] = await self._open_thread(chat)
        return destination or chat.thread or chat.id

    async def _open_thread(self, chat: Chat) -> str:
        """A thread has the id of the message that it starts from, so there can be only one."""
        assert self._client.user is not None
        channel = self._client.get_partial_messageable(int(chat.id))
        try:
            question = await channel.fetch_message(int(chat.thread))
            if not question.flags.has_thread:
                words = content.readable(
                    question, [self._client.user.id, *question.raw_role_mentions]
                )
                name = " ".join(words.split())[:THREAD_NAME_CHARACTERS]
                await self._client.http.start_thread_with_message(
                    chat.id,
                    chat.thread,
                    name=name or question.author.display_name,
                    auto_archive_duration=1440,
                )
        except discord.HTTPException as error:
            if not rest.is_refusal(error):
                raise
            if error.code != rest.THREAD_EXISTS:
                log.warning(
                    "No thread in channel %s (code %s): answering there", chat.id, error.code
                )
                return chat.id
        return chat.thread


def _body(text: str | None, **fields: Any) -> MultipartParameters:
    """Every send and edit is built here. It pings nobody, and has Discord fetch no link."""
    return handle_message_parameters(
        text,
        allowed_mentions=discord.AllowedMentions.none(),
        flags=discord.MessageFlags(suppress_embeds=True),
        **fields,
    )


def _nonce(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:25]


def _lane(chat: Chat) -> Chat:
    """Discord limits each thread apart from its channel."""
    return Chat(chat.platform, chat.thread or chat.id, chat.direct)


def _interaction(target: Target) -> str:
    """The token, unless the reply is for another chat: a personal answer must stay personal."""
    channel_id, _, token = target.reply_token.partition(" ")
    return token if channel_id == (target.chat.thread or target.chat.id) else ""


def _preview_text(progress: Progress) -> str:
    status = f"-# {' '.join(progress.activity.split())[:80] or 'Writing'}…"
    length = PREVIEW_CHARACTERS
    while text := progress.text[:length].rstrip():
        if utf16_length(part := render(text)[0]) <= PREVIEW_CHARACTERS:
            return f"{part}\n{status}"
        length = length * 3 // 4
    return status
