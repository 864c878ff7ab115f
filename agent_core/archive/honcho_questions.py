"""The `honcho_questions` table, whose one row counts a UTC day's questions to Honcho."""

from agent_core.archive.transaction import Tx


def count_on(tx: Tx, day: str) -> int:
    """Return how many questions all workers together have asked on a day."""
    return tx.value("SELECT asked FROM honcho_questions WHERE day = ?", day) or 0


def set_count(tx: Tx, day: str, asked: int) -> None:
    """Store a day's count, and forget every other day's."""
    tx.run("DELETE FROM honcho_questions")
    tx.run("INSERT INTO honcho_questions (day, asked) VALUES (?, ?)", day, asked)
