"""What a command is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from adapters.messages import Message
from agent_core.archive.database import T, Tx
from agent_core.turn.question import Speaker, Words
from gateway.access.roles import Caller, Role
from gateway.bot import Bot
from gateway.conversation.visit import Visit
from gateway.queues.items import File


class Refusal(Exception):
    """Its message is the reply."""


class Reply(NamedTuple):
    text: str
    personal: bool = False  # for the caller's eyes alone
    files: tuple[File, ...] = ()


class Again(NamedTuple):
    """A turn to take in place of a reply."""

    turn: str
    words: list[Words]


@dataclass(frozen=True)
class Context:
    visit: Visit
    caller: Caller
    arguments: str

    @property
    def bot(self) -> Bot:
        return self.visit.bot

    @property
    def message(self) -> Message:
        return self.visit.item.message

    @property
    def speaker(self) -> Speaker:
        return self.visit.speaker(self.caller)

    @property
    def is_admin(self) -> bool:
        return self.caller.role == Role.ADMIN

    @property
    def verb(self) -> tuple[str, str]:
        """The first word, in lower case, and the rest."""
        first, *rest = self.arguments.split(maxsplit=1) or [""]
        return first.lower(), "".join(rest)

    async def write(self, change: Callable[[Tx], T]) -> T:
        return await self.visit.write(change)

    def require_direct(self) -> None:
        if not self.message.chat.direct:
            raise Refusal("That works only in a direct chat with me.")

    def require_group(self) -> None:
        if self.message.chat.direct:
            raise Refusal("That works only in a group.")

    def require(self, role: Role) -> None:
        if self.caller.role < role:
            who = "an admin" if role == Role.ADMIN else "an admin or a moderator of this group"
            raise Refusal(f"Only {who} can do that.")


def section(title: str, lines: list[str]) -> str:
    items = (f"- {' '.join(line.split())}" for line in lines)
    return "\n".join([f"**{title}**", *items]) if lines else ""


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
