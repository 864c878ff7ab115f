"""The `note_writes` table: who changed which entry of a place's notes, and from what to what.

The notes themselves are files. This record lets a change be undone, erased and mirrored.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from agent_core.archive import filters, sessions
from agent_core.archive.transaction import Tx, placeholders
from agent_core.audience import Audience, Place
from common.ids import AccountId, SessionId, TurnId

Target = Literal["memory", "user"]  # MEMORY.md or USER.md


class NoteWrite(NamedTuple):
    """One change to one entry."""

    call: str  # the id of the tool call that made it
    place: Place  # where `old` stood
    session: SessionId
    turn: TurnId
    account: AccountId  # the speaker
    target: Target
    old: str | None  # None for an addition
    new: str | None  # None for a removal
    at: float

    @property
    def destination(self) -> Place:
        """Where `new` went. A linked account's entry is revised into the speaker's own notes."""
        return Place.direct(self.account) if self.place.is_direct else self.place


_COLUMNS = ", ".join(NoteWrite._fields)


def _select(tx: Tx, condition: str, *parameters: object) -> list[NoteWrite]:
    rows = tx.all(f"SELECT {_COLUMNS} FROM note_writes WHERE {condition} ORDER BY id", *parameters)
    return [NoteWrite(call, Place(place), *rest) for call, place, *rest in rows]


def add(tx: Tx, write: NoteWrite) -> None:
    """Record a change, and have it mirrored with its session."""
    tx.run(f"INSERT INTO note_writes ({_COLUMNS}) VALUES ({placeholders(write)})", *write)
    sessions.mark_changed(tx, write.session)


def by_call(tx: Tx, call: str) -> NoteWrite | None:
    """Return the change that a tool call has recorded, if it has."""
    found = _select(tx, "call = ?", call)
    return found[0] if found else None


def later_than(tx: Tx, write: NoteWrite) -> list[NoteWrite]:
    """Return the changes made to the same file after this one."""
    condition = "place = ? AND target = ? AND id > (SELECT id FROM note_writes WHERE call = ?)"
    return _select(tx, condition, write.place, write.target, write.call)


def in_session(tx: Tx, session: SessionId) -> list[NoteWrite]:
    """Return the changes made during a session, oldest first."""
    return _select(tx, "session = ?", session)


def touching(tx: Tx, place: Place) -> list[NoteWrite]:
    """Return the changes made to a place's notes or during its sessions, oldest first."""
    condition = (
        "id IN (SELECT id FROM note_writes WHERE place = ?"
        " UNION SELECT id FROM note_writes"
        " WHERE session IN (SELECT id FROM sessions WHERE place = ?))"
    )
    return _select(tx, condition, place, place)


def by_accounts(tx: Tx, accounts: Sequence[AccountId]) -> list[NoteWrite]:
    """Return the changes made for these speakers, in any place, oldest first."""
    theirs = filters.one_of("account", accounts)
    return _select(tx, theirs.sql, *theirs.parameters)


def in_places_written_by(tx: Tx, account: AccountId) -> list[NoteWrite]:
    """Return everybody's changes in each place where this account has made one, oldest first."""
    return _select(tx, "place IN (SELECT place FROM note_writes WHERE account = ?)", account)


def wrote_entry(tx: Tx, place: Place, entry: str) -> bool:
    """Say whether an entry came from a recorded change, and so was not typed by hand."""
    return tx.exists("SELECT 1 FROM note_writes WHERE place = ? AND new = ?", place, entry)


def made_in_turn(tx: Tx, audience: Audience, session: SessionId, turn: TurnId) -> bool:
    """Say whether a turn changed notes that the audience has."""
    own = filters.own_places(audience)
    sql = f"SELECT 1 FROM note_writes WHERE session = ? AND turn = ? AND {own.sql}"
    return tx.exists(sql, session, turn, *own.parameters)


def clear_old_text(tx: Tx, writes: Iterable[NoteWrite]) -> None:
    """Erase what these changes replaced, and keep the record of what they wrote."""
    tx.many("UPDATE note_writes SET old = NULL WHERE call = ?", [(write.call,) for write in writes])


def delete(tx: Tx, writes: Iterable[NoteWrite]) -> None:
    tx.many("DELETE FROM note_writes WHERE call = ?", [(write.call,) for write in writes])


def places_with_text_before(tx: Tx, at: float) -> list[Place]:
    """Return the places that still have the words of a change from before a time."""
    sql = "SELECT DISTINCT place FROM note_writes WHERE at < ? AND COALESCE(old, new) IS NOT NULL"
    return [Place(name) for name in tx.column(sql, at)]


def set_texts(tx: Tx, writes: Sequence[NoteWrite]) -> None:
    """Store these changes' `old` and `new`, and have the mirror follow."""
    rows = [(write.old, write.new, write.call) for write in writes]
    tx.many("UPDATE note_writes SET old = ?, new = ? WHERE call = ?", rows)
    for session in {write.session for write in writes}:
        sessions.mark_changed(tx, session)


def prune_blank(tx: Tx, before: float, limit: int) -> int:
    """Delete some of the changes from before a time that have no words left. Return how many."""
    blank = "SELECT id FROM note_writes WHERE at < ? AND COALESCE(old, new) IS NULL LIMIT ?"
    return tx.run(f"DELETE FROM note_writes WHERE id IN ({blank})", before, limit)
