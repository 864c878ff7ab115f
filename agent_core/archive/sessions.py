"""The `sessions` table: the stretches that a conversation is cut into, and their summaries."""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Literal, NamedTuple

from agent_core.archive import filters
from agent_core.archive.transaction import NO_LIMIT, Tx
from agent_core.archive.usage import BACKGROUND
from agent_core.audience import Audience, Place
from common.ids import AccountId, ConversationId, SessionId

ClosedBy = Literal["idle", "age", "new"]  # "new" is for any command


@dataclass(frozen=True, slots=True)
class Session:
    """Where and when a session took place. It holds nobody's words."""

    id: SessionId
    place: Place
    conversation: ConversationId
    opened_at: float
    active_at: float
    closed_at: float | None
    closed_by: ClosedBy | None
    incognito: int
    soul: str  # the hash of the SOUL.md that it opened with, or was moved to
    rewrites: int  # grows when something in it is edited or removed
    compress_after: int  # after compression has failed, the size at which to try again
    payer: AccountId  # who pays for its next reflection
    imported: int  # it holds a chat's past, in which the bot took no part
    dormant: int  # it is neither reflected on nor mirrored, since that would have to be paid for

    @property
    def is_open(self) -> bool:
        return self.closed_at is None


@dataclass(frozen=True, slots=True)
class SummarisedSession(Session):
    """A session with what has been written about it. Reading one takes an audience."""

    running_summary: str  # stands in the prompt for the messages up to `summarised_through`
    summarised_through: int  # a message id
    summary: str | None  # of the whole session; None until it has been reflected on


class DormantSize(NamedTuple):
    """How much a place's dormant sessions hold."""

    sessions: int
    messages: int
    characters: int


_COLUMNS = ", ".join(field.name for field in fields(Session))
_SUMMARISED_COLUMNS = ", ".join(field.name for field in fields(SummarisedSession))
_AWAITING_REFLECTION = "closed_at IS NOT NULL AND summary IS NULL"
_DORMANT = "imported = 1 AND dormant = 1"  # only imported ones are, and those have an index
_SUMMARY_ON_CLOSING = (
    "CASE WHEN EXISTS (SELECT 1 FROM messages WHERE session = sessions.id) THEN NULL ELSE '' END"
)
_UNREADABLE = f"({filters.HIDDEN} OR {filters.UNTRACED})"
_RECALLABLE = (
    "summary <> '' AND NOT EXISTS"
    f" (SELECT 1 FROM messages WHERE session = sessions.id AND {_UNREADABLE})"
)


def _select(tx: Tx, condition: str, *parameters: object) -> list[Session]:
    rows = tx.all(f"SELECT {_COLUMNS} FROM sessions WHERE {condition}", *parameters)
    return [Session(id, Place(place), *rest) for id, place, *rest in rows]


def _select_one(tx: Tx, condition: str, *parameters: object) -> Session | None:
    found = _select(tx, f"{condition} LIMIT 1", *parameters)
    return found[0] if found else None


def _select_summarised(
    tx: Tx, audience: Audience, condition: str, *parameters: object
) -> list[SummarisedSession]:
    readable = filters.readable_places(audience)
    sql = f"SELECT {_SUMMARISED_COLUMNS} FROM sessions WHERE {readable.sql} AND {condition}"
    rows = tx.all(sql, *readable.parameters, *parameters)
    return [SummarisedSession(id, Place(place), *rest) for id, place, *rest in rows]


# Finding sessions


def get(tx: Tx, session: SessionId) -> Session | None:
    """Return the session with this id."""
    return _select_one(tx, "id = ?", session)


def current(tx: Tx, conversation: ConversationId) -> Session | None:
    """Return a conversation's open session."""
    return _select_one(tx, "conversation = ? AND closed_at IS NULL", conversation)


def all_open(tx: Tx) -> list[Session]:
    """Return every open session."""
    return _select(tx, "closed_at IS NULL")


def open_in(tx: Tx, place: Place) -> list[SessionId]:
    """Return the ids of a place's open sessions."""
    return tx.column("SELECT id FROM sessions WHERE place = ? AND closed_at IS NULL", place)


def open_with_removed_messages(tx: Tx) -> list[SessionId]:
    """Return the ids of the open sessions that a removal under way takes a message from."""
    removed = f"SELECT TRUE FROM messages WHERE session = sessions.id AND {filters.REMOVED} IS TRUE"
    return tx.column(f"SELECT id FROM sessions WHERE closed_at IS NULL AND ({removed} LIMIT 1)")


