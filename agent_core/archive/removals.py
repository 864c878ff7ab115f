"""The `removals` and `removed_messages` tables: what is hidden now, and is still to be deleted.

One short write begins a removal, however many messages it takes. From then on `filters.REMOVED`
keeps them from every read. The row stays until the last is deleted, so a restart can finish it.
"""

import json
import time
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from agent_core.archive import filters
from agent_core.archive.transaction import Tx, placeholders
from agent_core.audience import Place
from common.ids import AccountId

Kind = Literal["words", "account", "place", "chat", "expiry", "block"]


class Removal(NamedTuple):
    """What to remove. A block takes no message, but only what was made from the account's.

    Attributes:
        words: What a person wants forgotten, in these `places`.
        is_traced: All that was made from its messages is gone, and only they are left.
    """

    kind: Kind
    account: AccountId | None = None
    place: Place | None = None
    sent_before: float | None = None
    words: str = ""
    places: tuple[Place, ...] = ()
    through: int = 0
    is_traced: bool = False
    id: int = 0


_COLUMNS = "kind, account, place, sent_before, words, places, through, traced"


def begin(tx: Tx, removal: Removal, message_ids: Collection[int] = ()) -> int:
    """Hide the stored messages that a removal describes, and these. Return the removal's id."""
    through = 0 if removal.kind == "block" else tx.value("SELECT MAX(id) FROM messages") or 0
    values = (*removal[:5], "\n".join(removal.places), through, 0, time.time())
    removal_id: int = tx.value(
        f"INSERT INTO removals ({_COLUMNS}, begun_at) VALUES ({placeholders(values)}) RETURNING id",
        *values,
    )
    elements = "json_each" if tx.dialect == "sqlite" else "json_array_elements_text"
    tx.run(
        f"INSERT INTO removed_messages SELECT ?, CAST(value AS BIGINT) FROM {elements}(?)",
        removal_id,
        json.dumps(sorted(message_ids)),
    )
    return removal_id


def get(tx: Tx, removal_id: int) -> Removal | None:
    """Return a removal, unless it is finished."""
    row = tx.one(f"SELECT {_COLUMNS} FROM removals WHERE id = ?", removal_id)
    if row is None:
        return None
    kind, account, place, sent_before, words, lines, through, traced = row
    return Removal(
        kind=kind,
        account=account,
        place=Place(place) if place else None,
        sent_before=sent_before,
        words=words,
        places=tuple(map(Place, lines.splitlines())),
        through=through,
        is_traced=bool(traced),
        id=removal_id,
    )


def begun_before(tx: Tx, at: float) -> list[int]:
    """Return the ids of the unfinished removals that began before a time."""
    return tx.column("SELECT id FROM removals WHERE begun_at < ? ORDER BY id", at)


def any_untraced(tx: Tx) -> bool:
    """Say whether some summary or answer may still hold what is being removed."""
    return tx.exists("SELECT 1 FROM removals WHERE traced = 0 LIMIT 1")


def message_ids(tx: Tx, removal: Removal) -> list[int]:
    """Return the ids of the messages that a removal has yet to delete, in order."""
    if removal.kind in ("words", "chat"):
        return sorted(
            tx.column("SELECT message FROM removed_messages WHERE removal = ?", removal.id)
        )
    if removal.kind == "expiry":
        wanted = filters.Filter("at < ?", (removal.sent_before,))
    elif removal.kind == "place":
        wanted = filters.Filter("place = ?", (removal.place,))
    else:
        wanted = filters.Filter("account = ?", (removal.account,))
    ids = tx.column(f"SELECT id FROM messages WHERE {wanted.sql}", *wanted.parameters)
    return sorted(id for id in ids if id <= removal.through)


def mark_traced(tx: Tx, removal: Removal) -> None:
    tx.run("UPDATE removals SET traced = 1, words = '' WHERE id = ?", removal.id)


def mark_deleted(tx: Tx, removal: Removal, ids: Sequence[int]) -> None:
    """Record that these of a removal's messages are gone."""
    wanted = filters.among(tx, ids, "message")
    sql = f"DELETE FROM removed_messages WHERE removal = ? AND {wanted.sql}"
    tx.run(sql, removal.id, *wanted.parameters)


def end(tx: Tx, removal_ids: Collection[int]) -> None:
    """Forget removals whose messages are all deleted."""
    wanted = filters.among(tx, removal_ids)
    tx.run(f"DELETE FROM removals WHERE {wanted.sql}", *wanted.parameters)
