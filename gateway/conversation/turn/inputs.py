"""Turns chat messages into what a turn takes: words, files, and transcripts of voice notes."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from adapters import visible
from adapters.errors import PlatformError, Refused
from adapters.messages import Attachment
from agent_core.attachments import reading, room
from agent_core.attachments.file_info import FileInfo, Reduction
from agent_core.attachments.reading import FileReader, UnsupportedFile
from agent_core.attachments.room import Allowance, Room
from agent_core.attachments.spool import Spool, SpooledFile
from agent_core.attachments.store import KeptFile
from agent_core.memory.history import UserInput
from agent_core.memory.view import MemoryView
from agent_core.turn.request import ReplyProgress
from agent_core.voice.transcriber import VoiceError
from common.backoff import REPLY_BACKOFF
from common.i18n import error_text, for_reader, render, tr
from common.names import quote_name
from gateway.conversation.batch.context import BatchContext
from gateway.queues.items import Incoming

MAX_FILES = 10  # in one turn
MAX_VOICE_BYTES = 20_000_000
_DOWNLOAD_TRIES = 3
BARE_MENTION = "(no text)"
UNHEARD_VOICE = visible.label("Not readable", "voice note")


class InputReader:
    """Reads the messages of one turn, in that turn's own task.

    Files pass through memory one at a time, into a spool that lasts until the task ends.

    Attributes:
        complaints: What could not be read and why, for the sender.
    """

    def __init__(self, batch: BatchContext, memory: MemoryView, progress: ReplyProgress) -> None:
        self.complaints: list[str] = []
        self._batch = batch
        self._memory = memory
        self._progress = progress
        self._files_taken = 0
        self._files_sent = 0
        self._room = Room(Allowance.of(batch.deps.config))
        self._has_readable = False
        self._spool = Spool(batch.deps.live.home.path)
        task = asyncio.current_task()
        assert task is not None
        task.add_done_callback(lambda _: self._spool.close())

    async def read_all(self, items: Sequence[Incoming]) -> list[UserInput]:
        """Return the messages, or none if the model need not hear of them."""
        attachments = [one for item in items for one in item.message.attachments]
        self._files_sent = sum(attachment.kind == "file" for attachment in attachments)
        inputs = [await self._read(item) for item in items]
        return inputs if self._has_readable else []

    async def _read(self, item: Incoming) -> UserInput:
        message = item.message
        if transcript := await self._stored_transcript(item):
            self._has_readable = True
            return UserInput(item.key, transcript, message.sent_at)

        voice_notes = [one for one in message.attachments if one.kind == "voice"]
        others = [one for one in message.attachments if one.kind != "voice"]
        transcripts = [await self.transcribe(note) for note in voice_notes]
        files = await self._read_files(item, others)

        # The next message may ask about what was refused, so the model hears of that too. But in
        # a thread it may choose silence, and then the sender would not be told.
        has_words = bool(message.text.strip()) or any(transcripts)
        has_files = any(one.kind == "file" for one in others)
        if has_words or has_files or not message.attachments or message.calls_bot:
            self._has_readable = True
        text = visible.lines(message.text.strip(), *(one or UNHEARD_VOICE for one in transcripts))
        text = text or file_labels(others) or BARE_MENTION
        return UserInput(item.key, text, message.sent_at, tuple(files))

    async def _stored_transcript(self, item: Incoming) -> str | None:
        """A turn that waits for the model is tried often, and must not listen each time."""
        is_voice_only = {attachment.kind for attachment in item.message.attachments} == {"voice"}
        if self._batch.attempt.fresh or not is_voice_only:
            return None
        stored = await self._memory.history.message(item.key)
        return stored.text if stored and UNHEARD_VOICE not in stored.text else None

    async def _read_files(self, item: Incoming, attachments: list[Attachment]) -> list[SpooledFile]:
        """Return one file for each attachment. What an earlier try kept is not fetched again."""
        kept = []
        if attachments and not self._batch.attempt.fresh:
            kept = await asyncio.to_thread(self._memory.kept_files, item.key)
        if len(kept) == len(attachments):
            files = [await self._take_kept(file) for file in kept]
        else:
            files = [await self._read_file(attachment) for attachment in attachments]
        for file in files:
            self._complain(file.info.complaint)
        return files

    async def _take_kept(self, kept: KeptFile) -> SpooledFile:
        """Copy a file to the spool, since its session may close as this turn begins."""

        def copy() -> SpooledFile:
            return self._spool.add(kept.info, kept.path.read_bytes() if kept.info.size else b"")

        self._files_taken += not kept.info.is_note
        self._room.take(kept.info)
        async with self._batch.deps.file_memory.holding(kept.info.size):
            return await asyncio.to_thread(copy)

    async def _read_file(self, attachment: Attachment) -> SpooledFile:
        try:
            self._check_before_download(attachment)
            self._files_taken += 1
            async with self._batch.deps.file_memory.holding(attachment.size or reading.MAX_BYTES):
                raw = await self._download(attachment, reading.MAX_BYTES)
                return await self._spool_file(attachment, raw)
        except (UnsupportedFile, PlatformError) as error:
            return self._spool.add(self._describe_unread(attachment, error), b"")

    def _check_before_download(self, attachment: Attachment) -> None:
        if attachment.kind == "unsupported":
            raise UnsupportedFile(
                tr("I take only text, voice notes, {kinds}", kinds=reading.READABLE_KINDS)
            )
        if self._files_taken >= MAX_FILES:
            raise UnsupportedFile(tr("I take at most {count} files at a time", count=MAX_FILES))
        reading.check_size(attachment.size, reading.MAX_BYTES, tr("a file"))

    async def _spool_file(self, attachment: Attachment, raw: bytes) -> SpooledFile:
        text_tokens = self._room.allowance.text_for_each(min(self._files_sent, MAX_FILES))
        reader = FileReader(self._batch.deps.converter, text_tokens)
        info, content = await reader.read(attachment.name, raw)
        if attachment.is_still:
            info = reading.describe_still(info)
        info = self._fitted(info)
        info = replace(info, complaint=self._written_out(info.complaint))
        return await asyncio.to_thread(self._spool.add, info, content)

    def _fitted(self, info: FileInfo) -> FileInfo:
        """Return a file in a form that a request can hold beside the turn's earlier ones."""
        form = self._room.take(info)
        if form is None:
            return info
        if form != "gone":
            return replace(info.in_form(form), complaint=Reduction(info.name, form).describe())
        if info.block["type"] == "document" and not self._room.allowance.takes_pdfs:
            raise UnsupportedFile(tr("I found no text in it, so send its pages as pictures"))
        raise UnsupportedFile(
            tr(
                "I take at most {size:g} MB or {pages} pages of pictures and PDFs at a time",
                size=room.MAX_REQUEST_BYTES * 3 / 4 / 1e6,  # before base64
                pages=room.MAX_TOKENS // reading.PAGE_TOKENS,
            )
        )

    def _describe_unread(
        self, attachment: Attachment, error: UnsupportedFile | PlatformError
    ) -> FileInfo:
        complaint = self._written_out(_cannot_read(attachment, error))
        return reading.describe_unread(attachment.name, complaint)

    def _written_out(self, complaint: str) -> str:
        """Return a complaint in its sender's words, since it is stored with the file."""
        return str(render(complaint, self._batch.reader))

    async def transcribe(self, attachment: Attachment) -> str:
        """Return a voice note's words, or nothing after a complaint."""
        self._progress.local_activity = tr("Listening")
        deps = self._batch.deps
        try:
            reading.check_size(attachment.size, MAX_VOICE_BYTES, tr("a file"))
            async with deps.voice_memory.holding(attachment.size or MAX_VOICE_BYTES):
                audio = await self._download(attachment, MAX_VOICE_BYTES)
                return await deps.transcriber.transcribe(audio)
        except VoiceError as error:
            self._complain(error_text(error))
        except (UnsupportedFile, PlatformError) as error:
            self._complain(_cannot_read(attachment, error))
        return ""

    async def _download(self, attachment: Attachment, limit: int) -> bytes:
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
        if complaint and complaint not in self.complaints:
            self.complaints.append(complaint)


def file_labels(attachments: Sequence[Attachment]) -> str:
    """Return what stands for a message's files in its stored text."""
    return " ".join(f"[file: {attachment.name}]" for attachment in attachments)


def quoted_name(attachment: Attachment) -> str:
    """Return an attachment's name for a complaint, in the language of whoever reads that."""
    return for_reader(
        lambda reader: quote_name(render(visible.name_for_people(attachment), reader))
    )


def _cannot_read(attachment: Attachment, error: UnsupportedFile | PlatformError) -> str:
    name = quoted_name(attachment)
    if isinstance(error, PlatformError):  # its message is a whole sentence
        return tr("I couldn't read {name}: {sentence}", name=name, sentence=error)
    return tr("I couldn't read {name}: {cause}.", name=name, cause=error)
