"""A table that finds ids by keys: FTS5 on SQLite, and `tsvector` with a GIN index on PostgreSQL."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agent_core.archive.filters import Filter
from agent_core.archive.transaction import NO_LIMIT, Tx
from agent_core.batches import in_batches

_KEYS_PER_TSVECTOR = 20_000  # one holds a megabyte at most
_PAGES_PER_MERGE = 200  # of 4 KB, in one write

KeysById = Mapping[int, Sequence[str]]


class IdRange(NamedTuple):
    """The message ids from `first` to `last`, both included."""

    first: int
    last: int


class _MatchSyntax(NamedTuple):
    """How one database spells a full-text query."""

    condition: str
    and_operator: str
    or_operator: str
    id_column: str
    each_pair: str  # the function that makes rows of a JSON object


_MATCH_SYNTAX = {
    "sqlite": _MatchSyntax(
        condition="{table} MATCH ?",
        and_operator=" AND ",
        or_operator=" OR ",
        id_column="rowid",
        each_pair="json_each",
    ),
    "postgres": _MatchSyntax(
        condition="keys @@ CAST(? AS tsquery)",
        and_operator=" & ",
        or_operator=" | ",
        id_column="rowid + 0",  # `+ 0` keeps PostgreSQL from walking the whole table in order
        each_pair="json_each_text",
    ),
}


@dataclass(frozen=True, slots=True)
class FullTextTable:
    """A table that holds the keys of messages or passages, by their ids, and no text."""

    name: str

    def insert(self, tx: Tx, entries: KeysById) -> None:
        """Add the keys of ids that the table does not hold."""
        if not entries:
            return
        if tx.dialect == "sqlite":
            tx.many(f"INSERT INTO {self.name} (rowid, keys) VALUES (?, ?)", _as_rows(entries))
            return
        ids = []
        key_lists = []
        for id, keys in entries.items():
            for batch in in_batches(keys, _KEYS_PER_TSVECTOR):
                ids.append(id)
                key_lists.append(" ".join(batch))
        tx.run(
            f"INSERT INTO {self.name} SELECT id, array_to_tsvector(string_to_array(keys, ' '))"
            " FROM unnest(CAST(? AS BIGINT[]), string_to_array(?, ',')) AS added (id, keys)",
            ids,
            ",".join(key_lists),
        )

    def delete(self, tx: Tx, entries: KeysById) -> None:
        """Take ids out. FTS5 must be told exactly which keys it holds for each."""
        if tx.dialect == "sqlite":
            sql = f"INSERT INTO {self.name} ({self.name}, rowid, keys) VALUES ('delete', ?, ?)"
            tx.many(sql, _as_rows(entries))
        elif entries:
            tx.run(f"DELETE FROM {self.name} WHERE rowid = ANY (?)", list(entries))

    def clear(self, tx: Tx) -> None:
        """Take every id out."""
        if tx.dialect == "sqlite":
            tx.run(f"INSERT INTO {self.name} ({self.name}) VALUES ('delete-all')")
        else:
            tx.run(f"DELETE FROM {self.name}")

    def scrub_some(self, tx: Tx, *, is_first: bool) -> bool:
        """Drop some of what deleted entries left behind. Say whether there may be more.

        FTS5 only marks their entries, which go when all its segments are merged into one.
        """
        if tx.dialect != "sqlite":
            return False
        # A negative number begins a merge of all the segments, and a positive one goes on with it.
        pages = -_PAGES_PER_MERGE if is_first else _PAGES_PER_MERGE
        before = tx.value("SELECT total_changes()")
        tx.run(f"INSERT INTO {self.name} ({self.name}, rank) VALUES ('merge', ?)", pages)
        return bool(tx.value("SELECT total_changes()") - before > 1)

    def keys_in_use(
        self, tx: Tx, values: Mapping[str, int], check: Filter, within: IdRange | None
    ) -> list[str]:
        """Return those of the keys that some message has, if it passes a check.

        Args:
            values: For each key, a number that the check can read as `wanted.value`.
        """
        syntax = _MATCH_SYNTAX[tx.dialect]
        matches = self._matches_of_wanted_key(tx)
        if within is not None:
            matches += f" AND {syntax.id_column} BETWEEN {within.first:d} AND {within.last:d}"
        passes = f"SELECT {check.sql} FROM messages WHERE id = hit"
        # PostgreSQL plans a materialised query for all its rows, and so uses the index. Yet it
        # reads no more of them than it needs.
        planned = "MATERIALIZED" if tx.dialect == "postgres" else ""
        return tx.column(
            f"SELECT wanted.key FROM {syntax.each_pair}(?) wanted WHERE ("
            f"WITH matches AS {planned} ({matches})"
            f" SELECT TRUE FROM matches WHERE ({passes}) LIMIT 1)",
            json.dumps(values),
            *check.parameters,
        )

    def all_with_any(self, tx: Tx, keys: Sequence[str]) -> list[int]:
        """Return the ids that have any of many rare keys, in any order."""
        if tx.dialect == "sqlite":
            return self.match(tx, [[key] for key in keys])
        # Key by key, since PostgreSQL would read the whole table for one long query.
        matches = f"{self._matches_of_wanted_key(tx)} OFFSET 0"
        sql = f"SELECT hit FROM unnest(CAST(? AS TEXT[])) wanted (key), LATERAL ({matches}) matches"
        return tx.column(sql, list(keys))

    def _matches_of_wanted_key(self, tx: Tx) -> str:
        syntax = _MATCH_SYNTAX[tx.dialect]
        condition = syntax.condition.format(table=self.name).replace("?", "wanted.key")
        return f"SELECT {syntax.id_column} AS hit FROM {self.name} WHERE {condition}"

    def all_with(self, tx: Tx, key: str, limit: int = NO_LIMIT) -> list[int]:
        """Return the ids that have a key, in any order. As one value, they come quicker."""
        condition = _MATCH_SYNTAX[tx.dialect].condition.format(table=self.name)
        gather = "json_group_array(rowid)" if tx.dialect == "sqlite" else "json_agg(rowid)::text"
        matches = f"SELECT rowid FROM {self.name} WHERE {condition} LIMIT ?"
        listed = tx.value(f"SELECT {gather} FROM ({matches}) matches", key, limit)
        ids: list[int] = json.loads(listed or "[]")
        return ids

    def match(
        self,
        tx: Tx,
        alternatives: Iterable[Sequence[str]],
        *,
        limit: int = NO_LIMIT,
        within: IdRange | None = None,
        check: Filter | None = None,
    ) -> list[int]:
        """Return the ids that have all the keys of any alternative, newest first.

        Args:
            check: A condition on `messages`. Those that fail it do not count towards the limit.
        """
        syntax = _MATCH_SYNTAX[tx.dialect]
        all_keys = [f"({syntax.and_operator.join(keys)})" for keys in alternatives]
        condition = syntax.condition.format(table=self.name)
        parameters: list[object] = [syntax.or_operator.join(all_keys)]
        if within is not None:
            condition += f" AND {syntax.id_column} BETWEEN ? AND ?"
            parameters += within
        matches = f"SELECT {syntax.id_column} AS hit FROM {self.name} WHERE {condition}"
        if check is None:
            return tx.column(f"{matches} ORDER BY hit DESC LIMIT ?", *parameters, limit)

        if tx.dialect == "postgres":
            # Sorted first, so that only the newest are checked. `OFFSET 0` keeps it that way.
            matches += " ORDER BY hit DESC OFFSET 0"
        # As a column and not a WHERE clause, the check cannot lead to another index than the id's.
        passes = f"SELECT {check.sql} FROM messages WHERE id = hit"
        sql = f"SELECT hit FROM ({matches}) matches WHERE ({passes}) ORDER BY hit DESC LIMIT ?"
        return tx.column(sql, *parameters, *check.parameters, limit)


def _as_rows(entries: KeysById) -> list[tuple[int, str]]:
    # FTS5 writes a new segment whenever an id is lower than the one before.
    return [(id, " ".join(entries[id])) for id in sorted(entries)]
