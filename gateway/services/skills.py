"""Lists and deletes a chat's skills, and passes one on to everybody through an admin's review."""

import asyncio
from dataclasses import dataclass
from typing import NamedTuple

from agent_core.archive.database import Database
from agent_core.durations import HOUR
from agent_core.skills.library import Skills
from agent_core.skills.offers import Offer, SkillOffers
from agent_core.skills.types import Skill
from common.i18n import join, tr
from common.names import quote_name
from gateway.access.actor import Actor, Role
from gateway.access.alerts import Alerts
from gateway.cleanup import Cleanup

HOW_TO_REVIEW = tr(
    "Send `/skills show ID` to read one, then `/skills accept ID` or `/skills decline ID`."
)


class SkillListing(NamedTuple):
    """The skills that a chat has."""

    everybodys: list[Skill]
    own: list[Skill]


@dataclass(frozen=True)
class SkillService:
    """Manages skills. Besides `Refusal`, its methods raise `SkillError`, which is fit to show."""

    archive: Database
    skills: Skills
    alerts: Alerts
    cleanup: Cleanup

    @property
    def _offers(self) -> SkillOffers:
        return SkillOffers(self.skills)

    async def list_all(self, actor: Actor) -> SkillListing:
        """Return everybody's skills, and those of the actor's chat."""
        return SkillListing(
            everybodys=await asyncio.to_thread(self.skills.shared),
            own=await asyncio.to_thread(self.skills.local, actor.audience),
        )

    async def delete(self, actor: Actor, name: str) -> None:
        """Delete one of the chat's skills. An admin may also withdraw an accepted one."""
        if not actor.may_write:
            actor.require(Role.MODERATOR)
        await self.archive.write_fenced(
            actor.fence, self.skills.delete, actor.audience, name, admin=actor.is_admin
        )
        await self.cleanup.schedule_scrub(urgent=False)

    async def offer(self, actor: Actor, name: str) -> None:
        """Offer one of the chat's skills to everybody, and tell the admins."""
        offer_id = await self.archive.write_fenced(
            actor.fence, self._offers.offer, actor.audience, name, admin=actor.is_admin
        )
        news = tr(
            "`{account}` offers the skill {name}, id `{id}`.",
            account=actor.account,
            name=quote_name(name),
            id=offer_id,
        )
        topic = f"offer:{actor.account}:{name.lower()}"
        await self.alerts.send(topic, join(" ", [news, HOW_TO_REVIEW]), quiet_for=HOUR)

    async def waiting_offers(self, actor: Actor) -> list[Offer]:
        actor.require(Role.ADMIN)
        return await self.archive.read(self._offers.waiting)

    async def read_offer(self, actor: Actor, offer_id: str) -> str:
        """Return the text of all the files of an offer."""
        actor.require(Role.ADMIN)
        return await self.archive.read(self._offers.offered_text, offer_id)

    async def accept(self, actor: Actor, offer_id: str) -> None:
        """Make an offered skill everybody's."""
        actor.require(Role.ADMIN)
        await self.archive.write_fenced(actor.fence, self._offers.accept, offer_id)

    async def decline(self, actor: Actor, offer_id: str) -> None:
        actor.require(Role.ADMIN)
        await self.archive.write_fenced(actor.fence, self._offers.decline, offer_id)
