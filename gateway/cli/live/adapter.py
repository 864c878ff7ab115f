"""The chat that the script types into, in place of a platform."""

import time
import uuid

from adapters.messages import Attachment, Chat, Message, Sender, Target, Upload
from adapters.registry import TERMINAL
from gateway.platforms.offline import OfflineAdapter

CHAT = Chat(TERMINAL, "local", direct=True)
SPEAKER = Sender(TERMINAL, "local", name="Robin")


class ScriptedAdapter(OfflineAdapter):
    """One person's direct chat. `sent` has all that the bot has written there."""

    platform = TERMINAL

    def __init__(self) -> None:
        super().__init__()
        self.sent: list[str] = []
        self._files: dict[str, bytes] = {}

    def compose(self, text: str, png: bytes | None) -> Message:
        """Return a message from the speaker, and keep its picture for the bot to download."""
        message_id = uuid.uuid4().hex
        attachments = []
        if png:
            self._files[message_id] = png
            attachments.append(Attachment("file", "picture.png", message_id, "image/png", len(png)))
        return Message(
            chat=CHAT,
            id=message_id,
            sender=SPEAKER,
            text=text,
            sent_at=time.time(),
            addressed=True,
            attachments=tuple(attachments),
        )

    async def send(
        self, target: Target, index: int, part: str, *, preview: str = "", again: bool = False
    ) -> None:
        self.sent.append(part)

    async def upload(self, target: Target, upload: Upload) -> None:
        self.sent.append(upload.name)

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        return self._files[attachment.reference]

    async def direct_chat(self, person: Sender) -> Chat:
        return CHAT
