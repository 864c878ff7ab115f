"""The `honcho_dialectics` table: when Honcho last reasoned about each speaker in a session."""

from typing import NamedTuple

from agent_core.archive.transaction import Tx
from common.ids import SessionId


class LastRun(NamedTuple):
    """The dialectic's last run for a speaker in a session."""

    turn: int
    answered: bool  # whether it, or one before it, gave an answer


def last_run(tx: Tx, session: SessionId, peer: str) -> LastRun | None:
    """Return the last run for a speaker, or None if there has been none."""
    sql = "SELECT turn, answered FROM honcho_dialectics WHERE session = ? AND peer = ?"
    row = tx.one(sql, session, peer)
    return LastRun(row[0], bool(row[1])) if row else None


def set_last_run(tx: Tx, session: SessionId, peer: str, run: LastRun | None) -> None:
    """Record the last run for a speaker, or that there has been none."""
    tx.run("DELETE FROM honcho_dialectics WHERE session = ? AND peer = ?", session, peer)
    if run is not None:
        sql = "INSERT INTO honcho_dialectics (session, peer, turn, answered) VALUES (?, ?, ?, ?)"
        tx.run(sql, session, peer, run.turn, int(run.answered))


def delete_for_closed_sessions(tx: Tx) -> None:
    """Delete the rows of every session that is no longer open."""
    tx.run(
        "DELETE FROM honcho_dialectics"
        " WHERE session NOT IN (SELECT id FROM sessions WHERE closed_at IS NULL)"
    )
