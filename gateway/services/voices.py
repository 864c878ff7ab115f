"""Shows what gives the bot its voice, and lets an admin rewrite SOUL.md and the personalities."""

import asyncio
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from adapters import registry
from adapters.messages import Chat
from agent_core import tokens
from agent_core.archive import choices, sessions
from agent_core.archive.database import Database
from agent_core.audience import Audience
from agent_core.prompt import layers, personality
from agent_core.prompt.layers import Layer
from agent_core.prompt.situation import Situation
from agent_core.settings import Personality
from gateway.access.actor import OPERATOR, Actor, Role
from gateway.access.alerts import Alerts
from gateway.communities.directory import Directory
from gateway.config.live import LiveConfig
from gateway.services import prompts, voice_edits
from gateway.services.voice_edits import SavedPersonality, SavedSoul

log = logging.getLogger(__name__)


class ShownLayer(NamedTuple):
    """A layer of the prompt, less what is only the operator's to see.

    Attributes:
        file: The name of its file or folder, with no path. It is empty if it is built in.
        text: Is None if it is withheld.
    """

    name: str
    file: str
    text: str | None
    token_count: int


class Voice(NamedTuple):
    """The texts that can be edited, and the prompt that they give in one chat.

    Attributes:
        candidates: The overlays that could apply there, in the order in which they win.
    """

    soul: SavedSoul
    personalities: dict[str, SavedPersonality]
    layers: list[ShownLayer]
    candidates: list[Layer]
    overlay: Layer
    overlay_token_count: int
    token_count: int


@dataclass(frozen=True)
class VoiceService:
    """Moderators may look, and admins may edit. `PersonalityService` chooses among the results."""

    archive: Database
    live: LiveConfig
    alerts: Alerts
    directory: Directory

    async def describe(self, actor: Actor, chat: Chat) -> Voice:
        """Return the voice in the actor's own chat, which is the only one whose notes it has."""
        actor.require(Role.MODERATOR)
        choice = await self.archive.read(choices.get, actor.place, choices.PERSONALITY)
        audience = await self.directory.audience_in(actor, chat)
        return await asyncio.to_thread(self._read, actor, audience, chat, choice)

    async def save_soul(self, actor: Actor, text: str, *, version: str) -> None:
        """Replace SOUL.md from the next message. An empty text brings the built-in one back."""
        actor.require(Role.ADMIN)
        if await asyncio.to_thread(voice_edits.write_soul, self.live.home, text, version=version):
            log.info("%s changed SOUL.md.", actor.account)
            soul = await asyncio.to_thread(layers.soul_hash, self.live.home.path)
            await self.archive.write(sessions.move_to_soul, soul)

    async def add_personality(self, actor: Actor, name: str, parts: Personality) -> None:
        actor.require(Role.ADMIN)
        await asyncio.to_thread(voice_edits.add_personality, self.live.home, name, parts)
        await self._apply_config(actor)

    async def save_personality(
        self, actor: Actor, name: str, parts: Personality, *, version: str
    ) -> None:
        """Change a personality from the next message, or override a built-in one."""
        actor.require(Role.ADMIN)
        home = self.live.home
        await asyncio.to_thread(voice_edits.write_personality, home, name, parts, version=version)
        await self._apply_config(actor)

    async def remove_personality(self, actor: Actor, name: str, *, version: str) -> None:
        """Delete a personality, or restore a built-in one."""
        actor.require(Role.ADMIN)
        home = self.live.home
        await asyncio.to_thread(voice_edits.remove_personality, home, name, version=version)
        await self._apply_config(actor)

    async def _apply_config(self, actor: Actor) -> None:
        log.info("%s changed the personalities.", actor.account)
        await self.alerts.refresh_config()

    def _read(self, actor: Actor, audience: Audience, chat: Chat, choice: str | None) -> Voice:
        home = self.live.home
        config = self.live.current
        prompt = prompts.of_chat(home.path, config, audience, _situation_in(chat, actor), choice)
        return Voice(
            soul=voice_edits.read_soul(home),
            personalities=voice_edits.read_personalities(config.agent),
            layers=[_shown_to(actor, layer) for layer in prompt.layers],
            candidates=[*personality.candidates(config.agent, choice, config.display.personality)],
            overlay=prompt.overlay,
            overlay_token_count=tokens.estimate(prompt.overlay.text),
            token_count=prompt.estimate_tokens(),
        )


def _situation_in(chat: Chat, actor: Actor) -> Situation:
    platform = registry.describe(chat.platform)
    return Situation(
        platform=platform.title,
        chat=chat.title,
        is_public=chat.public,
        command_prefix=platform.command_prefix,
        role="admin" if actor.is_admin else "moderator",
    )


def _shown_to(actor: Actor, layer: Layer) -> ShownLayer:
    # A project's AGENTS.md is written for its developers, and may name commands and keys.
    is_withheld = layer.name == layers.PROJECT_CONTEXT and actor is not OPERATOR
    return ShownLayer(
        name=layer.name,
        file="" if layer.source == layers.BUILT_IN else Path(layer.source).name,
        text=None if is_withheld else layer.text,
        token_count=tokens.estimate(layer.text),
    )
