"""Writes to Discord: typing, a preview that is edited in place, the final parts, and files."""

import asyncio
import contextlib
import hashlib
import io
import logging
import time
from collections.abc import AsyncIterator
from functools import partial

import discord

from adapters.discord import buttons, formatting, internals, rest, threads
from adapters.discord.slash import ReplyToken
from adapters.errors import Refused
from adapters.messages import Chat, Progress, Target, Upload
from adapters.pacing import Pacer, Rate
from adapters.recent import Recent
from common.i18n import tr

log = logging.getLogger(__name__)

OVERALL = Rate(45, 1)  # of 50, leaving some for reads
PER_CHANNEL = Rate(5, 5)  # not documented; the library also obeys each answer's headers
PREVIEW_INTERVAL = 1.7  # previews get three of a channel's five slots
TYPING_SECONDS = 8  # it shows for ten
REMEMBER_THREAD_SECONDS = 3600
REMEMBER_PREVIEW_SECONDS = 60
NONCE_LENGTH = 25  # the most that Discord takes


class Replies:
    """Sends one bot's replies. A preview's handle is its channel's id and its own."""

    def __init__(self, client: discord.Client) -> None:
        self._client = client
        self._pacer = Pacer(per_chat=lambda chat: [PER_CHANNEL], overall=OVERALL)
        self._all_paused_until = 0.0
        # For each thread that the bot tried to open, the channel that its replies really go to.
        self._destinations: Recent[str, str] = Recent(REMEMBER_THREAD_SECONDS)
        self._typing: Recent[str, bool] = Recent(TYPING_SECONDS)  # by conversation
        self._preview_texts: Recent[str, str] = Recent(REMEMBER_PREVIEW_SECONDS)  # by target key

    async def pace(self, chat: Chat) -> None:
        """Wait until the rate limits allow one more message to this chat."""
        await self._pacer.wait(_paced_as(chat))
        pause = self._all_paused_until - time.monotonic()
        if pause > 0:
            await asyncio.sleep(pause)

    def has_room(self, chat: Chat) -> bool:
        """Return whether a scheduled message would hold up no answer."""
        return self._pacer.has_room(_paced_as(chat))

    def time_to_send(self, chat: Chat, count: int) -> float:
        """Return the seconds until the last of `count` more messages could go."""
        return self._pacer.time_to_send(_paced_as(chat), count)

    async def send(self, target: Target, index: int, part: str, *, preview: str) -> str:
        """Deliver one part of a reply, in place of any preview, and return its message's id."""
        self._end_preview(target)
        async with self._writing_to(target.chat):
            if target.ephemeral:
                return await self._send_ephemeral(target, part, is_first=index == 0)
            if preview and await self._edit(target, preview, part):
                return _message_id_in(preview)
            may_answer_command = index == 0 and not preview
            if may_answer_command and (answer_id := await self._answer_slash_command(target, part)):
                return answer_id
            # A preview has the first part's nonce, so one whose handle was lost is found again.
            nonce = _make_nonce(target.key, index, preview)
            handle = await self._post_text(target, part, nonce=nonce, as_reply=index == 0)
            return _message_id_in(handle)

    async def show(self, target: Target, progress: Progress, preview: str) -> str:
        """Show an unfinished reply, and return the handle of any message that it leaves behind."""
        paced_chat = _paced_as(target.chat)
        self._pacer.expect(paced_chat, target.key)
        text = await asyncio.to_thread(formatting.preview, progress)
        if self._pacer.held(paced_chat) or self._all_paused_until > time.monotonic():
            return preview
        # `_writing_to` has noted the wait, and a later call shows what this one could not.
        with contextlib.suppress(rest.Throttled):
            async with self._writing_to(target.chat):
                if not (progress.text.strip() or progress.activity or preview):
                    await self._show_typing(target)
                elif self._preview_texts.get(target.key) != text:
                    if self._pacer.try_now(paced_chat):
                        preview = await self._write_preview(target, text, preview)
                    elif not preview:
                        await self._show_typing(target)
        return preview

    async def clear(self, target: Target, preview: str) -> None:
        """Delete a preview."""
        self._end_preview(target)
        channel_id, message_id = preview.split()
        channel = self._client.get_partial_messageable(int(channel_id))
        async with self._writing_to(target.chat):
            await channel.get_partial_message(int(message_id)).delete()

    async def upload(self, target: Target, upload: Upload) -> None:
        """Send a file."""
        digest = hashlib.sha256(upload.content).hexdigest()
        nonce = _make_nonce(target.key, upload.name, digest)
        async with self._writing_to(target.chat, timeout=rest.TRANSFER_SECONDS):
            if target.ephemeral:
                file = discord.File(io.BytesIO(upload.content), upload.name)
                await self._send_ephemeral(target, file, is_first=False)
            else:
                await self._post(target, upload, nonce=nonce, as_reply=False)

    @contextlib.asynccontextmanager
    async def _writing_to(
        self, chat: Chat, timeout: float = rest.REQUEST_SECONDS
    ) -> AsyncIterator[None]:
        """Translate errors, and hold back later writes if Discord asks for a pause."""
        try:
            async with rest.translate_errors(timeout):
                yield
        except rest.Throttled as error:
            self._pacer.hold(_paced_as(chat), error.seconds)
            if error.is_global:
                self._all_paused_until = time.monotonic() + error.seconds
            raise

    def _end_preview(self, target: Target) -> None:
        paced_chat = _paced_as(target.chat)
        self._pacer.stop_expecting(paced_chat, target.key)
        # A message ends the typing sign. While other turns run, their next one is soon enough.
        if not self._pacer.expects_answer(paced_chat):
            self._typing.discard(target.chat.conversation)

    async def _show_typing(self, target: Target) -> None:
        if _interaction_token(target) or target.chat.conversation in self._typing:
            return  # a slash command shows "thinking" by itself
        if not self._pacer.try_now(_typing_paced_as(target.chat)):
            return
        self._typing[target.chat.conversation] = True
        channel_id = await self._find_destination(target)
        await self._client.get_partial_messageable(int(channel_id)).typing()

    async def _write_preview(self, target: Target, text: str, preview: str) -> str:
        if preview:
            await self._edit(target, preview, text)
        elif not await self._answer_slash_command(target, text):
            first_part_nonce = _make_nonce(target.key, 0, "")
            preview = await self._post_text(target, text, nonce=first_part_nonce, as_reply=True)
        self._preview_texts[target.key] = text
        return preview

    async def _post_text(self, target: Target, text: str, *, nonce: str, as_reply: bool) -> str:
        """Post a message, and return its handle."""
        sent = await self._post(target, text, nonce=nonce, as_reply=as_reply)
        handle = _handle_of(sent)
        # The nonce may have brought back an earlier preview, even one that was deleted since.
        if sent.content.strip() == text.strip() or await self._edit(target, handle, text):
            return handle
        sent = await self._post(target, text, nonce=_make_nonce(nonce, handle), as_reply=as_reply)
        return _handle_of(sent)

    async def _post(
        self, target: Target, body: str | Upload, *, nonce: str, as_reply: bool
    ) -> discord.Message:
        """Post text or a file, in a plainer way or in the channel if the first way is refused."""
        chat = target.chat
        channel_id = await self._find_destination(target)
        under_question = target.opens_thread and channel_id == chat.thread
        points_at_question = as_reply and not (chat.direct or target.reply_token or under_question)
        reply_to = target.answers if points_at_question else None
        create = partial(self._create_message, target, body, nonce=nonce)
        try:
            return await create(channel_id=channel_id, reply_to=reply_to)
        except discord.HTTPException as error:
            if error.code == rest.NO_HISTORY_PERMISSION:
                return await create(channel_id=channel_id)
            thread_is_gone = error.code == rest.UNKNOWN_CHANNEL and channel_id != chat.id
            if thread_is_gone and not chat.private_thread:
                return await create(channel_id=chat.id)
            raise

    async def _create_message(
        self,
        target: Target,
        body: str | Upload,
        *,
        channel_id: str,
        nonce: str,
        reply_to: str | None = None,
    ) -> discord.Message:
        """Make the request for a new message. It has Discord fetch no link."""
        channel = self._client.get_partial_messageable(int(channel_id))
        file = None
        if isinstance(body, Upload):
            file = discord.File(io.BytesIO(body.content), body.name)
        reference = None
        if reply_to:
            reference = discord.MessageReference(
                message_id=int(reply_to), channel_id=channel.id, fail_if_not_exists=False
            )
        # The library takes None for these three, though its overloads leave that out.
        return await channel.send(
            content=body if isinstance(body, str) else None,
            file=file,  # type: ignore[arg-type]
            reference=reference,  # type: ignore[arg-type]
            view=buttons.view_of(target.buttons),  # type: ignore[arg-type]
            nonce=nonce,
            allowed_mentions=_allowed_mentions(target),
            suppress_embeds=True,
            silent=target.silent,
        )

    async def _edit(self, target: Target, handle: str, text: str) -> bool:
        """Change a message's text. Return False if it is deleted, say, or its thread archived."""
        channel_id, message_id = handle.split()
        try:
            await internals.edit_message(
                self._client,
                channel_id=channel_id,
                message_id=message_id,
                text=text,
                view=buttons.view_of(target.buttons),
            )
        except discord.HTTPException as error:
            if not rest.is_refusal(error):
                raise
            log.info("Message %s could not be edited (code %s)", message_id, error.code)
            return False
        return True

    async def _answer_slash_command(self, target: Target, text: str) -> str | None:
        """Replace a slash command's "thinking", and return its id unless it is gone or expired."""
        token = _interaction_token(target)
        if not token:
            return None
        try:
            return await internals.edit_interaction_response(
                self._client, token=token, text=text, view=buttons.view_of(target.buttons)
            )
        except discord.HTTPException as error:
            if not rest.is_refusal(error):
                raise
            log.info("A slash command can no longer be answered in place (code %s)", error.code)
            return None

    async def _send_ephemeral(
        self, target: Target, body: str | discord.File, *, is_first: bool
    ) -> str:
        """Answer a slash command that was acknowledged as ephemeral, and never in the channel."""
        token = _interaction_token(target)
        if not token:
            raise Refused(tr("It is too late to answer the command in its place"))
        view = buttons.view_of(target.buttons)
        if is_first and isinstance(body, str):
            return await internals.edit_interaction_response(
                self._client, token=token, text=body, view=view
            )
        return await internals.send_ephemeral_followup(
            self._client, token=token, body=body, view=view
        )

    async def _find_destination(self, target: Target) -> str:
        """Return the id of the channel or thread to write in, opening the thread if need be."""
        chat = target.chat
        destination = self._destinations.get(chat.thread)
        if destination is None and target.opens_thread and chat.thread:
            destination = await threads.open_thread(self._client, chat)
            self._destinations[chat.thread] = destination
        return destination or chat.thread or chat.id


