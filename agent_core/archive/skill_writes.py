"""The `skill_writes` table: who changed which of a place's skills, and what it was before.

The skills themselves are folders. A row may also hold two copies of one as JSON: `earlier`, from
before the turn changed it, and `pending`, as it is to be. They are large, so they are read singly.
"""

from collections.abc import Sequence
from typing import NamedTuple

from agent_core.archive import filters
from agent_core.archive.transaction import Tx, placeholders
from agent_core.audience import Place
from common.ids import AccountId, SessionId, TurnId


class NewSkillWrite(NamedTuple):
    """A change to one skill, as it is recorded before it reaches the disk."""

    call: str  # the id of the tool call that makes it
    place: Place
    session: SessionId
    turn: TurnId
    account: AccountId  # the speaker
    name: str  # of the skill's folder
    earlier: str | None  # None if the turn has changed this skill already
    pending: str


class SkillWrite(NamedTuple):
    """A recorded change, without its copies of the skill. A later change has a higher id."""

    id: int
    turn: TurnId
    account: AccountId
    name: str


_COLUMNS = ", ".join(SkillWrite._fields)


def _select(tx: Tx, condition: str, *parameters: object) -> list[SkillWrite]:
    rows = tx.all(f"SELECT {_COLUMNS} FROM skill_writes WHERE {condition} ORDER BY id", *parameters)
    return [SkillWrite(*row) for row in rows]


def add(tx: Tx, write: NewSkillWrite) -> None:
    """Record a change that has yet to be put on the disk."""
    columns = ", ".join(NewSkillWrite._fields)
    tx.run(f"INSERT INTO skill_writes ({columns}) VALUES ({placeholders(write)})", *write)


def has_call(tx: Tx, call: str) -> bool:
    """Say whether a tool call has recorded its change."""
    return tx.exists("SELECT 1 FROM skill_writes WHERE call = ?", call)


def in_place(tx: Tx, place: Place) -> list[SkillWrite]:
    """Return the changes to all of a place's skills, oldest first."""
    return _select(tx, "place = ?", place)


def of_skill(tx: Tx, place: Place, name: str) -> list[SkillWrite]:
    """Return the changes to one skill, oldest first."""
    return _select(tx, "place = ? AND name = ?", place, name)


def pending_in(tx: Tx, place: Place) -> list[SkillWrite]:
    """Return a place's changes that have yet to reach the disk, oldest first."""
    return _select(tx, "place = ? AND pending IS NOT NULL", place)


def places_written_by(tx: Tx, accounts: Sequence[AccountId]) -> set[Place]:
    """Return the places in which any of these speakers has changed a skill."""
    theirs = filters.one_of("account", accounts)
    sql = f"SELECT DISTINCT place FROM skill_writes WHERE {theirs.sql}"
    return {Place(place) for place in tx.column(sql, *theirs.parameters)}


def earlier_json(tx: Tx, write: SkillWrite) -> str | None:
    """Return the skill's files from before a change, or None if they are not kept."""
    stored: str | None = tx.value("SELECT earlier FROM skill_writes WHERE id = ?", write.id)
    return stored


def pending_json(tx: Tx, write: SkillWrite) -> str | None:
    """Return the skill's files as a change is to leave them, or None once they are on the disk."""
    stored: str | None = tx.value("SELECT pending FROM skill_writes WHERE id = ?", write.id)
    return stored


def mark_saved(tx: Tx, write: SkillWrite) -> None:
    """Record that a change has reached the disk."""
    tx.run("UPDATE skill_writes SET pending = NULL WHERE id = ?", write.id)


def clear_earlier(tx: Tx, write: SkillWrite) -> None:
    """Erase the files from before a change, and keep the record of who made it."""
    tx.run("UPDATE skill_writes SET earlier = NULL WHERE id = ?", write.id)


def delete(tx: Tx, write: SkillWrite) -> None:
    tx.run("DELETE FROM skill_writes WHERE id = ?", write.id)


def delete_from(tx: Tx, place: Place, write: SkillWrite) -> None:
    """Delete a change and all the later ones to the same skill."""
    sql = "DELETE FROM skill_writes WHERE place = ? AND name = ? AND id >= ?"
    tx.run(sql, place, write.name, write.id)


def erase_skill(tx: Tx, place: Place, name: str) -> None:
    """Delete the whole history of one skill."""
    tx.run("DELETE FROM skill_writes WHERE place = ? AND name = ?", place, name)


def erase_place(tx: Tx, place: Place) -> None:
    """Delete the history of all of a place's skills."""
    tx.run("DELETE FROM skill_writes WHERE place = ?", place)
