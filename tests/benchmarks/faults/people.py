"""What people do during the fault run, and the record of it that the judge reads."""

import asyncio
import itertools
from dataclasses import dataclass
from typing import NamedTuple

from tests.fakes.loopback import until

PATIENCE = 240  # seconds; it only ends a hang

CROWD_SIZES = range(3, 9)
CROWD_GAP = 0.15  # seconds between two messages of a crowd, on average
RUN_LENGTHS = (1, 1, 1, 2, 3)  # of one person's messages
EDIT_CHANCE = 0.06  # that an edit follows a message
REPLY_CHANCE = 0.2  # that a message in a crowd replies to the one before
RECENT = 12  # messages, among which one is chosen to edit or delete


class Habits(NamedTuple):
    """How the people of one platform behave.

    Attributes:
        crowded: Where crowds gather.
        pace: Their share of the run's messages a second in direct chats.
        crowd_chance: That the next to speak is a crowd, and not one person in a direct chat.
        delete_chance: That a deletion follows a message.
    """

    users: range
    crowded: list
    pace: float
    crowd_chance: float
    delete_chance: float


class Where(NamedTuple):
    """A direct chat has no group."""

    group: int | None = None
    thread: str | None = None


HABITS = {
    "telegram": Habits(
        users=range(100, 160),
        crowded=[Where(group) for group in range(6)],
        pace=1,
        crowd_chance=0.04,
        delete_chance=0.02,  # which the bot notices only when it replies to the message
    ),
    "slack": Habits(
        users=range(200, 208),
        crowded=[Where(group, "one thread") for group in range(3)],
        pace=0.15,
        crowd_chance=0.12,
        delete_chance=0.12,
    ),
}


@dataclass
class Written:
    """One message. It keeps its marker when it is edited, and the model's answer repeats that.

    Attributes:
        said: The platform's handle on it.
    """

    user: int
    where: Where
    marker: str
    said: object = None
    edits: int = 0
    deleted: bool = False

    @property
    def text(self):
        return f"{self.marker} version {self.edits}"


class People:
    """Those of one platform, who talk until they are cancelled.

    Args:
        chat: The platform's loopback server.
        numbers: Gives the markers' numbers, on every platform.
    """

    def __init__(self, chat, dice, numbers, habits):
        self.chat = chat
        self.written = {}  # by marker, in order
        self.crowds = 0
        self._dice = dice
        self._numbers = numbers
        self._habits = habits

    async def talk(self, per_second, has_room):
        """`has_room` says whether the bot is near enough to keeping up."""
        while True:
            while not await has_room():
                await asyncio.sleep(0.5)
            if self._dice.random() < self._habits.crowd_chance:
                await self._crowd()
                continue
            user = self._dice.choice(self._habits.users)
            for _ in range(self._dice.choice(RUN_LENGTHS)):
                await self._say(user, Where())
                await asyncio.sleep(self._dice.expovariate(per_second * self._habits.pace))

    async def _crowd(self):
        """Several people write in one group at once. Some write again, or reply to another."""
        dice = self._dice
        where = dice.choice(self._habits.crowded)
        members = dice.sample(self._habits.users, dice.choice(CROWD_SIZES))
        speakers = [user for user in members for _ in range(dice.choice(RUN_LENGTHS))]
        dice.shuffle(speakers)
        last = None
        for user in speakers:
            can_reply = last and last.user != user and not last.deleted
            is_reply = can_reply and dice.random() < REPLY_CHANCE
            last = await self._say(user, where, replying_to=last if is_reply else None)
            await asyncio.sleep(dice.expovariate(1 / CROWD_GAP))
        self.crowds += 1

    async def _say(self, user, where, replying_to=None):
        await self._await_bot()
        marker = f"MSG{next(self._numbers)}X"
        written = Written(user, where, marker)
        self.written[marker] = written
        quoted = replying_to and replying_to.said
        written.said = await self.chat.say(user, written.text, reply_to=quoted, **where._asdict())
        await self._perhaps_revise()
        return written

    async def _perhaps_revise(self):
        """Edit or delete a recent message, which may be waiting, at the model or answered."""
        recent = list(itertools.islice(reversed(self.written.values()), RECENT))
        written = self._dice.choice(recent)
        luck = self._dice.random()
        if written.deleted:
            return
        if luck < EDIT_CHANCE:
            written.edits += 1
            await self.chat.edit(written.said, written.text)
        elif luck < EDIT_CHANCE + self._habits.delete_chance:
            written.deleted = True
            await self.chat.delete(written.said)

    async def _await_bot(self):
        """Slack hands over only what happens while a worker is connected."""
        if self.chat.platform == "slack":
            await until(lambda: self.chat.listening, PATIENCE)


def populate(chats, dice_for):
    """Return the people of each platform."""
    numbers = itertools.count()
    return [People(chats[name], dice_for(name), numbers, HABITS[name]) for name in chats]
