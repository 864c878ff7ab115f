"""The archive's record of what Honcho holds, and so of what is left to do."""

import secrets
import time
from typing import NamedTuple

from agent_core import audience as audiences
from agent_core.archive import epochs, sessions
from agent_core.archive.transaction import Tx, placeholders
from agent_core.audience import Audience
from agent_core.honcho import mapping

RECHECK_AFTER = 120.0  # seconds, by which a request of unknown fate has landed or never will
CARD_UNANSWERED, CARD_STALE = -1, -2  # in place of a version
_WINDOW = 1000  # sessions looked at in one poll

_UNNOTICED_REWRITES = (
    "FROM sessions s LEFT JOIN honcho_sessions h ON h.session = s.id"
    " WHERE s.changes > s.mirrored AND s.rewrites > 0 AND s.rewrites > COALESCE(h.rewrites, 0)"
)


class Workspace(NamedTuple):
    stamp: str = ""
    target: str = ""
    switches: str = ""


class Place(NamedTuple):
    place: str
    removing_since: float | None = None
    refilled_at: float = 0
    recheck_at: float | None = None


class Copy(NamedTuple):
    """Honcho's copy of one session."""

    session: str
    place: str
    rewrites: int = 0
    edition: str = ""
    members: str = ""
    switches: str = ""
    through: int = 0
    pieces: int = 0
    in_flight: int = 0
    failures: int = 0
    concluded: str = ""
    doubted: int = 0

    @property
    def name(self) -> str:
        return mapping.session(self.session, self.edition)

    def renewed(self) -> "Copy":
        """Empty and under a new id, out of reach of any request or derivation that is still on
        its way to the old one."""
        return Copy(self.session, self.place, self.rewrites, secrets.token_hex(4))


def erase_account(tx: Tx, account: str) -> None:
    """Have all that Honcho concluded about an account removed, in every place."""
    peer = mapping.person(account)
    places = tx.column("SELECT place FROM honcho_people WHERE peer = ?", peer)
    tx.run("DELETE FROM honcho_people WHERE peer = ?", peer)
    for name in {audiences.Place.direct(account), *places}:
        tx.run("INSERT INTO honcho_erasures (place, peer) VALUES (?, ?)", name, peer)
        begin_removal(tx, name)


def backlog(tx: Tx) -> int:
    """The number of sessions with changes that Honcho does not have yet."""
    return int(tx.value("SELECT COUNT(*) FROM sessions WHERE changes > mirrored"))


def due_places(tx: Tx, now: float, limit: int) -> list[str]:
    """Places with work: removals first, then the most recently active, so that a backfill holds
    up neither."""
    awake = "SELECT place FROM honcho_places WHERE rest_until <= ? AND"
    found = [
        *tx.column(f"{awake} removing_since IS NOT NULL ORDER BY rest_until LIMIT ?", now, limit),
        *tx.column(f"SELECT s.place {_UNNOTICED_REWRITES} LIMIT ?", _WINDOW),
        *tx.column(
            "SELECT s.place FROM sessions s WHERE s.changes > s.mirrored AND NOT EXISTS (SELECT 1"
            " FROM honcho_places p WHERE p.place = s.place AND p.rest_until > ?)"
            " ORDER BY s.active_at DESC LIMIT ?",
            *(now, _WINDOW),
        ),
        *tx.column(f"{awake} recheck_at <= ? LIMIT ?", now, now, limit),
    ]
    return list(dict.fromkeys(found))[:limit]


def removing(tx: Tx, name: str) -> bool:
    """Whether Honcho may still hold something that was taken out of the place."""
    if place(tx, name).removing_since is not None:
        return True
    return bool(tx.one(f"SELECT 1 {_UNNOTICED_REWRITES} AND s.place = ? LIMIT 1", name))


def readable(tx: Tx, audience: Audience, target: str) -> dict[str, int]:
    """The audience's places that Honcho knows and that may be read now, each with its epoch."""
    if workspace(tx).target != target:
        return {}
    held = "SELECT 1 FROM honcho_sessions WHERE place = ? AND members <> '' LIMIT 1"
    return {
        name: epochs.current(tx, name)
        for name in audience.own_places
        if tx.one(held, name) and not removing(tx, name)
    }


def workspace(tx: Tx) -> Workspace:
    return Workspace(*tx.one("SELECT stamp, target, switches FROM honcho_workspace") or ())


def stamp_owner(stamp: str) -> str:
    return stamp.partition(":")[0]


def next_stamp(stamp: str) -> str:
    """For a new filling from the same archive."""
    return f"{stamp_owner(stamp) or secrets.token_hex(8)}:{secrets.token_hex(8)}"


def place(tx: Tx, name: str) -> Place:
    row = tx.one(f"SELECT {', '.join(Place._fields)} FROM honcho_places WHERE place = ?", name)
    return Place(*row) if row else Place(name)


def set_place(tx: Tx, name: str, /, **values: float | None) -> None:
    tx.run("INSERT INTO honcho_places (place) VALUES (?) ON CONFLICT DO NOTHING", name)
    assignments = ", ".join(f"{column} = ?" for column in values)
    tx.run(f"UPDATE honcho_places SET {assignments} WHERE place = ?", *values.values(), name)


def copies(tx: Tx, condition: str, *parameters: object) -> list[Copy]:
    sql = f"SELECT {', '.join(Copy._fields)} FROM honcho_sessions WHERE {condition}"
    return [Copy(*row) for row in tx.all(sql, *parameters)]


def copy(tx: Tx, name: str, session: str) -> Copy:
    return next(iter(copies(tx, "session = ?", session)), Copy(session, name))


def save(tx: Tx, held: Copy) -> None:
    tx.run("DELETE FROM honcho_sessions WHERE session = ?", held.session)
    tx.run(f"INSERT INTO honcho_sessions VALUES ({placeholders(held)})", *held)


def recheck_later(tx: Tx, name: str) -> None:
    set_place(tx, name, recheck_at=time.time() + RECHECK_AFTER)


def begin_removal(tx: Tx, name: str) -> None:
    since = place(tx, name).removing_since or time.time()
    set_place(tx, name, removing_since=since, rest_until=0)


def condemn(tx: Tx, name: str, honcho_session: str) -> None:
    tx.run(
        "INSERT INTO honcho_retired VALUES (?, ?, 0)"
        " ON CONFLICT (place, name) DO UPDATE SET gone = 0",
        *(name, honcho_session),
    )
    begin_removal(tx, name)


def retire(tx: Tx, held: Copy) -> None:
    """Have a copy deleted and filled again."""
    condemn(tx, held.place, held.name)
    save(tx, held.renewed())
    sessions.mark_changed(tx, held.session)


def notice_rewrites(tx: Tx, name: str) -> None:
    sql = f"SELECT s.id, s.rewrites {_UNNOTICED_REWRITES} AND s.place = ?"
    for session, rewrites in tx.all(sql, name):
        held = copy(tx, name, session)._replace(rewrites=rewrites)
        (retire if held.members else save)(tx, held)
        begin_removal(tx, name)
