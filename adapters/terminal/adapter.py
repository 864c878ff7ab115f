"""The terminal's adapter: one person and one direct chat, at a keyboard or through a pipe."""

import asyncio
import getpass
import os
import re
import sys
import time
import uuid
from pathlib import Path

from adapters.base import Adapter, Intake
from adapters.commands import typed_command
from adapters.errors import Refused
from adapters.messages import Attachment, Chat, Message, Progress, Sender, Target, Upload
from adapters.terminal import PLATFORM
from adapters.terminal.pipe import Pipe
from adapters.terminal.screen import Screen
from common import console
from common.i18n import tr
from common.languages import ENGLISH

CHAT = Chat(PLATFORM.name, "local", direct=True)
QUIT_COMMANDS = ("/quit", "/exit")
PREVIEW_INTERVAL = 0.1
MAX_FILE_NAME = 60  # characters


class TerminalAdapter(Adapter):
    """Reads the operator's messages from standard input, and prints the replies."""

    platform = PLATFORM.name

    def __init__(self) -> None:
        self._operator = Sender(
            self.platform, "local", name=_login_name(), language=_language_hint()
        )
        self._unanswered: dict[str, asyncio.Event] = {}  # by message id, oldest first
        self._console: Screen | Pipe
        if sys.stdin.isatty() and sys.stdout.isatty():
            self._console = Screen(reply_is_due=lambda: bool(self._unanswered))
        else:
            self._console = Pipe()

    async def open(self) -> str:
        return "Rapport"

    async def close(self) -> None:
        """Do nothing, since nothing is held between two lines."""

    async def listen(self, intake: Intake) -> None:
        """Pass on each line until the input ends, or the operator types /quit."""
        intake.connected()
        while (line := await self._console.read(intake)) is not None:
            text = line.strip()
            if text.lower() in QUIT_COMMANDS:
                return
            if text:
                await self._pass_on(text, intake)

    def render(self, markdown: str) -> list[str]:
        return [markdown]  # also when it is blank, since a line is waiting for it

    async def send(
        self, target: Target, index: int, part: str, *, preview: str = "", again: bool = False
    ) -> None:
        try:
            await self._console.write(part)
        except OSError as error:
            raise Refused(
                tr("The terminal cannot be written to: {cause}", cause=error.strerror)
            ) from None
        finally:
            self._mark_answered(target.answers)

    async def show(self, target: Target, progress: Progress, preview: str = "") -> str:
        if isinstance(self._console, Screen):
            await self._console.show_preview(target.answers or target.key, progress)
        return ""

    def preview_interval(self, chat: Chat) -> float:
        return PREVIEW_INTERVAL

    async def upload(self, target: Target, upload: Upload) -> None:
        """Save the file in the working directory, and say where."""
        try:
            path = await asyncio.to_thread(_save, upload)
        except OSError as error:
            raise Refused(
                tr(
                    "The file could not be saved in the working directory: {cause}. "
                    "Start the chat from a folder that you can write to.",
                    cause=error.strerror,
                )
            ) from None
        saved = console.localize(tr("Saved `{path}`", path=path))
        await self.send(Target(target.chat, key=""), index=0, part=saved)

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        raise Refused(tr("The terminal chat takes no files."))

    async def direct_chat(self, person: Sender) -> Chat:
        return CHAT

    async def _pass_on(self, text: str, intake: Intake) -> None:
        message = Message(
            chat=CHAT,
            id=uuid.uuid4().hex,
            sender=self._operator,
            text=text,
            sent_at=time.time(),
            addressed=True,
            command=typed_command(text, intake.menu, prefixes="/", unknown=True),
        )
        answered = asyncio.Event()
        self._unanswered[message.id] = answered
        await intake.accept(message)
        # A script waits for each reply. A person may type ahead, or answer the bot's question.
        if isinstance(self._console, Pipe):
            await answered.wait()

    def _mark_answered(self, message_id: str) -> None:
        """Mark a message as answered, along with earlier ones that were typed ahead or stopped."""
        while message_id in self._unanswered:
            oldest = next(iter(self._unanswered))
            self._unanswered.pop(oldest).set()


def _language_hint() -> str:
    """English is only what the command line falls back to, and says nothing of its user."""
    return "" if console.language() == ENGLISH else console.language()


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user id may have no name
        return "Operator"


def _save(upload: Upload) -> Path:
    """Write the file under an unused name. Only its owner can read it, as an export is private."""
    first_choice = Path.cwd() / _safe_file_name(upload.name)
    path = first_choice
    number = 1
    while True:
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        except FileExistsError:
            number += 1
            path = first_choice.with_stem(f"{first_choice.stem}-{number}")
        else:
            with os.fdopen(descriptor, "wb") as file:
                file.write(upload.content)
            return path


def _safe_file_name(name: str) -> str:
    """Return a short, plain name with no folder in it, since the model may have chosen it."""
    last_part = re.split(r"[/\\]", name)[-1]
    plain = re.sub(r"[^\w. -]", "_", last_part)
    return plain[-MAX_FILE_NAME:].lstrip(". -") or "file"
