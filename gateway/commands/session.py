"""Commands about the conversation's session."""

import time

from agent_core.archive import sessions
from agent_core.archive.database import Tx
from agent_core.archive.sessions import Session
from agent_core.memory import compression
from agent_core.model.errors import ModelError
from agent_core.turn import retake
from gateway.access import budgets
from gateway.background.mirroring import caught_up
from gateway.commands.context import Again, Context, Refusal, Reply
from gateway.commands.personality import in_use
from gateway.health import report
from gateway.queues.shared import SCRUB_LATER


async def _current(context: Context) -> Session | None:
    return await context.bot.archive.read(sessions.current, context.speaker.conversation)


async def _start_afresh(context: Context, *, incognito: bool) -> Session | None:
    """Returns the session that it closed."""
    bot, speaker, now = context.bot, context.speaker, time.time()

    def change(tx: Tx) -> tuple[Session | None, Session | None]:
        if closing := sessions.current(tx, speaker.conversation):
            sessions.close(tx, closing.id, "new", now)
        elif idle := sessions.previous(tx, context.caller.audience, speaker.conversation):
            tx.run("UPDATE sessions SET closed_by = 'new' WHERE id = ?", idle.id)
        if not incognito:
            return closing, None
        where = (speaker.place, speaker.conversation)
        return closing, sessions.start(tx, *where, now, incognito=True, soul=bot.agent.soul())

    closed, opened = await context.write(change)
    if closed:
        await bot.closed(closed)
    if opened:
        await bot.shared.windows.active({opened.id: now})
    return closed


async def new(context: Context) -> str:
    closed = await _start_afresh(context, incognito=False)
    if closed and closed.incognito:
        return "Incognito is over, and nothing of it is kept. This is a fresh session."
    return "This is a fresh session. I still remember the earlier ones."


async def incognito(context: Context) -> str:
    context.require_direct()
    session = await _current(context)
    active = session is not None and session.incognito
    if context.verb[0] in ("off", "stop", "end"):
        return await new(context) if active else "This session is not incognito."
    if not active:
        await _start_afresh(context, incognito=True)
    return "Incognito: I'll keep nothing of this session. It ends with /new, or when it goes idle."


async def stop(context: Context) -> str:
    """A /stop that finds a turn never gets this far."""
    return "There is nothing of yours to stop."


async def _take_back(context: Context, *, again: bool) -> retake.Retaken:
    bot, visit = context.bot, context.visit
    taken = await retake.take_back(
        bot.agent, visit.windows, context.speaker, visit.item.key, again=again
    )
    if taken is None:
        raise Refusal("There is no exchange of yours to take back here.")
    await bot.shared.removed(taken.stale, SCRUB_LATER)
    return taken


async def undo(context: Context) -> str:
    await _take_back(context, again=False)
    return "I've taken back your last exchange, in my memory too."


async def retry(context: Context) -> Again:
    if refusal := await budgets.check(context.bot, context.caller):
        raise Refusal(refusal)
    taken = await _take_back(context, again=True)
    return Again(taken.turn, taken.words)


async def compress(context: Context) -> str:
    bot, session = context.bot, await _current(context)
    cut = await bot.archive.read(compression.all_but_the_last_turn, session) if session else None
    if not (session and cut):
        return "There is nothing to compress yet."
    if refusal := await budgets.check(bot, context.caller):
        return refusal
    await caught_up(bot, session)
    try:
        done = await compression.compress(
            bot.archive, bot.meter, session.id, cut, context.speaker.account
        )
    except ModelError as error:
        return f"I've left the session as it was. {error}"
    if not done:
        return "The session changed meanwhile, so I've left it as it is."
    return "I've replaced the earlier turns by a summary. They stay searchable."


async def status(context: Context) -> Reply:
    bot, config, audience = context.bot, context.bot.config, context.caller.audience
    session = await _current(context)
    window = session and await bot.shared.windows.load(session.id)
    trouble = " (out of reach just now)" if bot.meter.problem else ""
    lines = [f"Model: {config.model.name}{trouble}", f"Personality: {await in_use(context)}"]
    if session:
        size = f", about {window.tokens:,} tokens" if window else ""
        minutes = (time.time() - session.opened_at) // 60
        kind = "incognito, " if session.incognito else ""
        lines.append(f"Session: {kind}{minutes:.0f} min old{size}")
    else:
        lines.append("Session: none is open")
    if bot.honcho is None:
        lines.append("Memory: local")
    elif await bot.honcho.pending(audience) or bot.honcho.problem:
        reason = "out of reach" if bot.honcho.problem else "still deriving"
        lines.append(f"Memory: local, and Honcho (pending: {reason})")
    else:
        lines.append("Memory: local, and Honcho (up to date)")
    if context.is_admin and audience.direct:
        lines += report.describe(
            await report.status(bot.shared, bot.archive, honcho=bool(bot.honcho))
        )
    return Reply("\n".join(f"- {line}" for line in lines))
