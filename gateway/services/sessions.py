"""Acts on a conversation's session: ends it, makes it incognito, undoes a turn or compresses it."""

import math
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from agent_core.archive import sessions
from agent_core.archive.database import Database
from agent_core.archive.messages import NO_TURN
from agent_core.archive.sessions import Session
from agent_core.archive.transaction import Tx
from agent_core.deletion import undo
from agent_core.deletion.undo import TakenBack
from agent_core.memory import compression
from agent_core.memory.history import SessionRules, Speaker
from agent_core.model.errors import ModelError
from agent_core.prompt import layers
from agent_core.turn.sharing import WindowStore
from common.i18n import tr
from common.ids import MessageKey
from gateway.access.actor import Actor
from gateway.access.budgets import Budgets
from gateway.access.errors import Refusal
from gateway.background.summaries import Summaries
from gateway.cleanup import Cleanup
from gateway.queues.state import RedisState

CompressionOutcome = Literal["compressed", "nothing to compress", "changed meanwhile"]


@dataclass(frozen=True)
class HeldConversation:
    """The conversation in which a command was given, while its lease is held.

    Attributes:
        command: The key of the command's message, by which a repeat after a crash is known.
        arrived_at: When the command came into the inbox.
        unanswered: Gives the keys of the conversation's messages that are still being handled.
    """

    speaker: Speaker
    windows: WindowStore
    command: MessageKey
    arrived_at: float
    unanswered: Callable[[], Collection[MessageKey]]


@dataclass(frozen=True)
class SessionService:
    """Acts on the session of the conversation that the actor is in."""

    home: Path
    archive: Database
    state: RedisState
    cleanup: Cleanup
    budgets: Budgets
    summaries: Summaries

    async def start_new(self, actor: Actor, held: HeldConversation) -> Session | None:
        """End the open session, so that the next message starts one. Return what was ended."""
        closed = await self.archive.write_fenced(actor.fence, _end_session, actor, held)
        if closed:
            await self.cleanup.after_close(closed)
        return closed

    async def is_incognito(self, actor: Actor, held: HeldConversation) -> bool:
        """Say whether the actor's direct chat is incognito now."""
        actor.require_direct_chat()
        return await self._incognito_session(held) is not None

    async def start_incognito(self, actor: Actor, held: HeldConversation) -> None:
        """Start a session that leaves no memory, unless one is open."""
        if await self.is_incognito(actor, held):
            return
        now = time.time()

        def start(tx: Tx) -> tuple[Session | None, Session]:
            closed = _end_session(tx, actor, held)
            # The promise holds for all that came into the inbox after the command.
            started = sessions.start(
                tx,
                actor.place,
                held.speaker.conversation,
                held.arrived_at,
                incognito=True,
                soul=layers.soul_hash(self.home),
            )
            sessions.touch(tx, started.id, now)
            return closed, started

        closed, started = await self.archive.write_fenced(actor.fence, start)
        if closed:
            await self.cleanup.after_close(closed)
        await self.state.windows.mark_active({started.id: now})

    async def undo(self, actor: Actor, held: HeldConversation) -> None:
        """Take back the actor's last exchange, with all that its tools did."""
        await self._take_back(actor, held, ask_again=False)

    async def retry(self, actor: Actor, held: HeldConversation) -> TakenBack:
        """Take back the actor's last answer, and return the question for a new turn."""
        await self.budgets.check(actor)
        return await self._take_back(actor, held, ask_again=True)

    async def compress(self, actor: Actor, held: HeldConversation) -> CompressionOutcome:
        """Replace all but the session's last turn by a summary, at the actor's cost."""
        session = await self.archive.read(sessions.current, held.speaker.conversation)
        if session is None:
            return "nothing to compress"
        cut = await self.archive.read(compression.all_but_the_last_turn, session, held.unanswered())
        if cut is None:
            return "nothing to compress"
        await self.budgets.check(actor)
        try:
            compressed = await self.summaries.compress(session, cut, actor.account)
        except ModelError as error:
            raise Refusal(tr("I've left the session as it was. {cause}", cause=error)) from None
        return "compressed" if compressed else "changed meanwhile"

    async def _incognito_session(self, held: HeldConversation) -> Session | None:
        session = await self.archive.read(sessions.current, held.speaker.conversation)
        return session if session and session.incognito else None

    async def _take_back(self, actor: Actor, held: HeldConversation, ask_again: bool) -> TakenBack:
        if session := await self._incognito_session(held):
            taken = await self._take_back_from_window(session, held, ask_again)
        else:
            taken = await self._take_back_from_archive(actor, held, ask_again)
        if taken is None:
            raise Refusal(tr("There is no exchange of yours to take back here."))
        return taken

    async def _take_back_from_archive(
        self, actor: Actor, held: HeldConversation, ask_again: bool
    ) -> TakenBack | None:
        rules = SessionRules(max_age=math.inf, soul_hash=lambda: layers.soul_hash(self.home))
        take_back = partial(undo.retry, rules=rules) if ask_again else undo.undo
        return await self.cleanup.delete(
            lambda deletion: take_back(deletion, actor.audience, held.speaker, held.command),
            urgent=False,
            fence=actor.fence,
        )

    async def _take_back_from_window(
        self, session: Session, held: HeldConversation, ask_again: bool
    ) -> TakenBack | None:
        """An incognito session's turns are only in its window."""
        window = await held.windows.load(session.id)
        last_turn = window.last_turn if window else None
        chosen = await self.archive.write_fenced(
            held.speaker.fence,
            undo.choose_turn,
            session.conversation,
            held.command,
            last_turn or NO_TURN,
        )
        if not chosen.turn or (ask_again and window is None):
            return None
        if window and window.take_back(chosen.turn, keep_question=ask_again):
            await held.windows.save(window)
            await self.cleanup.schedule_scrub(urgent=False)
        return TakenBack(chosen.turn, inputs=[])


def _end_session(tx: Tx, actor: Actor, held: HeldConversation) -> Session | None:
    conversation = held.speaker.conversation
    if session := sessions.current(tx, conversation):
        # A message that still waits in the inbox, and came before this command, stays incognito.
        ended_at = held.arrived_at if session.incognito else time.time()
        sessions.close(tx, session.id, "new", ended_at)
        return session
    previous = sessions.previous(tx, actor.audience, conversation)
    if previous and not previous.incognito:
        sessions.mark_closed_by_command(tx, previous.id)
    return None
