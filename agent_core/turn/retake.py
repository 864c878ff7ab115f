"""Taking back the speaker's last exchange, to drop it or to ask it again."""

import time
from typing import NamedTuple

from agent_core.archive import choices, guards, messages, sessions
from agent_core.archive.database import Tx
from agent_core.archive.messages import Stored
from agent_core.archive.sessions import Session
from agent_core.audience import Audience
from agent_core.memory import removal
from agent_core.memory.notes import Notes
from agent_core.reminders import store as reminders
from agent_core.skills.library import Skills
from agent_core.turn import record
from agent_core.turn.agent import Agent
from agent_core.turn.question import Speaker, Words
from agent_core.turn.window import WindowStore


class Retaken(NamedTuple):
    turn: str
    words: list[Words]
    stale: list[str]  # sessions whose windows must go


async def take_back(
    agent: Agent, store: WindowStore, speaker: Speaker, command: str, *, again: bool
) -> Retaken | None:
    """`command` is the key of the message that asks for it. None if there is no exchange."""
    session = await agent.archive.read(sessions.current, speaker.conversation)
    if not (session and session.incognito):
        return await agent.archive.write(_from_archive, agent, speaker, command, again)
    window = await store.load(session.id)
    if not (window and window.entries):
        return None
    last = window.turns()[-1]
    if await agent.archive.write(_first_time, speaker, command):
        del window.entries[len(window.entries) - len(last) + again :]
        await store.save(window)
    return Retaken(last[0].turn, [], [])


def _first_time(tx: Tx, speaker: Speaker, command: str) -> bool:
    guards.hold(tx, speaker.fence)
    before = choices.get(tx, speaker.conversation, choices.TAKEN_BACK)
    choices.put(tx, speaker.conversation, choices.TAKEN_BACK, command)
    return before != command


def _from_archive(
    tx: Tx, agent: Agent, speaker: Speaker, command: str, again: bool
) -> Retaken | None:
    exchange = _last_exchange(tx, speaker)
    if not exchange:
        return None
    place, turn, home = speaker.place, exchange[0].turn, agent.home
    words = [Words(each.key, each.text, each.at) for each in exchange if each.role == "user"]
    if not _first_time(tx, speaker, command):
        return Retaken(turn, words, [])
    taken = removal.Removal(tx, home, {place}, exchange[0].session if again else "")
    taken.touch(Notes(home).revert_turn(tx, place, turn))
    Skills(home).revert_turn(tx, place, turn)
    reminders.revert_turn(tx, place, turn)
    taken.delete(exchange)
    if again:  # at the end of the open session, and in this transaction, so that it is never lost
        session, _ = record.enter(tx, speaker, time.time(), float("inf"), agent.soul)
        for each in words:
            messages.add(tx, session, record.said(speaker, each, turn))
    return Retaken(turn, words, taken.seal())


def _last_exchange(tx: Tx, speaker: Speaker) -> list[Stored]:
    """Looks past an idle close, but not past /new."""
    previous = sessions.previous(tx, Audience(speaker.place, speaker.account), speaker.conversation)
    reach: list[Session | None] = [sessions.current(tx, speaker.conversation)]
    reach.append(previous if previous and previous.closed_by != "new" else None)
    own = "session = ? AND place = ? AND account = ? AND role = 'user' AND turn <> ''"
    for session in filter(None, reach):
        whose = (session.id, speaker.place, speaker.account)
        if last := tx.value(f"SELECT MAX(id) FROM messages WHERE {own}", *whose):
            return sorted(removal.exchanges(tx, removal.stored(tx, "id = ?", last)))
    return []
