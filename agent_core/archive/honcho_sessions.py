"""The `honcho_sessions` table: how much of each session Honcho has been sent."""

from dataclasses import dataclass
from typing import NamedTuple

from agent_core.archive import filters
from agent_core.archive.transaction import Row, Tx, placeholders
from agent_core.audience import Audience, Place
from common.ids import SessionId

# These stand in for the hash of a session's conclusions.
NO_CONCLUSIONS = ""
CONCLUSIONS_UNANSWERED = "unanswered"  # they were being sent, and Honcho has not answered
CONCLUSIONS_STALE = "stale"  # they must be compared with Honcho's again

UNKNOWN_SWITCHES = ""


@dataclass(frozen=True, slots=True)
class MirroredSession:
    """What Honcho holds of one session. The defaults describe one that was never sent.

    A long message is sent in several parts, and each part is one message in Honcho.
    """

    session: SessionId
    place: Place
    rewrites: int = 0  # the value of `sessions.rewrites` that was last acted on
    edition: str = ""  # part of its id in Honcho: empty at first, and new for each refill
    members: frozenset[str] = frozenset()  # the ids of the peers that have joined it
    switches: str = UNKNOWN_SWITCHES  # the observation switches, as the members have them
    last_position: int = 0  # of the last part that was sent
    parts_stored: int = 0  # how many parts Honcho should hold
    parts_in_flight: int = 0  # how many more were sent with no answer yet
    server_errors: int = 0  # the 500s since its messages were last up to date
    conclusions_hash: str = NO_CONCLUSIONS  # of the notes and the summary that Honcho has
    unconfirmed: bool = False  # an unanswered request may still arrive, so it needs a recheck

    @property
    def exists_in_honcho(self) -> bool:
        return bool(self.members)


class Rewrite(NamedTuple):
    """A session in which something was edited or removed."""

    session: SessionId
    rewrites: int  # the value of `sessions.rewrites` now


class UnmirroredSession(NamedTuple):
    """A session with changes that Honcho does not have yet."""

    session: SessionId
    changes: int  # the value of `sessions.changes` now


# In the order of the fields of `MirroredSession`.
_COLUMNS = (
    "session, place, rewrites, edition, members, switches,"
    " through, pieces, in_flight, failures, concluded, doubted"
)
_FROM_NEW_REWRITES = (
    "FROM sessions s LEFT JOIN honcho_sessions h ON h.session = s.id"
    " WHERE s.changes > s.mirrored AND s.rewrites > 0 AND s.rewrites > COALESCE(h.rewrites, 0)"
)


def _from_row(row: Row) -> MirroredSession:
    session, place, rewrites, edition, members, switches, *progress = row
    through, pieces, in_flight, failures, concluded, doubted = progress
    return MirroredSession(
        session=session,
        place=Place(place),
        rewrites=rewrites,
        edition=edition,
        members=frozenset(members.split()),
        switches=switches,
        last_position=through,
        parts_stored=pieces,
        parts_in_flight=in_flight,
        server_errors=failures,
        conclusions_hash=concluded,
        unconfirmed=bool(doubted),
    )


def _to_row(mirrored: MirroredSession) -> Row:
    return (
        mirrored.session,
        mirrored.place,
        mirrored.rewrites,
        mirrored.edition,
        " ".join(sorted(mirrored.members)),
        mirrored.switches,
        mirrored.last_position,
        mirrored.parts_stored,
        mirrored.parts_in_flight,
        mirrored.server_errors,
        mirrored.conclusions_hash,
        int(mirrored.unconfirmed),
    )


def _select(tx: Tx, condition: str, *parameters: object) -> list[MirroredSession]:
    rows = tx.all(f"SELECT {_COLUMNS} FROM honcho_sessions WHERE {condition}", *parameters)
    return [_from_row(row) for row in rows]


# What Honcho has


def get(tx: Tx, place: Place, session: SessionId) -> MirroredSession:
    """Return what Honcho holds of one of a place's sessions, which may be nothing."""
    found = _select(tx, "session = ?", session)
    return found[0] if found else MirroredSession(session, place)


