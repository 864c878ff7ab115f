"""Stores what is only overheard, many people's messages at a time, so that a busy chat is cheap."""

import asyncio
import logging

from agent_core.archive.fences import Superseded
from gateway import outages
from gateway.conversation import pipeline
from gateway.conversation.batch.context import BatchContext, Request
from gateway.conversation.steps import handlers
from gateway.queues.items import Outgoing

log = logging.getLogger(__name__)


async def remember_all(each: list[BatchContext]) -> None:
    """Check each message by itself, and then store and finish them together.

    Args:
        each: One batch for each message. One that is given an attempt is handled by itself.
    """
    try:
        await _remember_together(each)
    except Exception as error:  # a fault of ours, which only one of the messages may have met
        if isinstance(error, Superseded) or outages.is_outage(error):
            raise
        log.exception("Some overheard messages failed, and are tried one by one.")
        for batch in each:
            await batch.save_attempt()


async def _remember_together(each: list[BatchContext]) -> None:
    heard: list[Request] = []
    done = []
    replies: list[Outgoing] = []
    # All at once, so that the archive's threads do not wait for this one between the reads.
    outcomes = await asyncio.gather(*map(pipeline.admit, each), return_exceptions=True)
    for batch, outcome in zip(each, outcomes, strict=True):
        if isinstance(outcome, BaseException):
            raise outcome
        if not isinstance(outcome, Request):
            replies += outcome
        elif outcome.kind == "overhear":
            heard.append(outcome)
        else:  # the bot has been told to answer everything meanwhile
            await batch.save_attempt()
            continue
        done += batch.entries
    await handlers.remember_all(heard)
    await each[0].mailbox.finish(done, replies)