def all_in(tx: Tx, place: Place) -> list[SessionId]:
    """Return the ids of all of a place's sessions."""
    return tx.column("SELECT id FROM sessions WHERE place = ?", place)


def closed_since(tx: Tx, place: Place, at: float) -> list[SessionId]:
    """Return the ids of a place's sessions that closed at this time or later, oldest first.

    Dormant ones are left out, since nothing has been made from them.
    """
    condition = "place = ? AND closed_at >= ? AND dormant = 0"
    return tx.column(f"SELECT id FROM sessions WHERE {condition} ORDER BY closed_at", place, at)


def with_account(tx: Tx, account: AccountId) -> list[Session]:
    """Return the sessions with an account in them, but no dormant one, oldest first."""
    theirs = "id IN (SELECT session FROM messages WHERE account = ?) AND dormant = 0"
    return _select(tx, f"{theirs} ORDER BY closed_at", account)


def incognito_closed_since(tx: Tx, conversation: ConversationId, at: float) -> list[Session]:
    """Return a conversation's incognito sessions that closed at this time or later."""
    condition = "conversation = ? AND incognito = 1 AND closed_at >= ? ORDER BY closed_at"
    return _select(tx, condition, conversation, at)


def next_unreflected(tx: Tx, place: Place) -> Session | None:
    """Return the oldest of a place's closed sessions that has no summary yet, live ones first."""
    condition = f"place = ? AND {_AWAITING_REFLECTION} ORDER BY imported, closed_at"
    return _select_one(tx, condition, place)


def places_awaiting_reflection(tx: Tx) -> list[Place]:
    """Return the places that have a closed session with no summary yet."""
    names = tx.column(f"SELECT DISTINCT place FROM sessions WHERE {_AWAITING_REFLECTION}")
    return [Place(name) for name in names]


def all_places(tx: Tx) -> list[Place]:
    """Return every place that has had a session."""
    return [Place(name) for name in tx.column("SELECT DISTINCT place FROM sessions")]


def conversations_in(tx: Tx, place: Place) -> list[ConversationId]:
    """Return every conversation that has had a session in a place."""
    return tx.column("SELECT DISTINCT conversation FROM sessions WHERE place = ?", place)


def within(tx: Tx, conversation: ConversationId) -> list[Session]:
    """Return the sessions of a thread, or of a channel and all its threads."""
    wanted = filters.within_conversation(conversation)
    return _select(tx, wanted.sql, *wanted.parameters)


# Reading summaries


def with_summaries(tx: Tx, audience: Audience, session: SessionId) -> SummarisedSession | None:
    """Return a session with its summaries, if the audience may read it."""
    found = _select_summarised(tx, audience, "id = ?", session)
    return found[0] if found else None


def previous(tx: Tx, audience: Audience, conversation: ConversationId) -> SummarisedSession | None:
    """Return a conversation's last closed live session, if the audience may read it."""
    closed = "closed_at IS NOT NULL AND imported = 0"
    condition = f"conversation = ? AND {closed} ORDER BY opened_at DESC LIMIT 1"
    found = _select_summarised(tx, audience, condition, conversation)
    return found[0] if found else None


def summarised(
    tx: Tx, audience: Audience, limit: int = NO_LIMIT, since: float = 0
) -> list[SummarisedSession]:
    """Return the readable sessions that closed after `since` and have a summary, newest first."""
    condition = "closed_at > ? AND summary <> '' ORDER BY closed_at DESC LIMIT ?"
    return _select_summarised(tx, audience, condition, since, limit)


def recallable(
    tx: Tx, audience: Audience, limit: int = NO_LIMIT, since: float = 0
) -> list[SummarisedSession]:
    """Like `summarised`, less the sessions with a removed message, or one of somebody blocked."""
    condition = f"closed_at > ? AND {_RECALLABLE} ORDER BY closed_at DESC LIMIT ?"
    return _select_summarised(tx, audience, condition, since, limit)


def recallable_among(
    tx: Tx, audience: Audience, ids: Sequence[SessionId]
) -> list[SummarisedSession]:
    """Return those of the sessions whose summaries the audience may be reminded of."""
    wanted = filters.one_of("id", ids)
    return _select_summarised(tx, audience, f"{wanted.sql} AND {_RECALLABLE}", *wanted.parameters)


def compressed(tx: Tx, audience: Audience) -> list[SummarisedSession]:
    """Return the readable sessions that have a running summary, oldest first."""
    return _select_summarised(tx, audience, "running_summary <> '' ORDER BY opened_at")


# Opening and closing


