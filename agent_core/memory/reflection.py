"""Writes a closed session's summary, and revises the user and AI representations from it.

In an open chat it also asks for its speakers' community representations to be revised, which
`community_reflection` then does.
"""

import logging
from collections import Counter
from typing import NamedTuple

from agent_core.archive import (
    chats,
    community_representations,
    messages,
    removals,
    representations,
    sessions,
)
from agent_core.archive.database import Database
from agent_core.archive.fences import Fence
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.representations import AI, Representation
from agent_core.archive.sessions import SummarisedSession
from agent_core.archive.transaction import Tx
from agent_core.archive.usage import Payer
from agent_core.audience import Audience, Place
from agent_core.memory import lengths, transcript
from agent_core.memory.fields import ask_for, how_to_revise
from agent_core.memory.screening import Screen
from agent_core.model.errors import ModelRejected, ModelUnavailable
from agent_core.model.meter import Meter
from agent_core.tags import format_time, known, speaker_label
from common.ids import AccountId, SessionId

log = logging.getLogger(__name__)

# These bound one reflection's cost, however long the session and however many spoke.
MAX_PEOPLE = 20
TRANSCRIPT_TOKENS = 34_000
_MAX_MESSAGES = 1000
_MAX_LATER_SUMMARIES = 20

_SUMMARY = (
    f"A summary of this session, in up to {lengths.SUMMARY_WORDS} words: what was asked, found, "
    "decided or fixed, and what is still open. One sentence will do for small talk."
)
_PERSON = (
    "Who {} is: lasting facts, goals, preferences and way of working. Go by their own messages "
    "only, and not by what others say of them."
)
_BEHAVIOUR = (
    "How the assistant should behave in this chat: the tone and depth that suit it, and what it "
    "has been asked to do differently."
)
_USED_IN_DIRECT_CHAT = "It will use these texts only in direct chats with this one person."
_USED_IN_GROUP = (
    "It will use these texts in this group, and the summary also in other chats whose readers "
    "may read this one."
)


class NoSummary(ModelUnavailable):
    """The utility model answered, but wrote no summary."""

    def __init__(self, session: SessionId) -> None:
        super().__init__(f"The utility model wrote no summary of session {session}.")
        self.session = session


class _Material(NamedTuple):
    session: SummarisedSession
    messages: list[ArchivedMessage]
    labels: dict[AccountId, str]  # of each person to write about
    earlier: list[Representation]
    later: list[SummarisedSession]  # summarised before this one had to be done again

    @property
    def people_by_field(self) -> dict[str, AccountId]:
        """The person whom each field of the model's answer is about."""
        return {f"person_{number}": account for number, account in enumerate(self.labels, 1)}


class _Reflection(NamedTuple):
    summary: str
    representations: dict[AccountId, str]


async def reflect(archive: Database, meter: Meter, place: Place, fence: Fence) -> bool:
    """Reflect on the oldest of a place's sessions that needs it. Return False if none does.

    Raises:
        ModelUnavailable: The session still needs its reflection.
    """
    material = await archive.read(_read_next, place)
    if material is None:
        return False
    payer = transcript.payer_for(place, material.messages, material.session.payer)
    screen = Screen(meter, payer, transcript.share_of(TRANSCRIPT_TOKENS))
    try:
        reflection = await _write_reflection(screen, material)
        await archive.write_fenced(fence, _commit, material, reflection)
    finally:
        await screen.mark_left_out(archive)
    return True


def _read_next(tx: Tx, place: Place) -> _Material | None:
    due = sessions.next_unreflected(tx, place)
    return _read(tx, place, due.id) if due else None


def _read(tx: Tx, place: Place, session_id: SessionId) -> _Material | None:
    audience = Audience.of_place(place)
    session = sessions.with_summaries(tx, audience, session_id)
    # The texts that it builds on may yet lose something. The removal queues it again afterwards.
    if session is None or removals.any_untraced(tx):
        return None
    transcript_messages = messages.last_in_session(tx, audience, session.id, limit=_MAX_MESSAGES)
    subjects = [place.owner] if place.is_direct else _most_active(transcript_messages)
    later = sessions.recallable(tx, audience, _MAX_LATER_SUMMARIES, since=session.closed_at or 0)
    return _Material(
        session=session,
        messages=transcript_messages,
        labels={account: _label_of(account, transcript_messages) for account in subjects},
        earlier=representations.newest_here(tx, audience, [*subjects, AI]),
        later=later[::-1],
    )


