"""Writes a closed session's summary, and revises the user and AI representations from it."""

import json
import logging
from collections import Counter
from typing import NamedTuple

from agent_core import tokens
from agent_core.archive import guards, messages, people, representations, sessions
from agent_core.archive.database import Database, Tx
from agent_core.archive.guards import Fence
from agent_core.archive.messages import Stored, storable
from agent_core.archive.representations import AI, Representation
from agent_core.archive.sessions import Session
from agent_core.archive.usage import BACKGROUND
from agent_core.audience import Audience, is_direct, owner
from agent_core.memory import transcript
from agent_core.model.errors import ModelRejected, ModelUnavailable, PromptTooLong
from agent_core.model.meter import Meter
from agent_core.prompt.markers import known, label, moment
from agent_core.tools.base import Json

log = logging.getLogger(__name__)

# These bound one reflection's cost, however long the session and however many spoke.
MAX_PEOPLE = 20
TRANSCRIPT_TOKENS = 24_000
SUMMARY_TOKENS, REPRESENTATION_TOKENS = 450, 320
_MESSAGES, _LATER_SUMMARIES, _SMALLEST = 1000, 20, 500

_ROLE = f"You keep a chat assistant's memory. {transcript.DATA_ONLY}"
_SUMMARY = "a summary of this session in up to 200 words: facts, decisions, fixes, open threads"
_REVISED = "Revise the earlier one, keeping what still holds, in up to 140 words"
_PERSON = "who {} is: facts, goals, preferences, way of working. Use their own messages only"
_BEHAVIOUR = "how the assistant should behave and decide in this chat: tone, depth, corrections"


class Material(NamedTuple):
    session: Session
    epoch: int
    stored: list[Stored]
    names: dict[str, str]  # the label of each account to write about
    earlier: dict[str, str]
    later: list[Session]  # summarised before this one had to be done again


def _read(tx: Tx, place: str) -> Material | None:
    session = sessions.next_unreflected(tx, place)
    if session is None:
        return None
    stored = messages.ending(tx, session, 0, _MESSAGES)
    spoke = Counter(message.account for message in stored if message.role == "user")
    accounts = [owner(place)] if is_direct(place) else [a for a, _ in spoke.most_common(MAX_PEOPLE)]
    names = {a: label(found.name if (found := people.get(tx, a)) else "", a) for a in accounts}
    latest = (representations.latest(tx, place, subject) for subject in (*names, AI))
    reader = Audience(place, owner(place) if is_direct(place) else AI)
    later = sessions.summarised(tx, reader, _LATER_SUMMARIES, since=session.closed_at or 0)
    earlier = {each.account: each.text for each in latest if each}
    return Material(session, guards.epoch(tx, place), stored, names, earlier, later[::-1])


def _commit(tx: Tx, fence: Fence, read: Material, summary: str, revised: dict[str, str]) -> None:
    guards.hold(tx, fence)
    session = read.session
    if (guards.epoch(tx, session.place), sessions.get(tx, session.id)) != (read.epoch, session):
        return  # it stays due, and is done again from what is left
    through = max(each.closed_at or 0 for each in (session, *read.later))
    for subject, text in revised.items():
        text = storable(tokens.clip(text, REPRESENTATION_TOKENS))
        representations.add(tx, session.id, Representation(session.place, subject, through, text))
    sessions.set_summary(tx, session.id, storable(tokens.clip(summary, SUMMARY_TOKENS)))


def _prompt(read: Material, budget: int) -> str:
    subjects = read.names | {AI: "the assistant's behaviour"}
    parts = [known(text, f"earlier: {subjects[a]}") for a, text in read.earlier.items() if text]
    if read.session.digest:
        parts.append(known(read.session.digest, "the start of this session"))
    parts += tokens.last_within(transcript.lines(read.stored, budget // 8), budget)
    for each in read.later:
        about = f"not for the summary: later, {moment(each.active_at)}"
        parts.append(known(each.summary or "", about))
    return "\n".join(parts)


def _fields(text: str) -> dict[str, str]:
    """The JSON object in a reply, also when a model wraps it in prose or a code fence."""
    try:
        found, _ = json.JSONDecoder().raw_decode(text, max(text.find("{"), 0))
    except (ValueError, RecursionError):
        return {}
    pairs = found.items() if isinstance(found, dict) else ()
    return {name: value.strip() for name, value in pairs if isinstance(value, str)}


async def _write(meter: Meter, material: str, wanted: dict[str, str]) -> dict[str, str]:
    properties = {name: {"type": "string"} for name in wanted}
    schema: Json = {"type": "object", "properties": properties, "required": [*wanted]}
    schema |= {"additionalProperties": False}
    asked = "\n".join(f"- {name}: {what}." for name, what in wanted.items())
    instructions = f"{_ROLE}\nReply with a JSON object of these strings:\n{asked}"
    fields = _fields(await meter.write(instructions, material, BACKGROUND, schema))
    for name, what in wanted.items():
        if name not in fields:  # a model that ignores schemas is asked one thing at a time
            ask = f"{material}\n\nWrite, as plain text and with nothing else, {what}."
            fields[name] = await meter.write(_ROLE, ask, BACKGROUND, None)
    return fields


async def reflect(archive: Database, meter: Meter, place: str, fence: Fence) -> bool:
    """Reflect on the place's oldest session that needs it. False if there is none."""
    read = await archive.read(_read, place)
    if read is None:
        return False
    subjects = {f"person_{n}": account for n, account in enumerate(read.names, 1)}
    wanted = {"summary": _SUMMARY}
    wanted |= {n: f"{_PERSON.format(n)}. {_REVISED}" for n in subjects}
    wanted["assistant"], subjects["assistant"] = f"{_BEHAVIOUR}. {_REVISED}", AI
    # Names are people's own text, so they stay out of the instructions.
    cast = [known(read.names[a], n) for n, a in subjects.items() if a]

    fields, budget = dict[str, str](), TRANSCRIPT_TOKENS
    while (read.stored or read.later) and not fields:
        try:
            fields = await _write(meter, "\n".join([*cast, _prompt(read, budget)]), wanted)
        except ModelRejected as error:
            if isinstance(error, PromptTooLong) and (budget := budget // 2) >= _SMALLEST:
                continue
            log.error("Session %s gets no summary. %s", read.session.id, error)
            break
        if read.stored and not fields["summary"]:
            raise NoSummary(read.session.id)
    revised = {subject: fields[name] for name, subject in subjects.items() if fields.get(name)}
    summary = fields.get("summary", "") if read.stored else ""
    await archive.write(_commit, fence, read, summary, revised)
    return True


def give_up(tx: Tx, session: str) -> None:
    """Let the place's later sessions have their turn. This one's messages stay searchable."""
    if tx.one("SELECT 1 FROM sessions WHERE id = ? AND summary IS NULL", session):
        sessions.set_summary(tx, session, "")


class NoSummary(ModelUnavailable):
    def __init__(self, session: str) -> None:
        super().__init__(f"The utility model wrote no summary of session {session}.")
        self.session = session
