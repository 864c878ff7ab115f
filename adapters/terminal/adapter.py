"""One person and one direct chat, at a keyboard or through a pipe."""

import asyncio
import getpass
import itertools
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
from adapters.terminal.pipe import Pipe
from adapters.terminal.screen import Screen

PLATFORM = "terminal"
CHAT = Chat(PLATFORM, "local", direct=True)
LEAVE = ("/quit", "/exit")


class TerminalAdapter(Adapter):
    platform = PLATFORM

    def __init__(self) -> None:
        self._person = Sender(PLATFORM, "local", name=_login_name())
        self._unanswered: dict[str, asyncio.Event] = {}  # by message id
        at_keyboard = sys.stdin.isatty() and sys.stdout.isatty()
        self._line = Screen(lambda: bool(self._unanswered)) if at_keyboard else Pipe()

    async def open(self) -> str:
        return "Rapport"

    async def close(self) -> None:
        """Nothing is held between two lines."""

    async def listen(self, intake: Intake) -> None:
        """Returns at the end of input, or on /quit."""
        intake.connected()
        while (line := await self._line.read(intake)) is not None:
            text = line.strip()
            if text.lower() in LEAVE:
                return
            if not text:
                continue
            command = typed_command(text, intake.menu, "/", unknown=True)
            id = uuid.uuid4().hex
            answered = self._unanswered[id] = asyncio.Event()
            await intake.accept(Message(CHAT, id, self._person, text, time.time(), True, command))
            if isinstance(self._line, Pipe):  # a person may type ahead, or answer a question
                await answered.wait()

    def render(self, markdown: str) -> list[str]:
        return [markdown]  # also when it is blank, since a line is waiting for it

    async def send(
        self, target: Target, index: int, part: str, *, preview: str = "", again: bool = False
    ) -> None:
        try:
            await self._line.write(target.answers or target.key, part)
        except OSError as error:
            raise Refused(f"The terminal cannot be written to: {error.strerror}") from None
        finally:
            # Lines that were typed ahead, or stopped, are answered together with a later one.
            while target.answers in self._unanswered:
                self._unanswered.pop(next(iter(self._unanswered))).set()

    async def show(self, target: Target, progress: Progress, preview: str = "") -> str:
        if isinstance(self._line, Screen):
            await self._line.preview(target.answers or target.key, progress)
        return ""

    def preview_interval(self, chat: Chat) -> float:
        return 0.1

    async def upload(self, target: Target, upload: Upload) -> None:
        try:
            path = await asyncio.to_thread(_save, upload)
        except OSError as error:
            raise Refused(
                f"The file could not be saved in the working directory: {error.strerror}. "
                "Start the chat from a folder that you can write to."
            ) from None
        await self.send(Target(target.chat, ""), 0, f"Saved `{path}`")

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        raise Refused("The terminal chat takes no files.")

    async def direct_chat(self, person: Sender) -> Chat:
        return CHAT


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user id may have no name
        return "Operator"


def _save(upload: Upload) -> Path:
    """Under a plain, unused name: the model may have chosen it, and an export is private."""
    words = re.sub(r"[^\w. -]", "_", re.split(r"[/\\]", upload.name)[-1]).lstrip(". -")
    name = Path(words[-60:].lstrip(". -") or "file")
    numbered = (f"{name.stem}-{number}{name.suffix}" for number in itertools.count(2))
    path = Path.cwd() / name
    while True:
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        except FileExistsError:
            path = path.with_name(next(numbered))
        else:
            with os.fdopen(descriptor, "wb") as file:
                file.write(upload.content)
            return path
