"""Erasing a whole person, or a whole group's memory. Like `forgetting`, each is one transaction."""

import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from agent_core.archive import choices, people, sessions, usage
from agent_core.archive.database import Tx
from agent_core.audience import direct_place
from agent_core.home import place_folder
from agent_core.honcho import ledger
from agent_core.memory import echoes, removal
from agent_core.memory.notes import Notes
from agent_core.memory.removal import Removal
from agent_core.reminders import store as reminders
from agent_core.skills.library import Skills


def erase_person(tx: Tx, home: Path, account: str, unanswered: Sequence[str] = ()) -> list[str]:
    """With all their linked accounts. Only their standing with the bot, and today's cost, stay.

    `unanswered` has the keys of their messages that a turn would else go on to store.
    """
    taken, closed = Removal(tx, home), []
    for key in unanswered:
        choices.put(tx, key, choices.WITHDRAWN, "yes")
    for each in people.accounts_of(tx, account):
        closed += _empty(taken, direct_place(each))
        tx.run("DELETE FROM choices WHERE scope = ?", direct_place(each))
        _leave_groups(taken, each)
        reminders.erase_account(tx, each)
        usage.erase_account(tx, each, time.time())
        ledger.erase_account(tx, each)
        tx.run(
            "UPDATE accounts SET name = '', person = NULL, time_zone = NULL WHERE account = ?", each
        )
        if (folder := place_folder(home, direct_place(each))).exists():
            shutil.rmtree(folder)
    return closed + taken.seal()


def erase_group(tx: Tx, home: Path, place: str) -> list[str]:
    """Its reminders stay, since they are their owners'."""
    taken = Removal(tx, home)
    return _empty(taken, place) + taken.seal()


def _empty(taken: Removal, place: str) -> list[str]:
    """Sessions stay as empty rows, by which the mirror knows what to delete."""
    tx, home = taken.tx, taken.home
    still_open = sessions.open_in(tx, place)
    taken.delete(removal.stored(tx, "place = ?", place), keep_reflections=True)
    taken.touch(Notes(home).erase_place(tx, place))
    Skills(home).erase_place(tx, place)
    for session in still_open:
        sessions.close(tx, session, "new", time.time())
    taken.touch(tx.column("SELECT id FROM sessions WHERE place = ?", place))
    tx.run("UPDATE sessions SET summary = '', digest = '' WHERE place = ?", place)
    tx.run("DELETE FROM representations WHERE place = ?", place)
    if (folder := place_folder(home, place) / "files").exists():
        shutil.rmtree(folder)
    taken.places.add(place)
    return still_open


def _leave_groups(taken: Removal, account: str) -> None:
    tx = taken.tx
    taken.touch(Notes(taken.home).erase_author(tx, account))
    taken.places |= Skills(taken.home).erase_author(tx, account)
    first = "SELECT s.place, MIN(s.opened_at) FROM sessions s WHERE s.id IN ({}) GROUP BY s.place"
    theirs = "SELECT session FROM messages WHERE account = ?"
    theirs += " UNION SELECT session FROM representations WHERE account = ?"
    for place, since in tx.all(first.format(theirs), account, account):
        for session in removal.reflected_since(tx, place, since) + sessions.open_in(tx, place):
            taken.redo(session)
    said = removal.stored(tx, "account = ?", account)
    taken.delete(said)
    echoes.strike_from_places(taken, said)
    tx.run("DELETE FROM representations WHERE account = ?", account)
