"""What the bot hears in a group, and what it keeps there."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from adapters.messages import Chat
from agent_core.archive import choices, people, representations, sessions
from agent_core.archive.database import Database
from agent_core.archive.representations import AI
from agent_core.archive.transaction import Tx
from agent_core.deletion import erasure
from agent_core.notes.store import Notes
from agent_core.skills.library import Skills
from gateway.access import listening
from gateway.access.actor import Actor, Role
from gateway.cleanup import Cleanup
from gateway.config.live import LiveConfig
from gateway.config.schema import ChatMode

_SUMMARIES_SHOWN = 5


class GroupMemory(NamedTuple):
    """What a group's moderators may see. Its members' own representations are theirs alone."""

    notes: list[str]
    behaviour: list[str]
    summaries: list[str]
    skills: list[str]


@dataclass(frozen=True)
class GroupService:
    """Acts on the group that the actor is in."""

    home: Path
    archive: Database
    live: LiveConfig
    cleanup: Cleanup

    async def set_opted_out(self, actor: Actor, opted_out: bool) -> None:
        """Record whether the bot must ignore what the actor says to others, in every group."""
        await self.archive.write_fenced(
            actor.fence, people.set_overhear, actor.account, not opted_out
        )

    async def mode(self, actor: Actor, chat: Chat) -> ChatMode:
        """Return which of a channel's messages the bot hears and answers."""
        actor.require_group()
        return await self.archive.read(listening.mode_of, chat, self.live.current)

    async def set_mode(self, actor: Actor, chat: Chat, mode: ChatMode) -> None:
        self.require_moderator(actor)
        await self.archive.write_fenced(actor.fence, listening.set_mode, chat, mode)

    async def memory(self, actor: Actor) -> GroupMemory:
        """Return what the bot remembers of the group."""
        self.require_moderator(actor)
        audience = actor.audience

        def read(tx: Tx) -> GroupMemory:
            notes = Notes(self.home).read(audience)
            behaviour = representations.newest_here(tx, audience, [AI])
            latest = sessions.summarised(tx, audience, _SUMMARIES_SHOWN)
            return GroupMemory(
                notes=[*notes["memory"], *notes["user"]],
                behaviour=[found.text for found in behaviour],
                summaries=[session.summary or "" for session in latest],
                skills=[skill.name for skill in Skills(self.home).local(audience)],
            )

        return await self.archive.read(read)

    async def reset_memory(self, actor: Actor) -> None:
        """Erase the group's messages, summaries, notes and skills."""
        self.require_moderator(actor)
        await self.cleanup.delete(
            lambda deletion: erasure.erase_place(deletion, actor.place),
            urgent=True,
            fence=actor.fence,
        )

    async def set_locked(self, actor: Actor, locked: bool) -> None:
        """Choose whether only moderators may have the group's notes and skills changed."""
        self.require_moderator(actor)
        await self.archive.write_fenced(
            actor.fence, choices.switch, actor.place, choices.LOCKED, locked
        )

    @staticmethod
    def require_moderator(actor: Actor) -> None:
        """Raise Refusal unless the actor is in a group, and moderates it."""
        actor.require_group()
        actor.require(Role.MODERATOR)
