"""What the gateway gives a turn, and what it gets back."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from agent_core.archive.guards import Fence
from agent_core.model.stream import Reply
from agent_core.prompt.echo import provisional
from agent_core.tools.base import Json, Rights

_HOSTED_ACTIVITY = {"web_search": "Searching the web", "web_fetch": "Reading a page"}


class Speaker(NamedTuple):
    conversation: str
    place: str
    account: str
    name: str
    fence: Fence


class Words(NamedTuple):
    """One message of the speaker's."""

    key: str
    text: str
    at: float
    files: tuple[Json, ...] = ()  # content blocks


class Quoted(NamedTuple):
    """Another message that the speaker can see, such as the one they reply to. Never stored."""

    key: str
    account: str  # empty for the assistant
    name: str
    text: str
    replied_to: bool
    at: float = 0  # where it is known


@dataclass
class Live:
    """A reply in the making, for previews."""

    earlier: str = ""
    step: Reply = field(default_factory=Reply)
    tool: str = ""

    @property
    def text(self) -> str:
        return provisional(f"{self.earlier}\n\n{self.step.text}").strip()

    @property
    def activity(self) -> str:
        if self.step.content and self.step.content[-1]["type"] == "server_tool_use":
            return _HOSTED_ACTIVITY.get(self.step.content[-1]["name"], "Running code")
        return self.tool


@dataclass(frozen=True)
class Question:
    turn: str  # the same when it is asked again after a crash
    speaker: Speaker
    words: list[Words]
    rights: Rights
    origin: str
    approve: Callable[[str], Awaitable[bool]]
    live: Live
    quoted: list[Quoted] = field(default_factory=list)
    scheduled: bool = False  # the words are a task set earlier, so they are not stored again
    again: bool = False  # a retry, whose files are kept from the first time


class Answer(NamedTuple):
    session: str
    text: str
    file_ids: tuple[str, ...] = ()
    overgrown: bool = False  # the session is due for compression
