"""An adapter written against docs/adding-a-platform.md as it was released in format 1.

Never edit this file. It stands for somebody else's adapter, which must keep working as it is.
"""

import asyncio
import itertools
import time

from adapters.base import EVERYWHERE_ELSE, Adapter
from adapters.downloads import read_within
from adapters.errors import Refused, TryAgain
from adapters.markdown.parser import Layout, parse
from adapters.markdown.spans import BOLD, write
from adapters.markdown.splitter import split
from adapters.messages import Attachment, Chat, Command, Message, Revision, Sender
from adapters.pacing import Pacer, Rate

MAX_LENGTH = 200


class PigeonAdapter(Adapter):
    """A platform that has only direct chats, and holds them in memory."""

    # A real platform adds its own section to the config. This one borrows a section.
    platform = "discord"

    def __init__(self):
        self.menu = ()
        self.bookmarks = {}
        self.delivered = {}  # parts, by the reply's key and the part's index
        self.uploads = []
        self.failures = 0  # how many of the next sends fail
        self._files = {}
        self._events = asyncio.Queue()
        self._ids = itertools.count(1)
        self._pacer = Pacer(lambda chat: [Rate(1000, 1)], None)

    # What people do

    def say(self, user, text, file=None):
        command = None
        if text.startswith("/"):
            name, _, arguments = text[1:].partition(" ")
            command = Command(name, arguments)
        attachments = ()
        if file is not None:
            self._files["letter"] = file
            attachments = (Attachment("file", "letter.txt", "letter", "text/plain", len(file)),)
        message = Message(
            Chat(self.platform, f"loft{user}", True),
            str(next(self._ids)),
            Sender(self.platform, user, f"Fancier {user}"),
            text,
            time.time(),
            True,
            command,
            attachments=attachments,
        )
        self._events.put_nowait(message)
        return message

    def edit(self, message, text):
        self._events.put_nowait(Revision(message.chat, message.id, text))

    # What the gateway calls

    async def open(self):
        return "Rapport"

    async def close(self):
        pass

    async def listen(self, intake):
        self.menu = intake.menu
        intake.connected()
        while True:
            event = await self._events.get()
            await intake.accept(event)
            await intake.bookmark(EVERYWHERE_ELSE, event.id)
            self.bookmarks = await intake.bookmarks()

    def render(self, markdown):
        spans = parse(markdown, Layout())
        return split(spans, _write, lambda part: len(part) <= MAX_LENGTH, MAX_LENGTH)

    async def pace(self, chat):
        await self._pacer.wait(chat)

    async def send(self, target, index, part, *, preview="", again=False):
        if self.failures:
            self.failures -= 1
            raise TryAgain("The pigeon is resting.", after=0.05)
        self.delivered[target.key, index] = part

    async def show(self, target, progress, preview=""):
        return "a handle" if progress.text or progress.activity else preview

    def preview_interval(self, chat):
        return 0.05

    async def upload(self, target, upload):
        self.uploads.append((upload.name, upload.media_type, upload.content))

    async def download(self, attachment, limit):
        if attachment.reference not in self._files:
            raise Refused("The letter was lost.")

        async def chunks():
            yield self._files[attachment.reference]

        return await read_within(chunks(), limit)

    async def direct_chat(self, person):
        return Chat(self.platform, f"loft{person.id}", direct=True)


def _write(spans):
    return write(spans, lambda span: span.text, _wrap)


def _wrap(style, text):
    return text.upper() if style == BOLD else text
