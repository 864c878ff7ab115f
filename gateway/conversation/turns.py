"""A turn as the gateway runs it: previewed, open to /stop, and ending in an outbox entry."""

import asyncio
import base64
import logging
import time
from dataclasses import replace

from agent_core.model.errors import ModelError
from agent_core.turn import record
from agent_core.turn.question import Answer, Live, Question
from gateway.access.roles import Caller
from gateway.commands.context import Again
from gateway.conversation import surroundings
from gateway.conversation.interjections import Interjections
from gateway.conversation.reading import Reading
from gateway.conversation.visit import Visit
from gateway.platforms.preview import previewing
from gateway.queues.items import MAX_FILE_BYTES, File, Origin, Outgoing
from gateway.queues.mail import stored_at

log = logging.getLogger(__name__)


async def take(visit: Visit, caller: Caller, again: Again | None) -> list[Outgoing]:
    """Raises Stopped."""
    async with previewing(visit) as preview:
        live, interjections = preview.live, Interjections(visit, preview)
        thinking = asyncio.create_task(_think(visit, caller, again, live, interjections))
        watching = asyncio.create_task(interjections.watch())
        try:
            await asyncio.wait([thinking, watching], return_when=asyncio.FIRST_COMPLETED)
        finally:
            thinking.cancel()
            watching.cancel()
            await asyncio.gather(thinking, watching, return_exceptions=True)
    if thinking.cancelled():
        raise watching.result()
    text, files = thinking.result()
    waited = time.time() - stored_at(visit.batch[0].id)
    visit.bot.metrics.turns.labels(visit.adapter.platform).observe(waited)
    return [visit.reply(text, files=files)] if text or files else []


async def _think(
    visit: Visit, caller: Caller, again: Again | None, live: Live, interjections: Interjections
) -> tuple[str, tuple[File, ...]]:
    bot, items, reading = visit.bot, visit.items, Reading(visit, caller.audience, live)
    if again is None and visit.attempt.fresh:
        done = await bot.archive.read(record.answered, [item.key for item in items])
        items = [item for item in items if item.key not in done]
        if not items:
            log.info("Answered already.")
            return "", ()
    words = again.words if again else [each for i in items if (each := await reading.words(i))]
    if not (words or again):
        return "\n".join(dict.fromkeys(reading.complaints)), ()
    message = visit.item.message
    question = Question(
        turn=again.turn if again else visit.item.key,
        speaker=visit.speaker(caller),
        words=words,
        rights=caller.rights,
        origin=Origin(message.chat, replace(message.sender, name="", moderator=False)).encode(),
        approve=interjections.approve,
        live=live,
        quoted=await surroundings.quoted(visit, caller.audience),
        scheduled=visit.item.kind == "task",
        again=again is not None,
    )
    answer = await bot.agent.answer(question, visit.windows)
    log.info("Answered in session %s.", answer.session)
    await bot.shared.windows.active({answer.session: time.time()})
    if answer.overgrown:
        await bot.shared.compressions.ensure([answer.session])
    files = await _made_files(visit, answer, reading.complaints)
    return "\n\n".join(filter(None, (answer.text, *dict.fromkeys(reading.complaints)))), files


async def _made_files(visit: Visit, answer: Answer, complaints: list[str]) -> tuple[File, ...]:
    model, files = visit.bot.meter.model, []
    for file_id in answer.file_ids:
        try:
            name, media_type, content = await model.take_file(file_id, MAX_FILE_BYTES)
            files.append(File(name, media_type, base64.b64encode(content).decode()))
        except ModelError as error:
            complaints.append(f"I couldn't fetch a file that I made. {error}")
        # Later, since a crash before the reply is stored would need the file again.
        await visit.bot.shared.chores.poke(f"delete-file {file_id}", 600)
    return tuple(files)
