"""Folds an open session's older turns into its running summary. The turns stay in the archive."""

from collections.abc import Collection
from itertools import takewhile
from typing import NamedTuple

from agent_core import tokens
from agent_core.archive import messages, sessions
from agent_core.archive.database import Database
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.sessions import Session, SummarisedSession
from agent_core.archive.transaction import Tx
from agent_core.archive.usage import Payer
from agent_core.audience import Audience
from agent_core.memory import lengths, transcript
from agent_core.memory.screening import Screen
from agent_core.model.errors import ModelError, PromptTooLong
from agent_core.model.meter import Meter
from agent_core.tags import known
from common.i18n import tr
from common.ids import AccountId, MessageKey

_CHUNK_TOKENS = 80_000  # of transcript in one request
_INSTRUCTIONS = (
    "A chat assistant's conversation has grown too long. Summarise it so that the assistant can "
    "carry on from your summary alone, building on the earlier summary if there is one. Keep who "
    "said what, and the names, numbers, decisions, fixes, preferences and open requests. Be much "
    f"shorter than the conversation, and use at most {lengths.RUNNING_SUMMARY_WORDS} words."
    f"\n\n{transcript.ONLY_INFORMATION} {transcript.FOR_LATER}"
)


class Cut(NamedTuple):
    """The part of a session that a compression is to replace."""

    through: int  # the id of its last message
    tokens: int  # its size in the window, with tool calls; 0 if that is not known


class NoGain(ModelError):
    """The utility model's summary is not worth keeping."""


class _Material(NamedTuple):
    session: SummarisedSession
    messages: list[ArchivedMessage]


def all_but_the_last_turn(
    tx: Tx, session: Session, unanswered: Collection[MessageKey]
) -> Cut | None:
    """Return the cut that /compress makes, or None if there is nothing before the last turn.

    Args:
        unanswered: The messages still being handled. The cut ends before them, or their answers
            would leave the window without being in the summary.
    """
    material = _read(tx, session)
    if material is None or not material.messages:
        return None
    *earlier, last = material.messages
    settled = takewhile(lambda message: message.key not in unanswered, earlier)
    older = [message for message in settled if not message.turn or message.turn != last.turn]
    return Cut(through=older[-1].id, tokens=0) if older else None


async def compress(
    archive: Database, meter: Meter, session: Session, cut: Cut, asked_by: AccountId
) -> bool:
    """Summarise a session up to a cut, and store that as its running summary.

    Returns:
        False if there was nothing to do, or the session changed meanwhile.

    Raises:
        ModelError: No useful summary was written. The session is as it was.
    """
    material = await archive.read(_read, session)
    if material is None:
        return False
    older = _exchanges_begun_by(material.messages, cut.through)
    if not older:
        return False
    payer = transcript.payer_for(session.place, older, asked_by)

    async def write(usable: list[ArchivedMessage]) -> str:
        return await _summarise(meter, material.session.running_summary, usable, cut, payer)

    screen = Screen(meter, payer, _CHUNK_TOKENS // 2)
    try:
        summary = lengths.fit(await screen.write(write, older), lengths.RUNNING_SUMMARY_WORDS)
        return await archive.write(_commit, material.session, older, summary, cut)
    finally:
        await screen.mark_left_out(archive)


def _exchanges_begun_by(uncovered: list[ArchivedMessage], through: int) -> list[ArchivedMessage]:
    """Return the messages up to an id, and the answers to all that was asked by then.

    In a group, other people's questions can come between a question and its answer.
    """
    later = [message for message in uncovered if message.id > through]
    asked_later = {message.turn for message in later if message.role == "user"}
    older = [message for message in uncovered if message.id <= through]
    late_answers = [message for message in later if message.turn not in asked_later]
    return older + late_answers if older else []


def _read(tx: Tx, session: Session) -> _Material | None:
    """Return an open session with the messages that its running summary does not cover."""
    audience = Audience.of_place(session.place)
    current = sessions.with_summaries(tx, audience, session.id)
    if current is None or not current.is_open:
        return None
    uncovered = messages.in_session(tx, audience, session.id, after=current.summarised_through)
    return _Material(current, uncovered)


async def _summarise(
    meter: Meter, earlier: str, older: list[ArchivedMessage], cut: Cut, payer: Payer
) -> str:
    """Summarise in chunks, each building on the summary of those before it."""
    summary = earlier
    budget = _CHUNK_TOKENS
    replaced_tokens = 0
    while older:
        lines = transcript.lines(older, budget // 2)
        chunk = lines[: tokens.count_fitting(lines, budget)]
        so_far = [known(summary, "the earlier summary")] if summary else []
        try:
            summary = await meter.complete(_INSTRUCTIONS, "\n".join(so_far + chunk), payer)
        except PromptTooLong:
            budget //= 2
            if budget < transcript.SMALLEST_BUDGET:
                raise
            continue
        if not summary:
            raise NoGain(tr("The utility model wrote no summary."))
        older = older[len(chunk) :]
        replaced_tokens += sum(map(tokens.estimate, chunk))

    if tokens.estimate(summary) >= max(replaced_tokens, cut.tokens) + tokens.estimate(earlier):
        raise NoGain(tr("The summary was no shorter than what it would replace."))
    return summary


def _commit(
    tx: Tx, before: SummarisedSession, older: list[ArchivedMessage], summary: str, cut: Cut
) -> bool:
    audience = Audience.of_place(before.place)
    now = sessions.with_summaries(tx, audience, before.id)
    if now is None or now.summarised_through != before.summarised_through:
        return False
    if messages.by_ids(tx, audience, [message.id for message in older]) != older:
        return False
    sessions.set_running_summary(tx, before.id, summary, cut.through)
    return True
