"""Shows a reply in the chat while it is being made."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from functools import partial

from adapters.errors import PlatformError
from adapters.messages import WATCHED_SECONDS, Command, Progress
from agent_core.archive.fences import Superseded
from agent_core.turn.request import ReplyProgress
from common.i18n import render, tr
from gateway.conversation.batch.context import BatchContext
from gateway.outages import retry_until_available
from gateway.queues.buttons import ButtonSet, Choice
from gateway.queues.items import Outgoing
from gateway.queues.worker import wait_for

log = logging.getLogger(__name__)

FIRST_AFTER = 0.2  # seconds; a quicker reply needs no preview
_LAST_UPDATE_SECONDS = 10
_STOP_SECONDS = 3600  # for which a turn's stop button works
_STOP = Choice(tr("Stop"), Command("stop"))


@dataclass
class Preview:
    """What is being shown.

    Attributes:
        updating: A lock to hold in order to keep it still.
        opened_with_answer: Its message was posted with the model's words, and no tool has been
            shown since. It is None until this try has posted a message.
        can_be_stopped: Its stop button has been recorded.
    """

    progress: ReplyProgress
    updating: asyncio.Lock
    opened_with_answer: bool | None = None
    can_be_stopped: bool = False


@contextlib.asynccontextmanager
async def previewing(batch: BatchContext) -> AsyncIterator[Preview]:
    """Show the turn's progress until the block ends.

    The preview's handle is stored with the attempt, so that the reply can take its place even
    after a crash.
    """
    preview = Preview(ReplyProgress(), asyncio.Lock())
    done = asyncio.Event()
    task = asyncio.create_task(_keep_updating(batch, preview, done))
    try:
        yield preview
    finally:
        done.set()
        try:
            # An update under way may be creating the message that the reply must replace.
            await asyncio.wait_for(task, _LAST_UPDATE_SECONDS)
        except TimeoutError:
            log.warning("A preview's last update took too long, and was given up.")
        except Exception:  # the reply matters more than its preview
            log.exception("A preview failed.")


async def clear_preview(batch: BatchContext) -> None:
    """Take away a preview that no reply will replace."""
    if not batch.attempt.preview:
        return
    try:
        await batch.adapter.clear(batch.target, batch.attempt.preview)
    except PlatformError as error:
        log.warning("A preview could not be removed: %s", error)
    else:
        batch.attempt.preview = ""


async def notifying(batch: BatchContext, reply: Outgoing) -> Outgoing:
    """Return a reply as a new message, and remove its preview. An edit would notify nobody.

    If the preview cannot be removed, the reply takes its place after all.
    """
    if not (reply.preview and reply.target):
        return reply
    await clear_preview(batch)
    if batch.attempt.preview:
        return reply
    # Under the preview's own key, an adapter could take it for a repeat of what was just removed.
    return replace(reply, target=replace(reply.target, key=f"{reply.key}:anew"), preview="")


def needs_notification(batch: BatchContext, preview: Preview) -> bool:
    """Say whether the asker may have left, with no notification of how the answer begins."""
    if preview.opened_with_answer is None:
        return False
    # Words from before a tool, such as "Let me see", were not the answer.
    was_announced = preview.opened_with_answer and not preview.progress.earlier_text
    has_waited = time.time() > batch.main_item.message.sent_at + WATCHED_SECONDS
    return has_waited and not was_announced


async def _keep_updating(batch: BatchContext, preview: Preview, done: asyncio.Event) -> None:
    if batch.main_item.is_scheduled:  # nobody is waiting for it, and it may have nothing to report
        return
    pause = FIRST_AFTER
    while not await wait_for(done, pause):
        if not (batch.calls_bot or preview.progress.text):
            continue  # the model may yet find that the message was not meant for it
        if batch.mailbox.unsent and not batch.attempt.preview:
            continue  # it would stand above the replies that are still to be sent
        pause = batch.adapter.preview_interval(batch.main_item.message.chat)
        if batch.lease.valid and not preview.updating.locked():
            async with preview.updating:
                await _update(batch, preview)


async def _update(batch: BatchContext, preview: Preview) -> None:
    attempt = batch.attempt
    message = batch.main_item.message
    activity = render(preview.progress.activity, batch.reader)
    shown = Progress(preview.progress.text, activity, batch.language)
    has_words = bool(shown.text)
    stop = _stop_button(batch).written_for(batch.reader)
    target = replace(batch.target, buttons=stop.as_buttons(message.sender), silent=not has_words)
    try:
        handle = await batch.adapter.show(target, shown, attempt.preview)
        # Typing and a draft have no such button, so they cost no write.
        if (handle or target.reply_token) and not preview.can_be_stopped:
            record = partial(batch.deps.state.buttons.add, stop, message.chat, message.sender)
            await retry_until_available(record)
            preview.can_be_stopped = True
        if handle != attempt.preview:
            attempt.preview = handle
            preview.opened_with_answer = has_words
            await retry_until_available(batch.save_attempt)
        if shown.activity and preview.opened_with_answer:
            preview.opened_with_answer = False
    except (PlatformError, Superseded) as error:
        log.info("A preview was skipped (%s).", type(error).__name__)


def _stop_button(batch: BatchContext) -> ButtonSet:
    """Its id is the same after a crash, so a button that is already in the chat goes on working."""
    key = batch.main_item.key
    return ButtonSet((_STOP,), seconds=_STOP_SECONDS, during=key, on_preview=True, id=f"stop:{key}")
