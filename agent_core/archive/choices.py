"""The `choices` table: settings made from chat, each for a place, a channel or a conversation."""

from collections.abc import Sequence

from agent_core.archive.transaction import Tx, placeholders

PERSONALITY = "personality"  # of a place
LANGUAGE = "language"  # that a person chose for the bot's messages; kept with their direct chat
APP_LANGUAGE = "app_language"  # that their app was last set to; kept there too
LOCKED = "locked"  # a place whose notes and skills only its moderators may change
MODE = "mode"  # which of a channel's messages the bot answers or hears
ANNOUNCED = "announced"  # a channel or thread that has been told that the bot listens along
FOLLOWED = "followed"  # a thread that the bot started, and so answers in unasked
MUTED = "muted"  # such a thread, in which it has been told to wait until it is addressed
FORMER_PLACE = "former_place"  # of a chat that has been given a new id
HAS_PAUSED = "has_paused"  # a person may have paused reminders; kept with their direct chat
FIRST_SERIES = "first_series"  # of a platform: the message ids whose keys name no series


def get(tx: Tx, scope: str, name: str) -> str | None:
    """Return a choice, or None if none was made."""
    value: str | None = tx.value(
        "SELECT value FROM choices WHERE scope = ? AND name = ?", scope, name
    )
    return value


def among(tx: Tx, scopes: Sequence[str]) -> dict[tuple[str, str], str]:
    """Return all the choices of some scopes, by scope and name."""
    rows = tx.all(
        f"SELECT scope, name, value FROM choices WHERE scope IN ({placeholders(scopes)})", *scopes
    )
    return {(scope, name): value for scope, name, value in rows}


def put(tx: Tx, scope: str, name: str, value: str | None) -> None:
    """Make a choice, or clear it with None."""
    tx.run("DELETE FROM choices WHERE scope = ? AND name = ?", scope, name)
    if value is not None:
        tx.run("INSERT INTO choices VALUES (?, ?, ?)", scope, name, value)


def is_on(tx: Tx, scope: str, name: str) -> bool:
    """Say whether a yes-or-no choice is on."""
    return get(tx, scope, name) is not None


def switch(tx: Tx, scope: str, name: str, on: bool) -> None:
    """Turn a yes-or-no choice on or off."""
    put(tx, scope, name, "yes" if on else None)


def all_values(tx: Tx, name: str) -> list[str]:
    """Return the value that each scope has chosen for one setting."""
    return tx.column("SELECT value FROM choices WHERE name = ?", name)


def by_scope(tx: Tx, name: str) -> dict[str, str]:
    """Return what each scope has chosen for one setting."""
    return dict(tx.all("SELECT scope, value FROM choices WHERE name = ?", name))


def copy_scope(tx: Tx, source: str, scope: str) -> None:
    """Make in one scope all the choices of another."""
    for name, value in tx.all("SELECT name, value FROM choices WHERE scope = ?", source):
        put(tx, scope, name, value)


def clear_scope(tx: Tx, scope: str) -> None:
    """Delete every choice of one scope."""
    tx.run("DELETE FROM choices WHERE scope = ?", scope)