def start(
    tx: Tx,
    place: Place,
    conversation: ConversationId,
    at: float,
    *,
    incognito: bool = False,
    soul: str = "",
) -> Session:
    """Open a session in a conversation that has none open."""
    session = uuid.uuid4().hex
    tx.run(
        "INSERT INTO sessions (id, place, conversation, opened_at, active_at, incognito, soul)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        session,
        place,
        conversation,
        at,
        at,
        int(incognito),
        soul,
    )
    return _select(tx, "id = ?", session)[0]


def add_imported(
    tx: Tx,
    session: SessionId,
    place: Place,
    conversation: ConversationId,
    *,
    opened_at: float,
    closed_at: float,
) -> Session:
    """Add a session that another assistant took part in, unless it is there already.

    Its summary is empty, which spares it a reflection that would have to be paid for.
    """
    tx.run(
        "INSERT INTO sessions"
        " (id, place, conversation, opened_at, active_at, closed_at, closed_by, summary)"
        " VALUES (?, ?, ?, ?, ?, ?, 'idle', '') ON CONFLICT (id) DO NOTHING",
        session,
        place,
        conversation,
        opened_at,
        closed_at,
        closed_at,
    )
    return _select(tx, "id = ?", session)[0]


def add_dormant(
    tx: Tx, place: Place, conversation: ConversationId, *, opened_at: float, closed_at: float
) -> SessionId:
    """Add a closed session for a stretch of a chat's past, and return its id."""
    session = SessionId(uuid.uuid4().hex)
    tx.run(
        "INSERT INTO sessions (id, place, conversation, opened_at, active_at, closed_at,"
        " closed_by, summary, imported, dormant) VALUES (?, ?, ?, ?, ?, ?, 'idle', '', 1, 1)",
        session,
        place,
        conversation,
        opened_at,
        closed_at,
        closed_at,
    )
    return session


def touch(tx: Tx, session: SessionId, at: float) -> None:
    """Record that a session was active, which puts off its going idle."""
    tx.run("UPDATE sessions SET active_at = ? WHERE id = ? AND active_at < ?", at, session, at)


def close(tx: Tx, session: SessionId, by: ClosedBy, at: float) -> None:
    """Close a session if it is open. It then awaits a summary, unless it has no messages."""
    tx.run(
        f"UPDATE sessions SET closed_at = ?, closed_by = ?, summary = {_SUMMARY_ON_CLOSING}"
        " WHERE id = ? AND closed_at IS NULL",
        at,
        by,
        session,
    )


def mark_closed_by_command(tx: Tx, session: SessionId) -> None:
    """Treat a session that went idle as ended on purpose, so the next does not pick it up."""
    tx.run("UPDATE sessions SET closed_by = 'new' WHERE id = ?", session)


# Writing summaries


def set_running_summary(tx: Tx, session: SessionId, text: str, through: int) -> None:
    """Store what compression made of a session's messages up to the id `through`."""
    tx.run(
        "UPDATE sessions SET running_summary = ?, summarised_through = ?, compress_after = 0"
        " WHERE id = ?",
        text,
        through,
        session,
    )


def drop_running_summary(tx: Tx, session: SessionId, covering: int = 0) -> bool:
    """Delete a session's running summary if it reaches the message id `covering`. Say if it did."""
    dropped = tx.run(
        "UPDATE sessions SET running_summary = '', summarised_through = 0"
        " WHERE id = ? AND summarised_through >= ?",
        session,
        covering,
    )
    return bool(dropped)


def advance_epoch(tx: Tx, session: SessionId) -> None:
    """Make one session's turns start over. See `epochs`."""
    tx.run("UPDATE sessions SET own_epoch = own_epoch + 1 WHERE id = ?", session)


def move_to_soul(tx: Tx, soul: str) -> None:
    """Have every open session take up a new SOUL.md at its next turn."""
    tx.run("UPDATE sessions SET soul = ? WHERE closed_at IS NULL", soul)


def postpone_compression(tx: Tx, session: SessionId, until_tokens: int) -> None:
    """Try no more to compress a session until its window has this size."""
    tx.run("UPDATE sessions SET compress_after = ? WHERE id = ?", until_tokens, session)


def set_summary(tx: Tx, session: SessionId, summary: str) -> None:
    """Store a closed session's summary."""
    tx.run("UPDATE sessions SET summary = ?, payer = '' WHERE id = ?", summary, session)
    mark_changed(tx, session)


def give_up_summary(tx: Tx, session: SessionId) -> None:
    """Leave a session that still awaits a summary without one."""
    if tx.exists("SELECT 1 FROM sessions WHERE id = ? AND summary IS NULL", session):
        set_summary(tx, session, "")


