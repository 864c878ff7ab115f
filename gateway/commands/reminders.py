"""/reminders and /tasks."""

from agent_core.reminders.store import describe, short_id, shorten
from agent_core.tags import describe_time
from common.i18n import join, tr
from common.names import quote_name, quote_words
from gateway.access.errors import Refusal
from gateway.commands.context import CommandContext
from gateway.commands.layout import paragraphs, section
from gateway.commands.naming import describe_person
from gateway.services.tasks import ScheduledTask

_TASKS_SHOWN = 100


async def reminders(context: CommandContext) -> str:
    """List one's reminders, or cancel one."""
    service = context.services.reminders
    if context.subcommand == "cancel":
        await service.cancel(context.actor, context.rest)
        return tr("Cancelled.")
    found = await service.list_all(context.actor)
    if not found:
        return tr("You have no reminders. Just ask me for one.")
    return paragraphs(
        section(tr("Your reminders"), map(describe, found)),
        tr("`/reminders cancel ID` cancels one."),
    )


async def tasks(context: CommandContext) -> str:
    """List what anybody has scheduled for this community's chats, or cancel one."""
    service = context.services.tasks
    chat = context.message.chat
    usage = tr("`/tasks cancel ID` cancels one, and tells its owner.")
    if context.subcommand == "cancel":
        task = await service.cancel(context.actor, chat, context.rest)
        return tr("Cancelled: {task}", task=_describe_task(task))
    if context.subcommand:
        raise Refusal(join(" ", [tr("/tasks lists what is scheduled."), usage]))

    found, is_complete = await service.list_all(context.actor, chat)
    caveat = "" if is_complete else tr("The platform isn't saying which other chats you can read.")
    if not found:
        return paragraphs(tr("Nothing is scheduled in the chats that you can read."), caveat)
    lines = map(_describe_task, found[:_TASKS_SHOWN])
    return paragraphs(section(tr("Scheduled ({count})", count=len(found)), lines), caveat, usage)


def _describe_task(task: ScheduledTask) -> str:
    when = describe_time(task.due_at)
    text = quote_words(shorten(task.text))
    parts = [
        short_id(task.id),
        tr("{when}, repeats", when=when) if task.repeats else when,
        tr("in {chat}", chat=quote_name(task.chat.title or task.chat.id)),
        describe_person(task.owner, task.owner_name),
        tr("Task: {text}", text=text) if task.is_task else text,
    ]
    return join(" · ", parts)
