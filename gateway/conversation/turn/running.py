"""Runs one turn for a batch, showing its progress, unless a /stop ends it."""

import asyncio
import base64
import logging
import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from adapters import registry
from agent_core.archive import messages, profile_offers, questions, reminders
from agent_core.archive.messages import NO_TURN
from agent_core.archive.questions import Question
from agent_core.audience import Audience
from agent_core.model.errors import ModelError
from agent_core.prompt.situation import Situation, SpeakerRole
from agent_core.tools.base import Rights
from agent_core.turn.journal import FinishedCall
from agent_core.turn.request import TurnRequest, TurnResult
from common.i18n import join, tr
from common.ids import MessageKey, SessionId, TurnId
from gateway.access.actor import Role
from gateway.access.languages import Preference
from gateway.cleanup import DELETE_FILE
from gateway.conversation.batch.context import BatchContext, Request, StartOver, Stopped
from gateway.conversation.batch.dependencies import RetryTurn
from gateway.conversation.turn import incognito, offers, posting, resuming, thread_context
from gateway.conversation.turn.approval import Approval
from gateway.conversation.turn.inputs import InputReader
from gateway.conversation.turn.preview import (
    Preview,
    clear_preview,
    needs_notification,
    notifying,
    previewing,
)
from gateway.conversation.turn.quoted_files import QuotedFiles
from gateway.queues.buttons import ButtonSet
from gateway.queues.items import MAX_FILE_BYTES, File, Incoming, Origin, Outgoing

log = logging.getLogger(__name__)

MAX_RESTARTS = 2  # after which a turn goes without the community's other chats

_KEPT_CHANGING = tr(
    "(The other chats that I was reading kept changing, so I answered without them.)"
)
_ROLES: dict[Role, SpeakerRole] = {Role.MODERATOR: "moderator", Role.ADMIN: "admin"}
_DELETE_FILES_AFTER = 600  # seconds; a crash before the reply is stored would need them again


class _Answer(NamedTuple):
    text: str = ""
    files: tuple[File, ...] = ()
    turn: TurnId = NO_TURN
    offer: int = 0  # the id of a question that it offers to pass on
    buttons: ButtonSet | None = None


@dataclass(frozen=True)
class _AttemptJournal:
    """Keeps a turn's finished tool calls with its attempt. See `ToolJournal`."""

    batch: BatchContext

    @property
    def calls(self) -> list[FinishedCall]:
        return self.batch.attempt.finished_calls

    async def save(self) -> None:
        await self.batch.save_attempt()


async def run_turn(request: Request, retry: RetryTurn | None = None) -> list[Outgoing]:
    """Run one model turn for the batch, and return its replies.

    Raises:
        Stopped: A /stop ended the turn.
        StartOver: More of its question has come.
    """
    batch = request.batch
    async with previewing(batch) as preview:
        answering = asyncio.create_task(_answer(request, retry, preview))
        endings: list[asyncio.Future[Any]] = [answering, batch.stop]
        try:
            await asyncio.wait([*endings, batch.afterthought], return_when=asyncio.FIRST_COMPLETED)
            if preview.progress.has_step and not answering.done():  # too late to start over
                await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        finally:
            answering.cancel()
            await asyncio.gather(answering, return_exceptions=True)
    if answering.cancelled() and batch.stop.done():
        raise Stopped
    if answering.cancelled():
        await clear_preview(batch)
        raise StartOver

    answer = answering.result()
    request.deps.metrics.turn_seconds.labels(batch.adapter.platform).observe(
        time.time() - batch.arrived_at
    )
    if not (answer.text or answer.files):
        if batch.target.reply_token:  # it shows "thinking" until it is answered
            return [batch.reply(tr("I have nothing to add."))]
        await clear_preview(batch)
        return []
    reply = batch.reply(answer.text, files=answer.files)
    if needs_notification(batch, preview):
        reply = await notifying(batch, reply)
    return [replace(reply, turn=answer.turn, offer=answer.offer, buttons=answer.buttons)]


