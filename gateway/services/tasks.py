"""Shows moderators what is scheduled for their community's chats, and lets them cancel it."""

import logging
from dataclasses import dataclass
from typing import NamedTuple

from adapters.messages import Chat, Sender
from adapters.readers import Membership
from agent_core.archive import chats, messages, people, reminders
from agent_core.archive.database import Database
from agent_core.archive.reminders import Reminder
from agent_core.archive.transaction import Tx
from agent_core.reminders import store
from common.i18n import tr
from common.ids import AccountId
from common.names import quote_name, quote_words
from common.stored_json import UnreadableEntry
from gateway.access import places
from gateway.access.actor import OPERATOR, Actor, Role
from gateway.access.errors import Refusal
from gateway.access.scopes import Scope
from gateway.communities.directory import Directory
from gateway.communities.spaces import Space
from gateway.config.live import LiveConfig
from gateway.queues.items import Origin
from gateway.queues.state import RedisState

log = logging.getLogger(__name__)

_GONE = tr("That has just run, or been cancelled.")


class ScheduledTask(NamedTuple):
    """A task or a reminder that is set for a group, as far as the group's readers may know it.

    Its time zone and its cron expression would say where its owner lives, so they are left out.

    Attributes:
        owner_name: The one that they go by in that chat, if the bot has heard them there.
        is_task: The model carries it out. Otherwise it is sent as written.
    """

    id: str
    owner: AccountId
    owner_name: str
    chat: Chat
    text: str
    is_task: bool
    due_at: int
    repeats: bool


class Schedule(NamedTuple):
    """What the actor may see, soonest first, and whether a platform's silence may hide more."""

    tasks: list[ScheduledTask]
    is_complete: bool


@dataclass(frozen=True)
class TaskService:
    """Acts on the scope of the actor's chat or, in an admin's direct chat, on every group.

    Either way it reaches only the chats that the actor can read now, and never a direct chat.
    For the operator, those are the open chats.
    """

    archive: Database
    state: RedisState
    live: LiveConfig
    directory: Directory

    async def list_all(self, actor: Actor, chat: Chat) -> Schedule:
        """Return what is scheduled. It is for the actor's eyes alone."""
        actor.require(Role.MODERATOR)
        candidates = await self.archive.read(self._in_scope, chat)
        if actor is OPERATOR:
            return await self._in_open_chats(candidates)
        elsewhere = [task for task in candidates if not _is_shown_by(chat, task.chat)]
        spaces = list({Space.of(task.chat) for task in elsewhere})
        memberships = await self.directory.memberships_unless_blocked(actor.person, spaces)
        tasks = [
            task
            for task in candidates
            if _is_shown_by(chat, task.chat)
            or _may_read(memberships[Space.of(task.chat)], task.chat)
        ]
        surveys = self.directory.surveys
        answers = [await surveys.ask_membership(actor.account, space) for space in spaces]
        return Schedule(tasks, is_complete=None not in answers)

    async def get(self, actor: Actor, chat: Chat, id: str) -> ScheduledTask:
        """Return one that the actor has been shown, by its whole id."""
        for task in (await self.list_all(actor, chat)).tasks:
            if task.id == id:
                return task
        raise Refusal(_GONE)

    async def cancel(self, actor: Actor, chat: Chat, typed: str) -> ScheduledTask:
        """Cancel one, by its whole or its short id, and tell its owner."""
        schedule = await self.list_all(actor, chat)
        found = [task for task in schedule.tasks if store.has_id(task.id, typed)]
        if len(found) > 1:
            ids = ", ".join(f"`{task.id}`" for task in found)
            raise Refusal(tr("Several have that id. Give one of these: {ids}.", ids=ids))
        if not found:
            raise Refusal(tr("Nothing that you can see has that id. /tasks lists them."))
        task = found[0]
        if not await self.archive.write_fenced(actor.fence, _delete, task.id):
            raise Refusal(_GONE)
        await self._tell_owner(actor, task)
        return task

    async def _in_open_chats(self, candidates: list[ScheduledTask]) -> Schedule:
        """Go by a task's channel and not its place: it may have left its pool since it was set."""
        audience = await self.directory.audience_moderated_by(OPERATOR)
        open_chats = await self.archive.read(chats.readable, audience)
        channels = {(known.space, id) for known in open_chats for id in known.channels}
        tasks = [
            task
            for task in candidates
            if not task.chat.private_thread and (Space.of(task.chat).name, task.chat.id) in channels
        ]
        return Schedule(tasks, await self.directory.has_all_answers_for(OPERATOR))

    def _in_scope(self, tx: Tx, asked_in: Chat) -> list[ScheduledTask]:
        config = self.live.current
        scope = None if asked_in.direct else Scope.of_chat(asked_in, config)
        tasks = []
        for reminder in reminders.for_groups(tx):
            chat = _destination_of(reminder)
            if chat is None or chat.direct:
                continue
            if scope and not scope.includes(places.channel_place(chat)):
                continue
            place = places.place_of(chat, reminder.account, config)
            task = ScheduledTask(
                id=reminder.id,
                owner=reminder.account,
                owner_name=messages.name_used_in(tx, place, reminder.account),
                chat=chat,
                text=reminder.text,
                is_task=bool(reminder.task),
                due_at=reminder.due_at,
                repeats=bool(reminder.cron or reminder.every_minutes),
            )
            tasks.append(task)
        return tasks

    async def _tell_owner(self, actor: Actor, task: ScheduledTask) -> None:
        if task.owner == actor.account or await self.archive.read(people.is_blocked, task.owner):
            return
        news = tr(
            "A moderator has cancelled what you scheduled for {chat}: {text}",
            chat=quote_name(task.chat.title or task.chat.id),
            text=quote_words(store.shorten(task.text)),
        )
        owner = Sender.from_account(task.owner)
        await self.state.mailboxes.tell(owner, f"cancelled:{task.id}", news)


def _destination_of(reminder: Reminder) -> Chat | None:
    try:
        return Origin.decode(reminder.origin).chat
    except UnreadableEntry as error:  # it never fires, and the admins are told when it falls due
        log.warning("Reminder %s cannot be read, so no moderator sees it: %s", reminder.id, error)
        return None


def _is_shown_by(asked_in: Chat, chat: Chat) -> bool:
    """Say whether writing in one chat shows that the actor can read another."""
    if chat.private_thread:  # no platform's membership says who is in one
        return chat.conversation == asked_in.conversation
    return not asked_in.direct and places.channel_place(chat) == places.channel_place(asked_in)


def _may_read(membership: Membership, chat: Chat) -> bool:
    return not chat.private_thread and membership.can_follow(chat)


def _delete(tx: Tx, id: str) -> bool:
    reminder = reminders.get(tx, id)
    return reminder is not None and reminders.delete(tx, [reminder]) > 0
