"""Sessions: the stretches that a conversation is cut into."""

import uuid
from typing import Literal, NamedTuple

from agent_core.archive.database import Tx
from agent_core.audience import Audience

ClosedBy = Literal["idle", "age", "new"]


class Session(NamedTuple):
    id: str
    place: str
    conversation: str
    opened_at: float
    active_at: float
    closed_at: float | None
    closed_by: ClosedBy | None
    incognito: int
    soul: str
    digest: str
    digest_through: int
    summary: str | None
    rewrites: int


_SELECT = f"SELECT {', '.join(Session._fields)} FROM sessions"


def _select(tx: Tx, condition: str, *parameters: object) -> list[Session]:
    return [Session(*row) for row in tx.all(f"{_SELECT} WHERE {condition}", *parameters)]


def start(
    tx: Tx, place: str, conversation: str, at: float, *, incognito: bool = False, soul: str = ""
) -> Session:
    session = uuid.uuid4().hex
    tx.run(
        "INSERT INTO sessions (id, place, conversation, opened_at, active_at, incognito, soul)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        *(session, place, conversation, at, at, int(incognito), soul),
    )
    return _select(tx, "id = ?", session)[0]


def close(tx: Tx, session: str, by: ClosedBy, at: float) -> None:
    """Close a session. One in which nothing was stored needs no summary."""
    tx.run(
        "UPDATE sessions SET closed_at = ?, closed_by = ?, summary = CASE WHEN EXISTS"
        " (SELECT 1 FROM messages WHERE session = sessions.id) THEN NULL ELSE '' END"
        " WHERE id = ? AND closed_at IS NULL",
        *(at, by, session),
    )
    tx.run("DELETE FROM choices WHERE scope = ?", session)


def get(tx: Tx, session: str) -> Session | None:
    """For background work on the session's own place."""
    return next(iter(_select(tx, "id = ?", session)), None)


def current(tx: Tx, conversation: str) -> Session | None:
    return next(iter(_select(tx, "conversation = ? AND closed_at IS NULL", conversation)), None)


def previous(tx: Tx, audience: Audience, conversation: str) -> Session | None:
    """The conversation's last closed session."""
    readable, places = audience.place_filter()
    condition = f"conversation = ? AND closed_at IS NOT NULL AND {readable}"
    found = _select(tx, f"{condition} ORDER BY opened_at DESC LIMIT 1", conversation, *places)
    return next(iter(found), None)


def summarised(tx: Tx, audience: Audience, limit: int, since: float = 0) -> list[Session]:
    """The newest sessions that have a summary, newest first."""
    readable, places = audience.place_filter()
    condition = f"{readable} AND closed_at > ? AND summary <> ''"
    return _select(tx, f"{condition} ORDER BY closed_at DESC LIMIT ?", *places, since, limit)


def all_open(tx: Tx) -> list[Session]:
    return _select(tx, "closed_at IS NULL")


def open_in(tx: Tx, place: str) -> list[str]:
    return tx.column("SELECT id FROM sessions WHERE place = ? AND closed_at IS NULL", place)


def next_unreflected(tx: Tx, place: str) -> Session | None:
    condition = "place = ? AND closed_at IS NOT NULL AND summary IS NULL"
    return next(iter(_select(tx, f"{condition} ORDER BY closed_at LIMIT 1", place)), None)


def places_awaiting_reflection(tx: Tx) -> list[str]:
    return tx.column(
        "SELECT DISTINCT place FROM sessions WHERE closed_at IS NOT NULL AND summary IS NULL"
    )


def touch(tx: Tx, session: str, at: float) -> None:
    tx.run("UPDATE sessions SET active_at = ? WHERE id = ? AND active_at < ?", at, session, at)


def changed(tx: Tx, session: str, *, rewritten: bool = False) -> None:
    """Tell the mirror. `rewritten` means that Honcho may hold something that is now gone."""
    tx.run(
        "UPDATE sessions SET changes = changes + 1, rewrites = rewrites + ? WHERE id = ?",
        *(int(rewritten), session),
    )


def set_digest(tx: Tx, session: str, digest: str, through: int) -> None:
    tx.run(
        "UPDATE sessions SET digest = ?, digest_through = ? WHERE id = ?", digest, through, session
    )


def set_summary(tx: Tx, session: str, summary: str) -> None:
    tx.run("UPDATE sessions SET summary = ? WHERE id = ?", summary, session)
    changed(tx, session)
