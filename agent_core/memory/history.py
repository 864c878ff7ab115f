"""A conversation's sessions and messages, as a turn reads and adds to them.

A turn has two transactions: one that stores the question, and one that stores the answer.
"""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from agent_core.archive import (
    choices,
    epochs,
    messages,
    people,
    profile_offers,
    questions,
    sessions,
    sources,
    withdrawals,
)
from agent_core.archive.database import Database
from agent_core.archive.epochs import Stale
from agent_core.archive.fences import Fence
from agent_core.archive.messages import NO_TURN, ArchivedMessage, NewMessage
from agent_core.archive.sessions import Session, SummarisedSession
from agent_core.archive.sources import Source
from agent_core.archive.transaction import Tx
from agent_core.attachments.spool import SpooledFile
from agent_core.audience import Audience
from agent_core.memory import provenance
from agent_core.reminders import zones
from common.ids import ConversationId, MessageKey, SessionId, TurnId


class Speaker(NamedTuple):
    """The name of an audience's speaker, the conversation that they are in, and its lease.

    Attributes:
        parent: If the conversation is a thread, that of the chat which the thread is in.
    """

    name: str
    conversation: ConversationId
    fence: Fence
    parent: ConversationId | None = None


class UserInput(NamedTuple):
    """One message of the speaker's."""

    key: MessageKey
    text: str
    at: float
    files: tuple[SpooledFile, ...] = ()


class Overheard(NamedTuple):
    """A message that needs no answer."""

    audience: Audience
    speaker: Speaker
    message: UserInput


class SessionRules(NamedTuple):
    """What it takes to tell whether a session goes on, and to open the next."""

    max_age: float
    soul_hash: Callable[[], str]  # a function, since it reads the disk and is seldom needed


class EnteredSession(NamedTuple):
    """The session that a message belongs to."""

    session: Session
    closed: Session | None  # its predecessor, if that had to be closed to make way for it


class TurnState(NamedTuple):
    """What the archive held when a turn began."""

    session: SummarisedSession
    closed: Session | None  # the session's predecessor, if that has only now been closed
    epoch: int
    zone: str | None
    personality: str | None  # the place's own choice
    input_ids: list[int]  # of the turn's messages, where they are stored
    newest_id: int  # of the session's newest message
    stored_reply: str | None  # set if a crash came after the turn had finished
    sources: list[Source]  # those that a window built now starts with


class Answer(NamedTuple):
    """A turn's words, and what it was given."""

    text: str
    sources: list[Source]  # what was fetched for this turn, and the notes
    in_window: list[Source]  # those, and what was fetched for the earlier turns
    refused: bool = False  # the model would not take the turn's messages