def existing_in(tx: Tx, place: Place) -> list[MirroredSession]:
    """Return those of a place's sessions that exist in Honcho."""
    return _select(tx, "place = ? AND members <> ''", place)


def any_existing_in(tx: Tx, place: Place) -> bool:
    """Say whether any of a place's sessions exists in Honcho."""
    sql = "SELECT 1 FROM honcho_sessions WHERE place = ? AND members <> '' LIMIT 1"
    return tx.exists(sql, place)


def existing_ids(tx: Tx) -> list[SessionId]:
    """Return the ids of all sessions that exist in Honcho."""
    return tx.column("SELECT session FROM honcho_sessions WHERE members <> ''")


def existing_open_ids(tx: Tx) -> list[SessionId]:
    """Return the ids of the open sessions that exist in Honcho."""
    return tx.column(
        "SELECT h.session FROM honcho_sessions h JOIN sessions s ON s.id = h.session"
        " WHERE h.members <> '' AND s.closed_at IS NULL"
    )


def count_with_messages(tx: Tx) -> int:
    """Count the sessions of which Honcho should hold a message."""
    return int(tx.value("SELECT COUNT(*) FROM honcho_sessions WHERE pieces > 0"))


def newest_with_messages(tx: Tx, place: Place) -> MirroredSession | None:
    """Return a place's most recently active session of which Honcho should hold a message."""
    newest = (
        "SELECT h.session FROM honcho_sessions h JOIN sessions s ON s.id = h.session"
        " WHERE h.place = ? AND h.pieces > 0 ORDER BY s.active_at DESC LIMIT 1"
    )
    found = _select(tx, f"session = ({newest})", place)
    return found[0] if found else None


def unconfirmed_in(tx: Tx, place: Place) -> list[MirroredSession]:
    """Return those of a place's sessions that an unanswered request may have changed."""
    return _select(tx, "place = ? AND doubted = 1", place)


# What Honcho lacks


def unmirrored_in(tx: Tx, place: Place) -> list[UnmirroredSession]:
    """Return those of a place's sessions that have changes to send, oldest first."""
    rows = tx.all(
        "SELECT id, changes FROM sessions WHERE place = ? AND changes > mirrored"
        " ORDER BY opened_at",
        place,
    )
    return [UnmirroredSession(*row) for row in rows]


def any_unmirrored(tx: Tx, audience: Audience) -> bool:
    """Say whether a session in one of the audience's own places has changes to send."""
    own = filters.own_places(audience)
    sql = f"SELECT 1 FROM sessions WHERE changes > mirrored AND {own.sql} LIMIT 1"
    return tx.exists(sql, *own.parameters)


def new_rewrites_in(tx: Tx, place: Place) -> list[Rewrite]:
    """Return the rewrites in a place that the mirror has not yet acted on."""
    rows = tx.all(f"SELECT s.id, s.rewrites {_FROM_NEW_REWRITES} AND s.place = ?", place)
    return [Rewrite(*row) for row in rows]


def any_new_rewrite_in(tx: Tx, place: Place) -> bool:
    """Say whether a place has a rewrite that the mirror has not yet acted on."""
    return tx.exists(f"SELECT 1 {_FROM_NEW_REWRITES} AND s.place = ? LIMIT 1", place)


def places_with_new_rewrites(tx: Tx, limit: int) -> list[Place]:
    """Return the place of each rewrite that the mirror has not yet acted on."""
    names = tx.column(f"SELECT s.place {_FROM_NEW_REWRITES} LIMIT ?", limit)
    return [Place(name) for name in names]


# Writing


def save(tx: Tx, mirrored: MirroredSession) -> None:
    """Store what Honcho holds of a session, in place of what was stored before."""
    row = _to_row(mirrored)
    tx.run("DELETE FROM honcho_sessions WHERE session = ?", mirrored.session)
    tx.run(f"INSERT INTO honcho_sessions ({_COLUMNS}) VALUES ({placeholders(row)})", *row)


def delete_all(tx: Tx) -> None:
    """Record that Honcho holds nothing of any session."""
    tx.run("DELETE FROM honcho_sessions")
