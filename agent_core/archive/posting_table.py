"""A PostgreSQL table that finds ids by keys, with one row for each key of each message.

A GIN index gives all of a key's matches, unordered, and each costs a read of its row. That is too
slow for a word that a community has used ten thousand times. A B-tree gives the newest first, from
the index alone, and can stop at a limit. It takes more disk space.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agent_core.archive.filters import Filter
from agent_core.archive.full_text import IdRange, KeysById
from agent_core.archive.transaction import NO_LIMIT, Tx

_HEX_DIGITS_KEPT = 15  # of a key's end, so that it fits a BIGINT
_POSTINGS = "SELECT * FROM unnest(CAST(? AS BIGINT[]), CAST(? AS BIGINT[]))"


@dataclass(frozen=True, slots=True)
class PostingTable:
    """Stands in for a `FullTextTable`, which describes these methods."""

    name: str

    def insert(self, tx: Tx, entries: KeysById) -> None:
        if entries:
            tx.run(f"INSERT INTO {self.name} (key, id) {_POSTINGS}", *_as_arrays(entries))

    def delete(self, tx: Tx, entries: KeysById) -> None:
        if entries:
            sql = f"DELETE FROM {self.name} WHERE (key, id) IN ({_POSTINGS})"
            tx.run(sql, *_as_arrays(entries))

    def clear(self, tx: Tx) -> None:
        tx.run(f"DELETE FROM {self.name}")

    def match(
        self,
        tx: Tx,
        alternatives: Iterable[Sequence[str]],
        *,
        limit: int = NO_LIMIT,
        within: IdRange | None = None,
    ) -> list[int]:
        """Return the matches, newest first. Put the rarest key first in each alternative."""
        selects = []
        parameters: list[object] = []
        for keys in alternatives:
            where = self._has_all(keys, within)
            selects.append(
                f"(SELECT id FROM {self.name} hit WHERE {where.sql} ORDER BY id DESC LIMIT ?)"
            )
            parameters += [*where.parameters, limit]
        sql = f"SELECT id FROM ({' UNION '.join(selects)}) matches ORDER BY id DESC LIMIT ?"
        return tx.column(sql, *parameters, limit)

    def _has_all(self, keys: Sequence[str], within: IdRange | None) -> Filter:
        """Keep the first key's rows, where their message has the other keys too."""
        first, *others = map(_as_number, keys)
        conditions = ["key = ?"]
        parameters: list[object] = [first]
        if within is not None:
            conditions.append("id BETWEEN ? AND ?")
            parameters += within
        # These are subqueries and not joins, so that the planner cannot read all of any key's rows.
        for key in others:
            conditions.append(
                f"(SELECT TRUE FROM {self.name} WHERE key = ? AND id = hit.id LIMIT 1)"
            )
            parameters.append(key)
        return Filter(" AND ".join(conditions), tuple(parameters))


def _as_number(key: str) -> int:
    return int(key[-_HEX_DIGITS_KEPT:], 16)


def _as_arrays(entries: KeysById) -> tuple[list[int], list[int]]:
    """Return the keys and the ids of the entries' rows."""
    keys: list[int] = []
    ids: list[int] = []
    for message_id, own_keys in entries.items():
        keys += map(_as_number, own_keys)
        ids += [message_id] * len(own_keys)
    return keys, ids
