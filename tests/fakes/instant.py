"""A platform with no wire, for tests that are about the gateway and need many messages."""

import asyncio
import itertools
import time
from collections import defaultdict, deque
from dataclasses import replace

from adapters.base import Adapter
from adapters.commands import typed_command
from adapters.messages import Chat, Message, Sender
from gateway.commands.registry import MENU

PLATFORM = "discord"  # whose settings it runs under


def chat_of(user, group=None, thread=None, private=False):
    if group is None:
        return Chat(PLATFORM, f"dm{user}", direct=True)
    return Chat(PLATFORM, str(group), False, str(thread or ""), "server", private_thread=private)


class Instant(Adapter):
    """Its own driver too. It outlives a bot, and keeps what that has not acknowledged."""

    platform = PLATFORM

    def __init__(self):
        self.sent = defaultdict(dict)  # by chat id, then by key
        self.files = defaultdict(list)
        self.roles = {}  # by user, as a tuple
        self.public = set()  # the groups that everybody can read
        self.on_send = lambda chat, text: None
        self._pending = deque()
        self._news = asyncio.Event()
        self._ids = itertools.count(1)
        self._awaited = {}

    def account(self, user):
        return f"{PLATFORM}:{user}"

    def post(self, user, text, *, mention=True, name="", moderator=False, quote=None, **where):
        """Returns a future of the answer in that chat."""
        sender = Sender(PLATFORM, str(user), name or f"User{user}", moderator=moderator)
        sender = replace(sender, roles=self._roles_of(sender))
        command = typed_command(text, MENU, unknown=True)
        number = str(next(self._ids))
        chat = chat_of(user, **where)
        chat = replace(chat, public=self._is_public(chat))
        self._pending.append(
            Message(chat, number, sender, text, time.time(), mention, command, quote)
        )
        self._news.set()
        answer = self._awaited[number] = asyncio.get_running_loop().create_future()
        return answer

    async def ask(self, user, text, **more):
        return await asyncio.wait_for(self.post(user, text, **more), 120)

    def texts(self, user=None, group=None):
        return list(self.sent[chat_of(user, group).id].values())

    def uploads(self, user=None, group=None):
        return self.files[chat_of(user, group).id]

    @property
    def drained(self):
        return not self._pending

    async def open(self):
        return "Rapport"

    async def close(self):
        pass

    async def listen(self, intake):
        intake.connected()
        while True:
            self._news.clear()
            while self._pending:
                await intake.accept(self._pending[0])
                self._pending.popleft()
            await self._news.wait()

    def render(self, markdown):
        return [markdown]

    async def send(self, target, index, part, *, preview="", again=False):
        self.sent[target.chat.id][target.key] = part
        self.on_send(target.chat, part)
        if (answer := self._awaited.pop(target.answers, None)) and not answer.done():
            answer.set_result(part)

    async def show(self, target, progress, preview=""):
        return ""

    def preview_interval(self, chat):
        return 60

    async def upload(self, target, upload):
        self.files[target.chat.id].append(upload)
        self.on_send(target.chat, upload.content.decode(errors="replace"))

    async def download(self, attachment, limit):
        raise NotImplementedError

    async def direct_chat(self, person):
        return chat_of(person.id)

    async def current_roles(self, person, chat):
        return self._roles_of(person)

    async def is_public(self, chat):
        return self._is_public(chat)

    def _roles_of(self, person):
        return {str(user): roles for user, roles in self.roles.items()}.get(person.id, ())

    def _is_public(self, chat):
        return chat.id in map(str, self.public) and not chat.private_thread
