"""Lists and chooses personalities: for the whole bot, for a group, or for one's direct chat."""

import asyncio
import textwrap
from dataclasses import dataclass
from typing import Literal, NamedTuple

from agent_core.archive import choices
from agent_core.archive.database import Database
from agent_core.prompt import personality
from agent_core.prompt.layers import Layer
from agent_core.settings import Personality
from common.i18n import tr
from gateway.access.actor import Actor, Role
from gateway.access.alerts import Alerts
from gateway.access.errors import Refusal
from gateway.config.editing import set_keys
from gateway.config.live import LiveConfig

Scope = Literal["bot", "group", "direct chat"]

_DESCRIPTION_WIDTH = 120
_BUILT_IN_DESCRIPTIONS = {
    "concise": tr("Answers in as few words as will do"),
    "teacher": tr("Explains one step at a time, with examples"),
    "reviewer": tr("Reviews your work, the most serious problem first"),
    "coach": tr("Helps you name your goal and your next step"),
    "pirate": tr("Speaks like a cheerful pirate captain"),
}


class PersonalityChange(NamedTuple):
    """The outcome of a choice."""

    scope: Scope
    name: str | None  # None if the choice was cleared
    fallback: Layer  # the overlay of a chat that has no choice of its own
    kept_here: str | None  # after a bot-wide choice, this chat's own, which still wins


@dataclass(frozen=True)
class PersonalityService:
    """Switches the overlay that ends the system prompt."""

    archive: Database
    live: LiveConfig
    alerts: Alerts

    def list_all(self) -> dict[str, str]:
        """Return each personality's description, by name and in order."""
        known = personality.catalogue(self.live.current.agent)
        return {name: _describe(name, known[name]) for name in sorted(known)}

    async def in_use(self, actor: Actor) -> Layer:
        """Return the overlay of the actor's chat."""
        return self._overlay(await self.archive.read(choices.get, actor.place, choices.PERSONALITY))

    async def choose(self, actor: Actor, name: str, *, here: bool) -> PersonalityChange:
        """Choose a personality, or clear the choice with "none".

        An admin chooses for the whole bot, unless it is `here`. Others choose for their own chat.
        """
        known = self.list_all()
        if name not in known and name not in personality.NONE:
            names = ", ".join(["none", *known])
            raise Refusal(tr("I have no such personality. Choose from: {names}.", names=names))
        choice = name if name in known else None

        if actor.is_admin and not here:
            return await self._choose_for_bot(actor, choice)
        scope = self._own_scope(actor, choice, here=here)
        await self.archive.write_fenced(
            actor.fence, choices.put, actor.place, choices.PERSONALITY, choice
        )
        return PersonalityChange(scope, choice, self._overlay(None), kept_here=None)

    async def _choose_for_bot(self, actor: Actor, choice: str | None) -> PersonalityChange:
        await asyncio.to_thread(set_keys, self.live.home, {"display.personality": choice or "none"})
        await self.alerts.refresh_config()
        kept_here = await self.archive.read(choices.get, actor.place, choices.PERSONALITY)
        return PersonalityChange("bot", choice, self._overlay(None), kept_here)

    def _own_scope(self, actor: Actor, choice: str | None, *, here: bool) -> Scope:
        if actor.place.is_direct:
            if choice and not (actor.is_admin or self.live.current.display.personal_choice):
                raise Refusal(tr("The operator has turned off personal choices of personality."))
            return "direct chat"
        if here and actor.role >= Role.MODERATOR:
            return "group"
        raise Refusal(
            tr(
                "Only an admin can change the personality bot-wide. For this group, an admin or "
                "moderator can use `/personality NAME here`; for yourself, ask in a direct chat."
            )
        )

    def _overlay(self, place_choice: str | None) -> Layer:
        config = self.live.current
        return personality.choose(config.agent, place_choice, config.display.personality)


def _describe(name: str, voice: str | Personality) -> str:
    """Return a personality's description in one line. Without one, that is its first sentence."""
    if voice == personality.BUILT_IN.get(name):
        return _BUILT_IN_DESCRIPTIONS[name]
    description = voice.description if isinstance(voice, Personality) else ""
    description = description or personality.render(voice).partition(". ")[0]
    lines = textwrap.wrap(" ".join(description.split()), _DESCRIPTION_WIDTH)
    return "".join(lines[:1]) + ("…" if len(lines) > 1 else "")
