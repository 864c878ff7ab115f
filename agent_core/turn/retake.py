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

MAX_REDONE = 20  # reflections that taking back one exchange may cost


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
    last = window.entries[-1].turn if window and window.entries else ""
    turn, _ = await agent.archive.write(_target, speaker, command, last)
    if window and (taken := window.of_turn(turn)):
        opening = len(window.entries) - len(taken)
        del window.entries[opening + 1 if again else opening :]
        await store.save(window)
    return Retaken(turn, [], []) if turn and (window or not again) else None


def _target(tx: Tx, speaker: Speaker, command: str, last: str) -> tuple[str, bool]:
    """The turn that the command is for, and whether it has only now been chosen."""
    guards.hold(tx, speaker.fence)
    noted = choices.get(tx, speaker.conversation, choices.TAKEN_BACK) or ""
    before, _, turn = noted.partition("\n")
    if before == command:
        return turn, False
    choices.put(tx, speaker.conversation, choices.TAKEN_BACK, f"{command}\n{last}")
    return last, True


def _from_archive(
    tx: Tx, agent: Agent, speaker: Speaker, command: str, again: bool
) -> Retaken | None:
    exchange, redone = _last_exchange(tx, speaker)
    turn, first_time = _target(tx, speaker, command, exchange[0].turn if exchange else "")
    words = [Words(m.key, m.text, m.at) for m in exchange if m.role == "user" and m.turn == turn]
    if not turn or (again and not words):
        return None
    if not first_time:
        return Retaken(turn, words, [])
    place, home = speaker.place, agent.home
    taken = removal.Removal(tx, home, {place}, exchange[0].session if again else "")
    taken.touch(Notes(home).revert_turn(tx, place, turn))
    Skills(home).revert_turn(tx, place, turn)
    reminders.revert_turn(tx, place, turn)
    for each in redone:
        taken.redo(each)
    if again:  # at the end of the open session, and in this transaction, so that it is never lost
        taken.delete(exchange)
        session, _ = record.enter(tx, speaker, time.time(), float("inf"), agent.soul)
        for said in words:
            messages.add(tx, session, record.said(speaker, said, turn))
    else:
        taken.withdraw(exchange)
    return Retaken(turn, words, taken.seal())


def _last_exchange(tx: Tx, speaker: Speaker) -> tuple[list[Stored], list[str]]:
    """With the sessions whose reflections may hold it. Looks past an idle close, but not /new."""
    previous = sessions.previous(tx, Audience(speaker.place, speaker.account), speaker.conversation)
    reach: list[tuple[Session, list[str]]] = []
    if current := sessions.current(tx, speaker.conversation):
        reach.append((current, []))
    if previous and previous.closed_by != "new":
        reach.append(
            (previous, removal.reflected_since(tx, speaker.place, previous.closed_at or 0))
        )
    own = "session = ? AND place = ? AND account = ? AND role = 'user' AND turn <> ''"
    for session, redone in reach:
        whose = (session.id, speaker.place, speaker.account)
        last = tx.value(f"SELECT MAX(id) FROM messages WHERE {own}", *whose)
        if last and len(redone) <= MAX_REDONE:
            return sorted(removal.exchanges(tx, removal.stored(tx, "id = ?", last))), redone
    return [], []
