"""Every message, in the words of its author and nothing more."""

from collections.abc import Sequence
from itertools import islice
from typing import Literal, NamedTuple

from agent_core.archive import sessions
from agent_core.archive.database import Tx
from agent_core.audience import Audience, marks
from agent_core.search import index

Role = Literal["user", "assistant"]
_BATCH = 500  # ids in one statement


class Said(NamedTuple):
    """A message on its way in."""

    key: str
    role: Role
    account: str
    name: str
    text: str
    at: float
    turn: str = ""


class Stored(NamedTuple):
    id: int
    key: str
    session: str
    place: str
    turn: str
    role: Role
    account: str
    name: str
    text: str
    at: float


COLUMNS = ", ".join(f"messages.{name}" for name in Stored._fields)


def storable(text: str) -> str:
    """Without NUL and lone surrogates, which no database or API takes."""
    return text.encode(errors="replace").decode().replace("\0", "")


def add(tx: Tx, session: sessions.Session, said: Said) -> Stored | None:
    """Store and index a message. Returns None if its key is stored already."""
    fields = (said.key, session.id, session.place, said.turn, said.role, said.account)
    row = (*fields, storable(said.name), storable(said.text), said.at)
    number = tx.value(
        "INSERT INTO messages (key, session, place, turn, role, account, name, text, at)"
        f" VALUES ({marks(row)}) ON CONFLICT (key) DO NOTHING RETURNING id",
        *row,
    )
    if number is None:
        return None
    stored = Stored(number, *row)
    index.add(tx, stored)
    sessions.changed(tx, session.id)
    return stored


def select(
    tx: Tx, audience: Audience, condition: str, *parameters: object, order: str = "id"
) -> list[Stored]:
    """The messages that meet a condition and that the audience may read."""
    readable, scope = audience.message_filter()
    sql = f"SELECT {COLUMNS} FROM messages WHERE {readable} AND ({condition}) ORDER BY {order}"
    return [Stored(*row) for row in tx.all(sql, *scope, *parameters)]


def by_ids(tx: Tx, audience: Audience, ids: Sequence[int]) -> list[Stored]:
    found: list[Stored] = []
    remaining = iter(ids)
    while batch := tuple(islice(remaining, _BATCH)):
        found += select(tx, audience, f"id IN ({marks(batch)})", *batch)
    return found


def of_session(
    tx: Tx, session: sessions.Session, after: int = 0, limit: int = 2**31
) -> list[Stored]:
    """A session's messages, for work that stays within its place: its window, its reflection
    and its mirror."""
    sql = f"SELECT {COLUMNS} FROM messages WHERE session = ? AND id > ? ORDER BY id LIMIT ?"
    return [Stored(*row) for row in tx.all(sql, session.id, after, limit)]


def ending(tx: Tx, session: sessions.Session, after: int, limit: int) -> list[Stored]:
    """The last messages of a session, oldest first."""
    sql = "SELECT id FROM messages WHERE session = ? AND id > ? ORDER BY id DESC LIMIT 1 OFFSET ?"
    return of_session(tx, session, tx.value(sql, session.id, after, limit) or after)


def delete(tx: Tx, doomed: Sequence[Stored]) -> None:
    """Remove the rows alone. `memory.forgetting` also removes what was made from them."""
    index.remove(tx, doomed)
    tx.many("DELETE FROM messages WHERE id = ?", [(message.id,) for message in doomed])


def reword(tx: Tx, message: Stored, text: str) -> None:
    revised = message._replace(text=storable(text))
    index.remove(tx, [message])
    tx.run("UPDATE messages SET text = ? WHERE id = ?", revised.text, message.id)
    index.add(tx, revised)