def drop_summary(tx: Tx, session: SessionId, payer: AccountId = BACKGROUND) -> None:
    """Delete a closed session's summary, to be written again at the payer's cost."""
    tx.run(
        "UPDATE sessions SET summary = NULL, payer = ? WHERE id = ? AND closed_at IS NOT NULL",
        payer,
        session,
    )


def blank_summary(tx: Tx, session: SessionId) -> None:
    """Erase a session's summary, if it has one, with nothing to be written again."""
    tx.run("UPDATE sessions SET summary = '' WHERE id = ? AND summary <> ''", session)


def blank_summaries(tx: Tx, place: Place) -> None:
    """Erase all that was written about a place's sessions, with nothing to be written again."""
    tx.run("UPDATE sessions SET summary = '', running_summary = '' WHERE place = ?", place)


# Imported sessions


def any_imported(tx: Tx) -> bool:
    """Say whether the archive has a chat's past, whose ids do not follow its times."""
    return tx.exists("SELECT 1 FROM sessions WHERE imported = 1 LIMIT 1")


def dormant_conversations(tx: Tx) -> list[tuple[Place, ConversationId]]:
    """Return each conversation that has a dormant session, with that session's place."""
    rows = tx.all(f"SELECT DISTINCT place, conversation FROM sessions WHERE {_DORMANT}")
    return [(Place(place), conversation) for place, conversation in rows]


def measure_dormant(tx: Tx, place: Place) -> DormantSize:
    """Return the size of those of a place's dormant sessions that have messages."""
    (row,) = tx.all(
        "SELECT COUNT(DISTINCT session), COUNT(*), COALESCE(SUM(LENGTH(text)), 0) FROM messages"
        f" WHERE session IN (SELECT id FROM sessions WHERE place = ? AND {_DORMANT})",
        place,
    )
    return DormantSize(*map(int, row))


def wake(tx: Tx, place: Place, limit: int) -> int:
    """Have a place's oldest dormant sessions reflected on and mirrored. Return how many."""
    return tx.run(
        f"UPDATE sessions SET dormant = 0, changes = changes + 1, summary = {_SUMMARY_ON_CLOSING}"
        " WHERE id IN (SELECT id FROM sessions"
        f" WHERE place = ? AND {_DORMANT} ORDER BY closed_at LIMIT ?)",
        place,
        limit,
    )


# Keeping Honcho's mirror informed


def mark_changed(tx: Tx, session: SessionId, *, rewritten: bool = False) -> None:
    """Record that Honcho lacks a change. With `rewritten`, it may hold something now gone.

    A dormant session never has a change, which is what keeps it from the mirror.
    """
    tx.run(
        "UPDATE sessions SET changes = changes + 1, rewrites = rewrites + ?"
        " WHERE id = ? AND dormant = 0",
        int(rewritten),
        session,
    )


def mark_all_rewritten(tx: Tx, ids: Sequence[SessionId]) -> set[Place]:
    """Like `mark_changed` with `rewritten`, for many sessions. Return their places."""
    places: set[Place] = set()
    for wanted in filters.one_of_in_batches("id", ids):
        tx.run(
            "UPDATE sessions SET changes = changes + 1, rewrites = rewrites + 1"
            f" WHERE {wanted.sql} AND dormant = 0",
            *wanted.parameters,
        )
        names = tx.column(f"SELECT place FROM sessions WHERE {wanted.sql}", *wanted.parameters)
        places.update(map(Place, names))
    return places


def mark_all_changed(tx: Tx, sessions: Iterable[SessionId]) -> None:
    """Have the mirror look at each of these sessions again."""
    rows = [(session,) for session in sessions]
    tx.many("UPDATE sessions SET changes = changes + 1 WHERE id = ?", rows)


def mark_mirror_lost(tx: Tx) -> None:
    """Have the mirror send again every session that it has ever sent."""
    tx.run("UPDATE sessions SET changes = changes + 1 WHERE mirrored > 0")


def mark_mirrored(tx: Tx, session: SessionId, changes: int) -> None:
    """Record that Honcho has a session as it was after this many changes."""
    tx.run("UPDATE sessions SET mirrored = ? WHERE id = ?", changes, session)


def is_mirrored(tx: Tx, session: SessionId) -> bool:
    """Say whether Honcho has all of a session's changes."""
    return not tx.exists("SELECT 1 FROM sessions WHERE id = ? AND changes > mirrored", session)


def count_unmirrored(tx: Tx) -> int:
    """Count the sessions with changes that Honcho does not have yet."""
    return int(tx.value("SELECT COUNT(*) FROM sessions WHERE changes > mirrored"))
