"""What people may take back: some words, or a message that they edit or delete.

Each function runs in one write transaction, and returns the sessions whose windows must go.
"""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from agent_core.archive import representations, sessions
from agent_core.archive.database import Tx
from agent_core.archive.messages import Stored
from agent_core.audience import Audience, marks
from agent_core.memory import echoes, removal
from agent_core.memory.notes import Notes, Test
from agent_core.memory.removal import Removal
from agent_core.reminders import store as reminders
from agent_core.search.matching import contains, matching
from agent_core.skills.library import Skills
from agent_core.turn.attachments import Attachments

_RETENTION_BATCH = 2000


class Matches(NamedTuple):
    messages: list[Stored]
    notes: list[str]
    skills: list[str]
    reminders: list[str]
    summaries: list[str]  # representations too
    groups: int  # in which the bot itself wrote it down, for or about them


def find(tx: Tx, home: Path, person: Audience, words: str) -> Matches:
    test = partial(contains, words=words)
    summaries = [each.summary or "" for each in sessions.summarised(tx, person, 2**31)]
    summaries += [each.text for each in representations.readable(tx, person)]
    return Matches(
        matching(tx, person, words),
        Notes(home).matching(person, test),
        Skills(home).matching(person, test),
        [each.text for each in reminders.readable(tx, person) if test(each.text)],
        list(filter(test, summaries)),
        len({place for place, _ in _written_in_groups(tx, person, test)}),
    )


def _elsewhere(person: Audience) -> tuple[str, tuple[str, ...]]:
    """SQL, and its parameters, for a person's rows outside their direct chats."""
    sql = f"account IN ({marks(person.accounts)}) AND place NOT IN ({marks(person.places)})"
    return sql, (*person.accounts, *person.places)


def _written_in_groups(tx: Tx, person: Audience, test: Test) -> set[tuple[str, str]]:
    """Places and accounts. The bot may have put it in other words than theirs."""
    theirs, parameters = _elsewhere(person)
    return {
        (place, account)
        for source in (
            "text FROM messages WHERE role = 'assistant' AND",
            "text FROM representations WHERE",
            "new FROM note_writes WHERE new IS NOT NULL AND",
        )
        for place, account, text in tx.all(f"SELECT place, account, {source} {theirs}", *parameters)
        if test(text)
    }


def forget(tx: Tx, home: Path, person: Audience, words: str) -> list[str]:
    test, taken = partial(contains, words=words), Removal(tx, home, set(person.places))
    notes, skills = Notes(home), Skills(home)
    theirs, parameters = _elsewhere(person)
    answers = removal.stored(tx, f"role = 'assistant' AND {theirs}", *parameters)
    found = [*matching(tx, person, words), *(each for each in answers if test(each.text))]
    groups = {(each.place, each.account) for each in found if each.place not in person.places}
    groups |= _written_in_groups(tx, person, test)
    taken.places.update(place for place, _ in groups)
    exchanges = removal.exchanges(tx, found)
    taken.withdraw(exchanges)
    echoes.strike_from_places(taken, exchanges)
    reminders.remove_matching(tx, person, test)

    for place in person.places:
        taken.touch(notes.remove_matching(tx, place, test))
        skills.remove_matching(tx, place, test)
        for session in sessions.open_in(tx, place):
            Attachments(home, place, session).drop_all()  # their contents are not searched
    # What others said in a group is theirs, so a group is redone only if this person said it there.
    for place, account in groups:
        taken.touch(notes.remove_matching(tx, place, test, account))
        skills.remove_matching(tx, place, test, account)
    for place in {*person.places, *(place for place, _ in groups)}:
        sql = "SELECT id, digest, summary FROM sessions WHERE place = ?"
        for session, digest, summary in tx.all(sql, place):
            if test(digest):
                sessions.set_digest(tx, session, "", 0)
            if test(digest) or test(summary or ""):
                taken.redo(session)
        sql = "SELECT id, session, text FROM representations WHERE place = ?"
        for number, session, text in tx.all(sql, place):
            if test(text):
                tx.run("DELETE FROM representations WHERE id = ?", number)
                taken.redo(session)
    return taken.seal()


def revise(tx: Tx, home: Path, key: str, text: str | None) -> list[str] | None:
    """Apply an edit or, with no text, a deletion, which takes the answer with it."""
    found = removal.stored(tx, "key = ?", key)
    if not found or text in (found[0].text, ""):
        return None
    taken, message = Removal(tx, home), found[0]
    if text is None:
        answer = [each for each in removal.exchanges(tx, found) if each.role == "assistant"]
        taken.delete([message, *answer])
    else:
        taken.reword(message, text)
    echoes.strike(taken, found, removal.stored(tx, "session = ?", message.session))
    return taken.seal()


def expire(tx: Tx, home: Path, before: float) -> tuple[int, list[str]]:
    """Delete a batch of old messages. The summaries and representations made from them stay."""
    batch = f"SELECT id FROM messages WHERE at < ? LIMIT {_RETENTION_BATCH}"
    old, taken = removal.stored(tx, f"id IN ({batch})", before), Removal(tx, home)
    taken.delete(old, keep_reflections=True)
    return len(old), taken.seal()