async def _answer(request: Request, retry: RetryTurn | None, preview: Preview) -> _Answer:
    deps = request.deps
    batch = request.batch
    audience = await deps.directory.audience_in(request.actor, request.message.chat)
    # Other people's edits in other chats must not run up this person's bill without end.
    gives_up_sharing = batch.attempt.restarts > MAX_RESTARTS and bool(audience.shared)
    memory = deps.memory.view(request.actor.audience if gives_up_sharing else audience)
    ended_session = await _ended_session(request, retry)

    reader = InputReader(batch, memory, preview.progress)
    quoted_files = QuotedFiles(batch, await thread_context.gather(request))
    if retry:
        inputs = retry.inputs
    else:
        inputs = await reader.read_all(quoted_files.added_to(await _unanswered(batch)))
    if not (inputs or retry):
        return _Answer(join("\n", reader.complaints))

    message = request.message
    turn = TurnRequest(
        turn=retry.turn if retry else TurnId(batch.main_item.key),
        speaker=request.speaker,
        inputs=inputs,
        rights=Rights(admin=request.actor.is_admin, may_write=request.actor.may_write),
        situation=_situation_of(request),
        origin=Origin(message.chat, replace(message.sender, name="", moderator=False)).encode(),
        approve=Approval(batch, preview).ask,
        route=partial(posting.origin_in, request),
        may_spend=partial(deps.budgets.allows, request.actor),
        progress=preview.progress,
        windows=batch.windows,
        journal=_AttemptJournal(batch),
        unanswered=batch.mailbox.message_keys,
        quoted=await quoted_files.described(reader),
        scheduled=request.kind == "task",
        last_run=await _last_run(batch),
        is_post=batch.is_post,
        is_retry=retry is not None,
        ended_session=ended_session,
    )
    result = await deps.agent.answer(turn, memory)
    log.info("Answered in session %s.", result.session)

    if result.needs_compression:
        await deps.state.compressions.ensure([result.session])
    files = await _fetch_generated_files(request, result)
    is_silent = result.is_silent
    unread = [*reader.complaints, *quoted_files.complaints()]
    complaints = [] if is_silent and not batch.calls_bot else unread
    caveat = _KEPT_CHANGING if gives_up_sharing and not is_silent else ""
    text = join("\n\n", [result.text, *complaints, files.text, caveat])
    if offer := await _offered_question(request, audience, turn.turn):
        text = join("\n\n", [text, offers.describe(offer, audience)])
        buttons = offers.question_buttons(offer, audience)
        return _Answer(text, files.files, turn.turn, offer.id, buttons)
    return _Answer(
        text, files.files, turn.turn, buttons=await _profile_buttons(request, result, turn.turn)
    )


async def _offered_question(request: Request, audience: Audience, turn: TurnId) -> Question | None:
    """Return the question that a turn has offered to pass on to a community's moderators."""
    if not (audience.is_direct and audience.communities):
        return None
    offer = await request.deps.archive.read(questions.offered_to, request.actor.account)
    return offer if offer and offer.turn == turn else None


async def _profile_buttons(request: Request, result: TurnResult, turn: TurnId) -> ButtonSet | None:
    if not result.offers_profile:
        return None
    offer = await request.deps.archive.read(profile_offers.get, request.actor.account)
    return offers.profile_buttons(offer) if offer and offer.turn == turn else None


async def _ended_session(request: Request, retry: RetryTurn | None) -> SessionId | None:
    """Return the session that the turn belongs in, if that is no longer the open one."""
    session = await incognito.keep_promise(request)
    if session is None:
        question = MessageKey(retry.turn) if retry else request.batch.main_item.key
        session = await resuming.closed_session_of(request, question)
    if session:
        # The turn gives the session a window again. However it ends, the idle job clears that up.
        await request.deps.state.windows.mark_active({session: 0})
    return session


def _situation_of(request: Request) -> Situation:
    message = request.message
    platform = registry.describe(message.chat.platform)
    preference = request.batch.preference or Preference()
    return Situation(
        platform=platform.title,
        chat=message.chat.title,
        is_thread=bool(message.chat.thread),
        is_public=message.chat.public,
        command_prefix=platform.command_prefix,
        role=_ROLES.get(request.actor.role, "member"),
        language=preference.chosen or preference.hint,
        is_called=request.batch.calls_bot,
    )


async def _last_run(batch: BatchContext) -> float:
    """Return when the batch's task was last carried out, or 0 if it is none or never was."""
    id = batch.main_item.reminder
    reminder = await batch.deps.archive.read(reminders.get, id) if id else None
    return reminder.last_run if reminder else 0


async def _unanswered(batch: BatchContext) -> list[Incoming]:
    """Leave out a message that was answered long ago, and that the platform has sent again."""
    if not batch.attempt.fresh:  # then a stored answer is this batch's own, not yet delivered
        return batch.items
    keys = [item.key for item in batch.items]
    answered = await batch.deps.archive.read(messages.already_answered, keys)
    if answered:
        log.info("Answered already.")
    return [item for item in batch.items if item.key not in answered]


async def _fetch_generated_files(request: Request, result: TurnResult) -> _Answer:
    """Return the files that the model or its code wrote. The text names those that failed."""
    files = [
        File(one.name, one.media_type, base64.b64encode(one.content).decode(), one.markdown)
        for one in result.written_files
    ]
    complaints = []
    for file_id in result.file_ids:
        try:
            file = await request.deps.agent.meter.model.download_file(file_id, MAX_FILE_BYTES)
            files.append(File(file.name, file.media_type, base64.b64encode(file.content).decode()))
        except ModelError as error:
            complaints.append(tr("I couldn't fetch a file that I made. {cause}", cause=error))
        await request.deps.state.chores.poke(f"{DELETE_FILE} {file_id}", _DELETE_FILES_AFTER)
    return _Answer(join("\n\n", dict.fromkeys(complaints)), tuple(files))
