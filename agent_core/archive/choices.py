"""What people chose from chat, for a place, a conversation or the whole bot."""

from agent_core.archive.database import Tx

BOT = ""

PERSONALITY = "personality"  # of a place
LOCKED = "locked"  # a place whose notes and skills only its moderators may change
MODE = "mode"  # which of a place's messages the bot answers or hears
ANNOUNCED = "announced"  # a place that has been told that the bot listens along
FOLLOWED = "followed"  # a conversation that the bot started as a thread
TAKEN_BACK = "taken_back"  # a conversation's last /undo or /retry, so that a crash repeats neither
WITHDRAWN = "withdrawn"  # a message, by its key, that was taken back before it was answered
ADMIN_CODE = "admin_code"
COMPRESS_AFTER = "compress_after"  # a session's size, in tokens, at which to try again


def get(tx: Tx, scope: str, name: str) -> str | None:
    value: str | None = tx.value(
        "SELECT value FROM choices WHERE scope = ? AND name = ?", scope, name
    )
    return value


def withdrawn(tx: Tx, keys: list[str]) -> list[str]:
    return [key for key in keys if get(tx, key, WITHDRAWN)]


def put(tx: Tx, scope: str, name: str, value: str | None) -> None:
    tx.run("DELETE FROM choices WHERE scope = ? AND name = ?", scope, name)
    if value is not None:
        tx.run("INSERT INTO choices VALUES (?, ?, ?)", scope, name, value)
