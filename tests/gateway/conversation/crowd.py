"""A group in which a test decides when each turn ends."""

import asyncio
import re
from collections import defaultdict

from tests.fakes.loopback import until
from tests.fakes.model import MARKER, acknowledge, blocks

MIRA = 101
TOBIN = 102
YUKI = 103


class Crowd:
    """A group whose model answers question N only once `let(N)` has been called."""

    def __init__(self, world):
        self.world = world
        self.chat = world.chat
        self.script = acknowledge
        self._gates = defaultdict(asyncio.Event)
        world.model.script = self._answer

    async def _answer(self, request):
        await self._gates[MARKER.findall(request.said)[-1]].wait()
        return self.script(request)

    def let(self, *numbers):
        for number in numbers:
            self._gates[f"MSG{number}X"].set()

    def requests(self, number):
        return [turn for turn in self.world.model.turns if f"MSG{number}X" in turn.said]

    def answered(self):
        """The numbers of the questions whose answers are in the chat, in order."""
        answers = [text for text in self.chat.texts(group=1) if text.startswith("Noted.")]
        return [int(number) for number in re.findall(r"MSG(\d+)X", " ".join(answers))]

    async def say(self, user, number, words="hello", **options):
        return await self.chat.say(user, f"{words} MSG{number}X", group=1, **options)

    async def begin(self, user, number, words="hello", **options):
        """Ask, and wait until the question is at the model."""
        said = await self.say(user, number, words, **options)
        await until(lambda: self.requests(number))
        return said

    async def end(self, number):
        self.let(number)
        await until(lambda: number in self.answered())

    async def exchange(self, user, number, words="hello"):
        """Ask, wait for the answer, and return the last request that was made for it."""
        await self.begin(user, number, words)
        await self.end(number)
        return self.requests(number)[-1]

    async def command(self, user, text, reply, **options):
        await self.chat.say(user, text, group=1, mention=False, **options)
        await until(lambda: any(reply in text for text in self.chat.texts(group=1)))


def history(request):
    """Each message as its role's initial and its markers, with a star if it has thinking."""
    lines = []
    for message in request.body["messages"]:
        content = blocks(message["content"])
        own = [block.get("text", "") for block in content if "<quoted" not in block.get("text", "")]
        numbers = re.findall(r"MSG(\d+)X", " ".join(own))
        star = "*" if any(block["type"] == "thinking" for block in content) else ""
        lines.append(message["role"][0] + "+".join(numbers) + star)
    return " ".join(lines)
