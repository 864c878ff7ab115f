"""Turns chat messages into what a turn takes: words, files, and transcripts of voice notes."""

import asyncio
from collections.abc import Sequence

from adapters.errors import PlatformError, Refused
from adapters.messages import Attachment
from agent_core.attachments import reading
from agent_core.attachments.reading import UnsupportedFile
from agent_core.memory.history import UserInput
from agent_core.memory.view import MemoryView
from agent_core.model.blocks import ContentBlock
from agent_core.turn.request import ReplyProgress
from agent_core.voice.transcriber import VoiceError
from common.backoff import REPLY_BACKOFF
from common.i18n import error_text, tr
from common.names import quote_name
from gateway.conversation.batch.context import BatchContext
from gateway.queues.items import Incoming

MAX_FILES = 10  # in one turn
MAX_VOICE_BYTES = 20_000_000
_DOWNLOAD_TRIES = 3
_BARE_MENTION = "(no text)"


class InputReader:
    """Reads the messages of one turn.

    Attributes:
        complaints: What could not be read and why, for the sender.
    """

    def __init__(self, batch: BatchContext, memory: MemoryView, progress: ReplyProgress) -> None:
        self.complaints: list[str] = []
        self._batch = batch
        self._memory = memory
        self._progress = progress
        self._files_taken = 0

    async def read_all(self, items: Sequence[Incoming]) -> list[UserInput]:
        """Return each message that has anything readable in it."""
        inputs = [await self._read(item) for item in items]
        return [found for found in inputs if found]

    async def _read(self, item: Incoming) -> UserInput | None:
        message = item.message
        if transcript := await self._stored_transcript(item):
            return UserInput(item.key, transcript, message.sent_at)

        texts = [message.text.strip()]
        blocks: list[ContentBlock] = []
        file_labels = []
        for attachment in message.attachments:
            try:
                if attachment.kind == "voice":
                    texts.append(await self._transcribe(attachment))
                else:
                    blocks.append(await self._read_file(attachment))
                    file_labels.append(f"[file: {attachment.name}]")
            except VoiceError as error:
                self._complain(error_text(error))
            except (UnsupportedFile, PlatformError) as error:
                self._complain(_cannot_read(attachment, error))

        text = "\n".join(part for part in texts if part) or " ".join(file_labels)
        if message.attachments and not text:
            return None
        return UserInput(item.key, text or _BARE_MENTION, message.sent_at, tuple(blocks))

    async def _stored_transcript(self, item: Incoming) -> str | None:
        """A turn that waits for the model is tried often, and must not listen each time."""
        is_voice_only = {attachment.kind for attachment in item.message.attachments} == {"voice"}
        if self._batch.attempt.fresh or not is_voice_only:
            return None
        stored = await self._memory.history.message(item.key)
        return stored.text if stored else None

    async def _read_file(self, attachment: Attachment) -> ContentBlock:
        if attachment.kind == "unsupported":
            raise UnsupportedFile(
                tr("I take only text, voice notes, {kinds}", kinds=reading.READABLE_KINDS)
            )
        if self._files_taken == MAX_FILES:
            raise UnsupportedFile(tr("I take at most {count} files at a time", count=MAX_FILES))
        self._files_taken += 1
        raw = await self._download(attachment, reading.MAX_BYTES)
        return await asyncio.to_thread(reading.content_block, attachment.name, raw)

    async def _transcribe(self, attachment: Attachment) -> str:
        self._progress.local_activity = tr("Listening")
        audio = await self._download(attachment, MAX_VOICE_BYTES)
        return await self._batch.deps.transcriber.transcribe(audio)

    async def _download(self, attachment: Attachment, limit: int) -> bytes:
        reading.check_size(attachment.size, limit, tr("a file"))
        failures = 0
        while True:
            try:
                return await self._batch.adapter.download(attachment, limit)
            except PlatformError as error:
                failures += 1
                if failures == _DOWNLOAD_TRIES or isinstance(error, Refused):
                    raise
            await asyncio.sleep(REPLY_BACKOFF.delay(failures))

    def _complain(self, complaint: str) -> None:
        if complaint not in self.complaints:
            self.complaints.append(complaint)


def _cannot_read(attachment: Attachment, error: UnsupportedFile | PlatformError) -> str:
    name = quote_name(attachment.name)
    if isinstance(error, PlatformError):  # its message is a whole sentence
        return tr("I couldn't read {name}: {sentence}", name=name, sentence=error)
    return tr("I couldn't read {name}: {cause}.", name=name, cause=error)
