"""Lists and cancels a person's reminders, wherever they made them."""

from dataclasses import dataclass

from agent_core.archive import reminders
from agent_core.archive.database import Database
from agent_core.archive.reminders import Reminder
from agent_core.reminders import store
from common.i18n import tr
from gateway.access.actor import Actor
from gateway.access.errors import Refusal


@dataclass(frozen=True)
class ReminderService:
    """Acts on the actor's own reminders. What it returns is for their eyes alone."""

    archive: Database

    async def list_all(self, actor: Actor) -> list[Reminder]:
        """Return the actor's reminders, soonest first."""
        return await self.archive.read(reminders.readable, actor.person.audience)

    async def cancel(self, actor: Actor, id: str) -> None:
        """Cancel one of the actor's reminders, by its whole or its short id."""
        audience = actor.person.audience
        if not await self.archive.write_fenced(actor.fence, store.cancel, audience, id):
            raise Refusal(tr("You have no reminder with that id. /reminders lists them."))
