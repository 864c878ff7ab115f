"""Turns chat messages into what the core takes: words, files and transcripts."""

import asyncio
from dataclasses import dataclass, field

from adapters.errors import PlatformError, Refused
from adapters.messages import Attachment
from agent_core.archive import messages
from agent_core.audience import Audience
from agent_core.tools.base import Json
from agent_core.turn import attachments
from agent_core.turn.attachments import Unsupported
from agent_core.turn.question import Live, Words
from agent_core.voice.transcriber import VoiceError
from gateway import outages
from gateway.access.pairing import plain
from gateway.conversation.visit import Visit
from gateway.queues.items import Incoming

MAX_FILES = 10  # in one turn
MAX_VOICE_BYTES = 20_000_000
_DOWNLOAD_TRIES = 3
_BARE_MENTION = "(no text)"


@dataclass
class Reading:
    visit: Visit
    audience: Audience
    live: Live
    complaints: list[str] = field(default_factory=list)  # for the person
    _files: int = 0

    async def words(self, item: Incoming) -> Words | None:
        message = item.message
        only_voice = {each.kind for each in message.attachments} == {"voice"}
        if only_voice and not self.visit.attempt.fresh:
            # A turn that waits for the model is tried often, and must not listen each time.
            archive = self.visit.bot.archive
            for heard in await archive.read(messages.select, self.audience, "key = ?", item.key):
                return Words(item.key, heard.text, message.sent_at)
        texts, blocks, names = [message.text.strip()], list[Json](), []
        for attachment in message.attachments:
            try:
                if attachment.kind == "voice":
                    texts.append(await self._transcript(attachment))
                else:
                    blocks.append(await self._block(attachment))
                    names.append(attachment.name)
            except VoiceError as error:
                self.complaints.append(str(error))
            except (Unsupported, PlatformError) as error:
                cause = str(error).rstrip(".")
                self.complaints.append(f"I couldn't read {plain(attachment.name)}: {cause}.")
        text = "\n".join(filter(None, texts)) or " ".join(f"[file: {name}]" for name in names)
        if not text and message.attachments:
            return None
        return Words(item.key, text or _BARE_MENTION, message.sent_at, tuple(blocks))

    async def _block(self, attachment: Attachment) -> Json:
        if attachment.kind == "unsupported":
            raise Unsupported(f"I take only text, voice notes, {attachments.KINDS}")
        if (files := self._files + 1) > MAX_FILES:
            raise Unsupported(f"I take at most {MAX_FILES} files at a time")
        self._files = files
        raw = await self._download(attachment, attachments.MAX_BYTES)
        return await asyncio.to_thread(attachments.content_block, attachment.name, raw)

    async def _transcript(self, attachment: Attachment) -> str:
        self.live.tool = "Listening"
        audio = await self._download(attachment, MAX_VOICE_BYTES)
        return await self.visit.bot.transcriber.transcribe(audio)

    async def _download(self, attachment: Attachment, limit: int) -> bytes:
        attachments.check_size(attachment.size, limit, "a file")
        tries = 0
        while True:
            try:
                return await self.visit.adapter.download(attachment, limit)
            except PlatformError as error:
                if (tries := tries + 1) == _DOWNLOAD_TRIES or isinstance(error, Refused):
                    raise
                await asyncio.sleep(outages.backoff(tries))
