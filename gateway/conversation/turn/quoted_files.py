"""Brings the files and voice notes of other people's messages into a turn."""

from collections.abc import Sequence
from dataclasses import replace

from adapters import visible
from adapters.messages import Attachment
from agent_core.turn.request import QuotedMessage
from common.i18n import join, tr
from gateway.conversation.batch.context import BatchContext
from gateway.conversation.turn.inputs import BARE_MENTION, UNHEARD_VOICE, InputReader, quoted_name
from gateway.conversation.turn.thread_context import Surroundings
from gateway.queues.items import Incoming

MAX_EARLIER_FILES = 4  # of a thread, beside those of its first message
MAX_VOICE_NOTES = 4
_MAX_NAMES = 5  # in a complaint


class QuotedFiles:
    """Decides which of the quoted messages' attachments are opened, and names all of them."""

    def __init__(self, batch: BatchContext, surroundings: Surroundings) -> None:
        self._batch = batch
        self._surroundings = surroundings
        self._chosen = _choose(surroundings)

    def added_to(self, items: Sequence[Incoming]) -> list[Incoming]:
        """Return the messages, with the files after the last one's own.

        They are then kept, limited and erased as the speaker's own files are.
        """
        own = {attachment for item in items for attachment in item.message.attachments}
        files = [one for one in self._chosen if one.kind != "voice" and one not in own]
        if not (files and items):
            return list(items)
        last = items[-1].message
        text = last.text if last.text.strip() or last.attachments else BARE_MENTION
        with_files = replace(last, text=text, attachments=(*last.attachments, *files))
        return [*items[:-1], replace(items[-1], message=with_files)]

    async def described(self, reader: InputReader) -> list[QuotedMessage]:
        """Return the quoted messages. A voice note's words stay with whoever spoke them."""
        described = []
        for quoted in self._surroundings.messages:
            attachments = self._surroundings.attachments.get(quoted.key, ())
            labels = [await self._describe(attachment, reader) for attachment in attachments]
            text = visible.lines(quoted.text, *labels)
            described.append(quoted._replace(text=text, has_files=bool(labels)))
        return described

    def complaints(self) -> list[str]:
        """Return what the speaker is told of the quoted messages and their unopened files."""
        surroundings = self._surroundings
        unopened = {
            attachment.name: attachment
            for quoted in surroundings.messages
            for attachment in surroundings.attachments.get(quoted.key, ())
            if quoted.author and attachment not in self._chosen
        }
        if not unopened:
            return list(surroundings.complaints)
        names = [quoted_name(attachment) for attachment in unopened.values()]
        shown = join(", ", names if len(names) <= _MAX_NAMES else [*names[:_MAX_NAMES], "…"])
        complaint = tr("From earlier in this thread, I didn't open: {names}.", names=shown)
        return [*surroundings.complaints, complaint]

    async def _describe(self, attachment: Attachment, reader: InputReader) -> str:
        if attachment.kind == "unsupported":
            return visible.label("Not readable", attachment.name)
        if attachment not in self._chosen:
            return visible.label("Not opened, unless somebody replies to it", attachment.name)
        if attachment.kind == "file":
            return visible.label("File", attachment.name)
        if transcript := await self._transcribe(attachment, reader):
            return f"{visible.label('Voice note')} {transcript}"
        return UNHEARD_VOICE

    async def _transcribe(self, attachment: Attachment, reader: InputReader) -> str:
        """A turn that waits for the model is tried often, and must not listen each time."""
        transcripts = self._batch.attempt.transcripts
        if attachment.reference in transcripts:
            return transcripts[attachment.reference]
        if transcript := await reader.transcribe(attachment):
            transcripts[attachment.reference] = transcript
            await self._batch.save_attempt()
        return transcript


def _choose(surroundings: Surroundings) -> list[Attachment]:
    """Return all of a message that is replied to or starts the thread, then the newest others."""
    replied_to: list[Attachment] = []
    starting: list[Attachment] = []
    earlier: list[Attachment] = []
    for quoted in surroundings.messages:
        attachments = surroundings.attachments.get(quoted.key, ())
        if quoted.replied_to:
            replied_to += attachments
        elif quoted.starts_thread:
            starting += attachments
        elif quoted.author:  # the bot has no need to see its own files again
            earlier += [one for one in attachments if one.kind != "unsupported"]
    wanted = [*replied_to, *starting, *earlier[-MAX_EARLIER_FILES:]]
    too_many = [one for one in wanted if one.kind == "voice"][MAX_VOICE_NOTES:]
    return [one for one in dict.fromkeys(wanted) if one not in too_many]
