"""The `honcho_dialectics` table: when Honcho last reasoned about each speaker in a session."""

from agent_core.archive.transaction import Tx
from common.ids import SessionId


def last_turn(tx: Tx, session: SessionId, peer: str) -> int | None:
    """Return the turn at which the dialectic last ran for a speaker, or None if it has not."""
    sql = "SELECT turn FROM honcho_dialectics WHERE session = ? AND peer = ?"
    turn: int | None = tx.value(sql, session, peer)
    return turn


def set_last_turn(tx: Tx, session: SessionId, peer: str, turn: int) -> None:
    """Record that the dialectic ran for a speaker at this turn."""
    tx.run(
        "INSERT INTO honcho_dialectics (session, peer, turn) VALUES (?, ?, ?)"
        " ON CONFLICT (session, peer) DO UPDATE SET turn = excluded.turn",
        session,
        peer,
        turn,
    )


def delete_for_closed_sessions(tx: Tx) -> None:
    """Delete the rows of every session that is no longer open."""
    tx.run(
        "DELETE FROM honcho_dialectics"
        " WHERE session NOT IN (SELECT id FROM sessions WHERE closed_at IS NULL)"
    )
