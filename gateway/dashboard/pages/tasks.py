"""Scheduled tasks: what /tasks shows."""

from common.i18n import tr
from gateway.access.actor import Role
from gateway.dashboard import lists
from gateway.dashboard.page import Action, Confirm, Outcome, Page, Values, Visit
from gateway.services.lookup import paginate

_PER_PAGE = 50


async def _load(visit: Visit) -> Values:
    schedule = await visit.services.tasks.list_all(visit.actor, visit.chat)
    return {
        "tasks": paginate(schedule.tasks, lists.page_number(visit), _PER_PAGE),
        "is_complete": schedule.is_complete,
    }


async def _cancel(visit: Visit) -> Outcome:
    if not visit.is_confirmed:
        return Confirm(
            question=tr("Cancel this task?"),
            details=tr("It will not run again, and its owner will be told."),
            button=tr("Cancel the task"),
        )
    task = await visit.services.tasks.get(visit.actor, visit.chat, visit.text("id"))
    await visit.services.tasks.cancel(visit.actor, visit.chat, task.id)
    return tr("Cancelled.")


PAGE = Page(
    name="tasks",
    title=tr("Scheduled tasks"),
    summary=tr("Reminders and tasks that people have set for the chats that you can read."),
    role=Role.MODERATOR,
    load=_load,
    actions=(Action("cancel", _cancel),),
)