def _allowed_mentions(target: Target) -> discord.AllowedMentions:
    """A message pings nobody, or else only its recipient, whoever else its text names."""
    allowed = discord.AllowedMentions.none()
    if target.pings and target.recipient:
        allowed.users = [discord.Object(int(target.recipient.id))]
    return allowed


def _handle_of(message: discord.Message) -> str:
    return f"{message.channel.id} {message.id}"


def _message_id_in(handle: str) -> str:
    _channel_id, message_id = handle.split()
    return message_id


def _make_nonce(*parts: object) -> str:
    """Return the key by which Discord drops a repeated message. It is the same after a crash."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:NONCE_LENGTH]


def _paced_as(chat: Chat) -> Chat:
    """Return the chat as the pacer must see it: Discord limits a thread apart from its channel."""
    return Chat(chat.platform, chat.thread or chat.id, direct=chat.direct)


def _typing_paced_as(chat: Chat) -> Chat:
    """Typing counts against the overall rate, but not against a channel's messages."""
    return Chat(chat.platform, f"typing:{chat.thread or chat.id}", direct=chat.direct)


def _interaction_token(target: Target) -> str | None:
    """Return the token of the slash command that the target answers, if there is one.

    A reply that goes to another chat gets none, since a personal answer must stay personal.
    """
    token = ReplyToken.parse(target.reply_token)
    is_same_chat = token.channel_id == (target.chat.thread or target.chat.id)
    return token.interaction_token if is_same_chat else None
