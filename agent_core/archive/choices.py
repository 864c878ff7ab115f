"""What people chose from chat, for a place, a conversation or the whole bot."""

from agent_core.archive.database import Tx

BOT = ""

PERSONALITY = "personality"  # of a place
LOCKED = "locked"  # a place whose notes and skills only its moderators may change
COMPRESS_AFTER = "compress_after"  # a session's size, in tokens, at which to try again


def get(tx: Tx, scope: str, name: str) -> str | None:
    value: str | None = tx.value(
        "SELECT value FROM choices WHERE scope = ? AND name = ?", scope, name
    )
    return value


def put(tx: Tx, scope: str, name: str, value: str | None) -> None:
    tx.run("DELETE FROM choices WHERE scope = ? AND name = ?", scope, name)
    if value is not None:
        tx.run("INSERT INTO choices VALUES (?, ?, ?)", scope, name, value)