def _most_active(session_messages: list[ArchivedMessage]) -> list[AccountId]:
    counts = Counter(message.author for message in session_messages if message.author)
    return [account for account, _ in counts.most_common(MAX_PEOPLE)]


def _label_of(account: AccountId, session_messages: list[ArchivedMessage]) -> str:
    """Name somebody as this session does. Their name elsewhere may be another group's secret."""
    names = [message.name for message in session_messages if message.author == account]
    return speaker_label(names[-1] if names else "", account)


async def _write_reflection(screen: Screen, material: _Material) -> _Reflection:
    session = material.session
    if not (material.messages or material.later):
        return _Reflection(summary="", representations={})

    async def write(usable: list[ArchivedMessage]) -> dict[str, str]:
        return await _ask_within_limit(
            screen.meter, material._replace(messages=usable), screen.payer
        )

    try:
        fields = await screen.write(
            write, transcript.last_within(material.messages, TRANSCRIPT_TOKENS)
        )
    except ModelRejected as error:
        log.error("Session %s gets no summary. %s", session.id, error)
        return _Reflection(summary="", representations={})
    if material.messages and "summary" not in fields:
        raise NoSummary(session.id)
    subjects = material.people_by_field | {"assistant": AI}
    return _Reflection(
        summary=fields["summary"] if material.messages else "",
        representations={
            account: fields[name] for name, account in subjects.items() if fields.get(name)
        },
    )


async def _ask_within_limit(meter: Meter, material: _Material, payer: Payer) -> dict[str, str]:
    """Ask for the reflection, with less of the transcript each time that it is too long."""
    revise = how_to_revise(lengths.REPRESENTATION_WORDS)
    wanted = {"summary": _SUMMARY}
    for name in material.people_by_field:
        wanted[name] = f"{_PERSON.format(name)} {revise}"
    wanted["assistant"] = f"{_BEHAVIOUR} {revise}"
    used_in = _USED_IN_DIRECT_CHAT if material.session.place.is_direct else _USED_IN_GROUP

    async def ask(budget: int) -> dict[str, str]:
        return await ask_for(meter, _prompt(material, budget), wanted, payer, used_in=used_in)

    return await transcript.ask_within(TRANSCRIPT_TOKENS, ask)


def _prompt(material: _Material, budget: int) -> str:
    # Names are people's own text, so they go here and stay out of the instructions.
    labels = material.labels
    parts = [known(labels[account], name) for name, account in material.people_by_field.items()]
    for earlier in material.earlier:
        subject = labels.get(earlier.account, "the assistant's behaviour")
        if earlier.text:
            parts.append(known(earlier.text, f"earlier: {subject}"))
    if material.session.running_summary:
        parts.append(known(material.session.running_summary, "the start of this session"))
    parts += transcript.last_lines(material.messages, budget)
    for session in material.later:
        about = f"not for the summary: later, {format_time(session.active_at)}"
        parts.append(known(session.summary or "", about))
    return "\n".join(parts)


def _commit(tx: Tx, material: _Material, reflection: _Reflection) -> None:
    session = material.session
    if _read(tx, session.place, session.id) != material:
        return  # it stays due, and is done again from what is left
    through = max(source.closed_at or 0 for source in (session, *material.later))
    written = [
        Representation(session.place, account, through, lengths.fit_representation(text))
        for account, text in reflection.representations.items()
    ]
    representations.add_all(tx, session.id, written)
    summary = lengths.fit(reflection.summary, lengths.SUMMARY_WORDS)
    sessions.set_summary(tx, session.id, summary)
    if community := chats.community_reading(tx, session.place):
        for account in material.labels:
            community_representations.ask_for_revision(tx, community, account)