class HistoryView:
    """The sessions and messages of an audience's place."""

    def __init__(self, archive: Database, audience: Audience) -> None:
        self._archive = archive
        self._audience = audience

    async def begin_turn(
        self,
        turn: TurnId,
        speaker: Speaker,
        inputs: Sequence[UserInput],
        *,
        rules: SessionRules,
        store_inputs: bool,
        ended_session: SessionId | None,
    ) -> TurnState:
        """Store a turn's messages in the open session. Doing it again stores nothing more.

        Args:
            ended_session: The session that the messages belong in, if it has ended. The turn then
                takes place in that one, which keeps an exchange whole, or incognito.

        Raises:
            Stale: A message was withdrawn, or the speaker's links have just changed.
        """
        audience = self._audience
        keys = [message.key for message in inputs]

        def begin(tx: Tx) -> TurnState:
            links_now = people.audience_of(tx, audience.place, audience.account).linked
            if links_now != audience.linked or withdrawals.among(tx, keys):
                raise Stale
            entered = None if ended_session else enter_session(tx, audience, speaker, rules)
            session_id = entered.session.id if entered else ended_session
            session = sessions.with_summaries(tx, audience, session_id) if session_id else None
            assert session is not None
            if store_inputs and not session.incognito:
                messages.drop_unasked_copies(tx, keys)
                for message in inputs:
                    messages.add(tx, session, new_message(audience, speaker, message, turn))
                if len(keys) > 1:
                    messages.move_to_turn(tx, session.id, keys, turn)
            profile_offers.delete_unless_from(tx, audience.account, turn)
            questions.delete_offers(tx, audience.account, unless_from=turn)
            reply = messages.by_key(tx, audience, messages.reply_key(turn))
            return TurnState(
                session=session,
                closed=entered.closed if entered else None,
                epoch=epochs.of_session(tx, session.id),
                zone=zones.known_to(tx, audience),
                personality=choices.get(tx, audience.place, choices.PERSONALITY),
                input_ids=messages.ids_of(tx, session.id, keys),
                newest_id=messages.newest_id(tx, session.id),
                stored_reply=reply.text if reply else None,
                sources=_earlier_places(tx, audience),
            )

        return await self._archive.write_fenced(speaker.fence, begin)

    async def may_still_show(self, held: Sequence[Source]) -> bool:
        """Say whether all that a window has been given is unchanged, and readable."""
        to_check = provenance.to_check(held)
        if not to_check:
            return True
        return await self._archive.read(provenance.all_hold, self._audience, to_check)

    async def finish_turn(
        self, turn: TurnId, speaker: Speaker, state: TurnState, answer: Answer
    ) -> str | None:
        """Store a turn's answer, and return the profile that the turn has offered, if any.

        Raises:
            Stale: Something was removed since the turn began, and the answer may repeat it.
        """
        audience = self._audience

        to_check = provenance.to_check(answer.in_window)

        def finish(tx: Tx) -> str | None:
            if epochs.of_session(tx, state.session.id) != state.epoch:
                raise Stale
            if to_check and not provenance.all_hold(tx, audience, to_check):
                raise Stale
            now = time.time()
            sessions.touch(tx, state.session.id, now)
            if answer.refused and state.input_ids:
                messages.mark_refused(tx, state.session.id, state.input_ids)
            if answer.text and not state.session.incognito:
                reply = NewMessage(
                    key=messages.reply_key(turn),
                    role="assistant",
                    account=audience.account,
                    name="",
                    text=answer.text,
                    at=now,
                    turn=turn,
                )
                if stored := messages.add(tx, state.session, reply):
                    sources.add(tx, stored.id, answer.sources)
            offer = profile_offers.get(tx, audience.account)
            return offer.text if offer and offer.turn == turn else None

        return await self._archive.write_fenced(speaker.fence, finish)

    async def last_messages(
        self, session: SessionId, *, after: int, limit: int
    ) -> list[ArchivedMessage]:
        """Return a session's last messages past the id `after`, oldest first."""
        return await self._archive.read(
            messages.last_in_session, self._audience, session, limit=limit, after=after
        )

    async def message(self, key: MessageKey) -> ArchivedMessage | None:
        """Return the stored message with this key."""
        return await self._archive.read(messages.by_key, self._audience, key)


def _earlier_places(tx: Tx, audience: Audience) -> list[Source]:
    """A place's epoch does not cover what its chat stored in another, so that is a source."""
    earlier = filter(None, (audience.before_pooling, audience.former_place))
    return [Source("place", place, version=str(epochs.revision(tx, place))) for place in earlier]


def add_overheard(tx: Tx, heard: Sequence[Overheard], rules: SessionRules) -> list[EnteredSession]:
    """Store some messages, but for any that was withdrawn just now. Return each one's session."""
    withdrawn = withdrawals.among(tx, [one.message.key for one in heard])
    entered = []
    for audience, speaker, message in heard:
        if message.key not in withdrawn:
            entered.append(enter_session(tx, audience, speaker, rules))
            messages.add(tx, entered[-1].session, new_message(audience, speaker, message))
    return entered


def enter_session(
    tx: Tx, audience: Audience, speaker: Speaker, rules: SessionRules
) -> EnteredSession:
    """Return the conversation's open session, or start one if it has none that can go on."""
    now = time.time()
    people.register(tx, audience.account, speaker.name)
    current = sessions.current(tx, speaker.conversation)
    parent = sessions.current(tx, speaker.parent) if speaker.parent else None
    # Growing old does not end the promise of incognito, and neither does replying in a thread.
    incognito = any(session and session.incognito for session in (current, parent))
    if (
        current
        and current.place == audience.place
        and bool(current.incognito) == incognito
        and now - current.opened_at < rules.max_age
    ):
        sessions.touch(tx, current.id, now)
        return EnteredSession(current, closed=None)
    if current:
        sessions.close(tx, current.id, "age", now)
    started = sessions.start(
        tx,
        audience.place,
        speaker.conversation,
        now,
        incognito=incognito,
        soul=rules.soul_hash(),
    )
    return EnteredSession(started, closed=current)


def new_message(
    audience: Audience, speaker: Speaker, message: UserInput, turn: TurnId = NO_TURN
) -> NewMessage:
    """Return a speaker's message in the form that the archive takes."""
    return NewMessage(
        key=message.key,
        role="user",
        account=audience.account,
        name=speaker.name,
        text=message.text,
        at=message.at,
        turn=turn,
    )
