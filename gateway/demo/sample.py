"""Reads the invented community: its people, its chats and all that is said in them."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from adapters.messages import Chat, Sender
from agent_core.archive.people import Standing
from agent_core.audience import Place
from gateway.access.places import channel_place
from gateway.config.reading import read_yaml

DATA = Path(__file__).parent / "data"

# `data/home/config.yaml` names these three too.
PLATFORM = "discord"
SERVER = "100"
COMMUNITY = Place.community("Sample Garden Club")

DIRECT = "direct"  # in place of a channel's name: the person's own chat with the bot


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Memory(_Entry):
    """What the bot has learned about one person.

    Attributes:
        who: This and `behaviour` are from their direct chat.
        in_chats: Who they are to each channel, by its name.
    """

    profile: str
    who: str
    behaviour: str
    notes: list[str]
    in_community: str
    behaviour_in_community: str
    in_chats: dict[str, str]


class Person(_Entry):
    """Somebody on the server.

    Attributes:
        activity: How often they ask an everyday question, compared with the others.
    """

    id: str
    standing: Standing = "allowed"
    is_moderator: bool = False
    blocked_by: str = ""  # the moderator who shut them out of the community
    activity: int = 0
    memory: Memory | None = None


class Channel(_Entry):
    """A channel of the server.

    Attributes:
        readers: If it is private, the only people who can read it.
    """

    id: str
    readers: list[str] = []
    listens: bool = False
    personality: str | None = None


class Exchange(_Entry):
    """A question and the bot's answer."""

    question: str
    answer: str


class Everyday(_Entry):
    """The questions that come up again and again in a chat."""

    per_day: float
    exchanges: list[Exchange]


class Event(Exchange):
    """One exchange, with who had it and what came of it.

    Attributes:
        listed: Why it went to the moderators, if it did.
        is_settled: They have dealt with it.
    """

    by: str
    chat: str
    hours_ago: float
    thumbs_up: list[str] = []
    thumbs_down: list[str] = []
    listed: Literal["unknown", "thumbs_down"] | None = None
    is_settled: bool = False
    summary: str = ""


class VettedAnswer(Exchange):
    """An answer that a moderator wrote."""

    by: str
    chat: str
    hours_ago: float


class Task(_Entry):
    """A reminder or, with `is_task`, work for the model. It has either `cron` or `in_hours`."""

    by: str
    chat: str
    text: str
    is_task: bool = False
    cron: str = ""
    in_hours: float | None = None


class Visitor(_Entry):
    """Somebody who gets a sign-in link, and the chat in which they would have asked for it."""

    name: str
    chat: str


class Sample(_Entry):
    """All of the data files. People and channels are referred to by name."""

    people: dict[str, Person]
    channels: dict[str, Channel]
    visitors: dict[Literal["admin", "moderator", "member"], Visitor]
    vetted_answers: list[VettedAnswer]
    tasks: list[Task]
    everyday: dict[str, Everyday]
    events: list[Event]

    @classmethod
    def load(cls) -> "Sample":
        values = read_yaml(DATA / "community.yaml") | read_yaml(DATA / "conversations.yaml")
        return cls.model_validate(values)

    def sender(self, name: str) -> Sender:
        return Sender(PLATFORM, self.people[name].id, name)

    def channel(self, name: str) -> Chat:
        channel = self.channels[name]
        return Chat(
            platform=PLATFORM,
            id=channel.id,
            direct=False,
            workspace=SERVER,
            title=f"#{name}",
            public=not channel.readers,
        )

    def chat(self, name: str, speaker: str) -> Chat:
        """Return a channel or, for `DIRECT`, the speaker's own chat."""
        return direct_chat_of(self.sender(speaker)) if name == DIRECT else self.channel(name)

    def place(self, name: str, speaker: str) -> Place:
        """Return the place of what `chat` returns."""
        if name == DIRECT:
            return Place.direct(self.sender(speaker).account)
        return channel_place(self.channel(name))

    def can_read(self, person: str, chat: str) -> bool:
        readers = [] if chat == DIRECT else self.channels[chat].readers
        return not readers or person in readers


def direct_chat_of(person: Sender) -> Chat:
    return Chat(PLATFORM, person.id, direct=True)
