"""Shows and sets the language of the bot's own messages to a person."""

from dataclasses import dataclass

from agent_core.archive.database import Database
from common import languages
from common.i18n import tr
from gateway.access.actor import Actor
from gateway.access.errors import Refusal
from gateway.access.languages import Preference, choose, preference_of
from gateway.config.live import LiveConfig


@dataclass(frozen=True)
class LanguageService:
    """Acts on the actor's own language."""

    archive: Database
    live: LiveConfig

    async def preference(self, actor: Actor) -> Preference:
        return await self.archive.read(preference_of, actor.person)

    async def current(self, actor: Actor) -> str:
        """Return the language that the actor is written to in."""
        preference = await self.preference(actor)
        return preference.language(self.live.current)

    async def choose(self, actor: Actor, typed: str) -> str:
        """Save the language that a tag or a name stands for, and return it."""
        language = languages.find(typed)
        if language is None:
            raise Refusal(tr("I don't have that language. /language lists the ones that I have."))
        await self.archive.write_fenced(actor.fence, choose, actor.person, language)
        return language

    async def clear(self, actor: Actor) -> str:
        """Drop the actor's choice, and return the language that applies without it."""
        await self.archive.write_fenced(actor.fence, choose, actor.person, None)
        return await self.current(actor)
