"""The `collections` table: the operator's folders, files and sites, and the folders of uploads."""

from typing import NamedTuple

from agent_core.archive.transaction import Row, Tx
from agent_core.audience import Place

_SELECT = "SELECT id, location, place, base_url, due_at, problem FROM collections"


class Collection(NamedTuple):
    """A folder, a file or a site whose pages are knowledge.

    Attributes:
        location: An address or a path. A path in the home is relative, so that the home can move.
        place: Who may read it: everybody, or one community.
        base_url: Where a folder's pages are published, if they are.
        due_at: The bot does not look for changes before this time.
        problem: Why it could not be listed the last time, if it could not.
    """

    id: int
    location: str
    place: Place
    base_url: str
    due_at: float
    problem: str

    @property
    def is_site(self) -> bool:
        return is_address(self.location)


def is_address(location: str) -> bool:
    """Say whether a location is on the web."""
    return location.lower().startswith(("https://", "http://"))


def list_all(tx: Tx) -> list[Collection]:
    return [_from_row(row) for row in tx.all(f"{_SELECT} ORDER BY id")]


def get(tx: Tx, collection_id: int) -> Collection | None:
    row = tx.one(f"{_SELECT} WHERE id = ?", collection_id)
    return _from_row(row) if row else None


def at_location(tx: Tx, location: str) -> Collection | None:
    row = tx.one(f"{_SELECT} WHERE location = ?", location)
    return _from_row(row) if row else None


def put(tx: Tx, location: str, *, place: Place, base_url: str) -> Collection:
    """Add a collection, or change the one that has this location."""
    collection_id = tx.value(
        "INSERT INTO collections (location, place, base_url, due_at, problem)"
        " VALUES (?, ?, ?, 0, '') ON CONFLICT (location) DO UPDATE"
        " SET place = excluded.place, base_url = excluded.base_url RETURNING id",
        location,
        place,
        base_url,
    )
    return _from_row(tx.all(f"{_SELECT} WHERE id = ?", collection_id)[0])


def set_state(tx: Tx, collection_id: int, *, due_at: float, problem: str = "") -> None:
    sql = "UPDATE collections SET due_at = ?, problem = ? WHERE id = ?"
    tx.run(sql, due_at, problem, collection_id)


def delete(tx: Tx, collection_id: int) -> None:
    """Delete a collection that has no documents left."""
    tx.run("DELETE FROM collections WHERE id = ?", collection_id)


def _from_row(row: Row) -> Collection:
    collection = Collection(*row)
    return collection._replace(place=Place(collection.place))
