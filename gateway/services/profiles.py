"""Shows, sets and clears the profile that goes with a person into every chat."""

from dataclasses import dataclass

from agent_core.archive import profile_offers, profiles
from agent_core.archive.database import Database
from agent_core.memory import profile
from common.i18n import tr
from gateway.access.actor import Actor
from gateway.access.errors import Refusal, require_same_offer
from gateway.cleanup import Cleanup


def checked_profile(text: str) -> str:
    """Return a profile as it will be stored, or raise Refusal if it is too long."""
    text = profile.tidy(text)
    if len(text) > profile.MAX_CHARACTERS:
        raise Refusal(
            tr(
                "That has {count} characters, and a profile can have {limit}. Shorten it.",
                count=len(text),
                limit=profile.MAX_CHARACTERS,
            )
        )
    return text


@dataclass(frozen=True)
class ProfileService:
    """Acts on the actor's own profile."""

    archive: Database
    cleanup: Cleanup

    async def get(self, actor: Actor) -> str:
        """Return the actor's profile, or nothing."""
        return await self.archive.read(profiles.of_account, actor.account)

    async def save(self, actor: Actor, text: str) -> str:
        """Replace the actor's profile, or clear it with an empty text. Return it as stored."""
        text = checked_profile(text)
        await self.archive.write_fenced(actor.fence, profile.save, actor.person, text)
        await self.cleanup.schedule_scrub(urgent=False)  # for the text that it replaces
        return text

    async def accept_offer(self, actor: Actor, offer_id: str = "") -> str:
        """Save the profile that the bot has just offered the actor, and return it."""
        offer = await self.archive.read(profile.waiting_offer, actor.person)
        require_same_offer(offer_id, offer.offer_id if offer else None)
        if offer is None:
            raise Refusal(
                tr("No profile is waiting for your yes. To set one, send `/profile TEXT`.")
            )
        return await self.save(actor, offer.text)

    async def decline_offer(self, actor: Actor, offer_id: str = "") -> None:
        offer = await self.archive.read(profile.waiting_offer, actor.person)
        require_same_offer(offer_id, offer.offer_id if offer else None)
        await self.archive.write_fenced(actor.fence, profile_offers.delete, actor.account)
