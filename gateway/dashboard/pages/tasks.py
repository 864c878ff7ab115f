"""Scheduled tasks: what /tasks shows."""

from common.i18n import tr
from gateway.access.actor import Role
from gateway.dashboard.page import Action, Confirm, Outcome, Page, Values, Visit


async def _load(visit: Visit) -> Values:
    return {"schedule": await visit.services.tasks.list_all(visit.actor, visit.chat)}


async def _cancel(visit: Visit) -> Outcome:
    if not visit.is_confirmed:
        return Confirm(
            question=tr("Cancel this task?"),
            details=tr("It will not run again, and its owner will be told."),
            button=tr("Cancel the task"),
        )
    await visit.services.tasks.cancel(visit.actor, visit.chat, visit.text("id"))
    return tr("Cancelled.")


PAGE = Page(
    name="tasks",
    title=tr("Scheduled tasks"),
    summary=tr("Reminders and tasks that people have set for the chats that you can read."),
    role=Role.MODERATOR,
    load=_load,
    actions=(Action("cancel", _cancel),),
)
