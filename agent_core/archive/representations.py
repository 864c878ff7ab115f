"""The `representations` table: who a person is and how the assistant behaves, in each place.

Earlier versions are kept for a while, so that a deletion can go back to one from before the deleted
words. After that only their empty rows stay, which tell an erasure which sessions knew a person.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from agent_core.archive import filters
from agent_core.archive.messages import NO_TURN
from agent_core.archive.sessions import Session
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Person, Place
from common.ids import AccountId, SessionId, TurnId

AI = AccountId("")  # stands in for an account, in the assistant's own representation


class Representation(NamedTuple):
    """One version of what a place knows about one subject."""

    place: Place
    account: AccountId
    through: float  # when the newest session that it draws on closed
    text: str


class Version(NamedTuple):
    """A representation, with its row id and the session whose reflection wrote it."""

    id: int
    session: SessionId
    representation: Representation


def add(tx: Tx, session: SessionId, representation: Representation, turn: TurnId = NO_TURN) -> None:
    """Store a new version, written by a session's reflection or by a turn's correction."""
    add_all(tx, session, [representation], turn)


def add_all(
    tx: Tx, session: SessionId, written: Sequence[Representation], turn: TurnId = NO_TURN
) -> None:
    """Like `add`, in one statement, so that a reflection on twenty people is a short write."""
    if not written:
        return
    rows = ", ".join(["(?, ?, ?, ?, ?, ?)"] * len(written))
    values = [value for representation in written for value in (session, turn, *representation)]
    columns = "session, turn, place, account, through, text"
    tx.run(f"INSERT INTO representations ({columns}) VALUES {rows}", *values)


def readable(tx: Tx, audience: Audience) -> list[Representation]:
    """Return the speaker's and the assistant's newest, in each of the audience's own places."""
    return [version.representation for version in readable_versions(tx, audience)]


def readable_versions(tx: Tx, audience: Audience) -> list[Version]:
    """Like `readable`, with each one's id and session."""
    found = []
    for place in audience.own_places:
        found += _newest(tx, place, [audience.account_in(place), AI])
    return found


def by_id(tx: Tx, audience: Audience, id: int) -> Representation | None:
    """Return one version, if it is still there and is of one of the audience's own places."""
    found = version_with_id(tx, audience, id)
    return found.representation if found else None


def version_with_id(tx: Tx, audience: Audience, id: int) -> Version | None:
    """Like `by_id`, with its session."""
    own = filters.own_places(audience)
    found = _select(tx, f"id = ? AND {own.sql}", id, *own.parameters)
    return found[0] if found else None


def existing_among(tx: Tx, ids: Collection[int]) -> set[int]:
    """Return those of the ids whose versions have not been deleted."""
    wanted = filters.among(tx, ids)
    return set(tx.column(f"SELECT id FROM representations WHERE {wanted.sql}", *wanted.parameters))


def newest_here(tx: Tx, audience: Audience, subjects: Sequence[AccountId]) -> list[Representation]:
    """Return the newest version for each of the subjects, in the audience's place."""
    return [version.representation for version in _newest(tx, audience.place, subjects)]


def _newest(tx: Tx, place: Place, subjects: Sequence[AccountId]) -> list[Version]:
    """Return the subjects' newest versions in their order, from one round trip to the database."""
    if not subjects:
        return []
    newest = "(SELECT MAX(id) FROM representations WHERE place = ? AND account = ?)"
    ids = ", ".join([newest] * len(subjects))
    values = [value for subject in subjects for value in (place, subject)]
    found = _select(tx, f"id IN ({ids})", *values)
    return sorted(found, key=lambda version: subjects.index(version.representation.account))


def all_versions(tx: Tx, audience: Audience) -> list[Version]:
    """Return every version for every subject in the audience's own places, oldest first."""
    own = filters.own_places(audience)
    return _select(tx, f"{own.sql} ORDER BY id", *own.parameters)


def versions_about(tx: Tx, audience: Audience, subject: AccountId) -> list[Version]:
    """Return every version for one subject in the audience's place, oldest first."""
    return _select(tx, "place = ? AND account = ? ORDER BY id", audience.place, subject)


def _select(tx: Tx, condition: str, *parameters: object) -> list[Version]:
    columns = "id, session, place, account, through, text"
    rows = tx.all(f"SELECT {columns} FROM representations WHERE {condition}", *parameters)
    return [
        Version(id, session, Representation(Place(place), *rest))
        for id, session, place, *rest in tx.paced(rows)
    ]


def groups_knowing(tx: Tx, person: Person) -> list[Audience]:
    """Return the person's audience in each group that has a representation of them."""
    theirs = filters.one_of("account", person.accounts)
    sql = f"SELECT DISTINCT place, account FROM representations WHERE {theirs.sql} ORDER BY 1"
    rows = tx.all(sql, *theirs.parameters)
    return [Audience(Place(place), account) for place, account in rows if Place(place).is_group]


def sessions_picturing(tx: Tx, account: AccountId) -> list[SessionId]:
    """Return the sessions that wrote a version about an account, the newest first."""
    sql = "SELECT session FROM representations WHERE account = ? ORDER BY through DESC"
    return list(dict.fromkeys(tx.column(sql, account)))


def delete_version(tx: Tx, version: Version) -> None:
    tx.run("DELETE FROM representations WHERE id = ?", version.id)


def delete_corrected_in(tx: Tx, place: Place, turn: TurnId) -> None:
    """Delete the versions that a turn's corrections wrote, and the later ones built on them."""
    sql = "SELECT id, account FROM representations WHERE place = ? AND turn = ? AND turn <> ''"
    later = "DELETE FROM representations WHERE place = ? AND account = ? AND id >= ?"
    for id, account in tx.all(sql, place, turn):
        tx.run(later, place, account, id)


def delete_drawing_on(tx: Tx, session: Session) -> None:
    """Delete the versions that may hold something from a closed session.

    Each version builds on the one before, so these are all the later ones of the assistant and
    of those who spoke in the session. Call it while the session still has its messages.
    """
    tx.run(
        "DELETE FROM representations WHERE place = ? AND through >= ? AND account IN ("
        "SELECT ? UNION SELECT ? UNION SELECT account FROM messages WHERE session = ?"
        " UNION SELECT account FROM representations WHERE session = ?)",
        session.place,
        session.closed_at,
        AI,
        session.place.owner,
        session.id,
        session.id,
    )


def superseded_before(tx: Tx, at: float) -> list[int]:
    """Return the ids of the versions with a text that another had replaced before a time."""
    return tx.column(
        "SELECT id FROM representations old WHERE through < ? AND text <> '' AND ("
        "SELECT TRUE FROM representations WHERE place = old.place AND account = old.account"
        " AND id > old.id AND through < ? LIMIT 1)",
        at,
        at,
    )


def blank(tx: Tx, ids: Collection[int]) -> None:
    """Empty these versions."""
    wanted = filters.among(tx, ids)
    tx.run(f"UPDATE representations SET text = '' WHERE {wanted.sql}", *wanted.parameters)


def blank_account(tx: Tx, account: AccountId) -> None:
    """Empty every version about an account, in every place."""
    tx.run("UPDATE representations SET text = '' WHERE account = ? AND text <> ''", account)


def erase_account(tx: Tx, account: AccountId) -> None:
    """Delete every version about an account, in every place."""
    tx.run("DELETE FROM representations WHERE account = ?", account)


def erase_place(tx: Tx, place: Place) -> None:
    """Delete every version in a place."""
    tx.run("DELETE FROM representations WHERE place = ?", place)
