"""The archive's tables as lines of JSON, which either database writes and either reads.

Tables and columns come from the database's own catalogue, so a new one needs no change here.
"""

import base64
import itertools
import json
from collections.abc import Iterable, Iterator
from typing import IO, Any

from agent_core.archive.migrations import migrate
from agent_core.archive.sqlite import SqliteTx
from agent_core.archive.transaction import Row, Tx, placeholders
from agent_core.text import strip_unstorable
from gateway.backup import Table

# The index is made again, and a fence means something only beside the Redis that issued it.
_LEFT_OUT = ("search_", "fences", "schema_version", "sqlite_")
_BATCH = 500


def names(tx: Tx) -> list[str]:
    """The tables worth saving, each after those that it refers to."""
    return [name for name in _all(tx) if not name.startswith(_LEFT_OUT)]


def columns(tx: Tx, table: str) -> list[str]:
    if tx.dialect == "sqlite":
        return tx.column("SELECT name FROM pragma_table_info(?) ORDER BY cid", table)
    return tx.column(
        "SELECT column_name FROM information_schema.columns"
        " WHERE table_schema = current_schema() AND table_name = ? ORDER BY ordinal_position",
        table,
    )


def dump(tx: Tx, table: str, lines: IO[bytes]) -> Table:
    saved = Table(columns=columns(tx, table), rows=0)
    for rows in _batches(tx, table, _listed(saved.columns)):
        lines.write("".join(f"{json.dumps(row, default=_wrap)}\n" for row in rows).encode())
        saved.rows += len(rows)
    if tx.dialect == "sqlite":
        saved.last_id = tx.value("SELECT seq FROM sqlite_sequence WHERE name = ?", table) or 0
    elif sequence := _sequence(tx, table):
        saved.last_id = tx.value(f"SELECT last_value FROM {sequence} WHERE is_called") or 0
    return saved


def start_afresh(tx: Tx, version: int) -> None:
    """Replace every table with the empty ones of this schema version."""
    if tx.dialect == "postgres":
        tx.run(f"DROP TABLE {_listed(_all(tx))} CASCADE")
    else:
        # Dropping a virtual table takes its own tables along, so it goes first.
        virtual = tx.column("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL %'")
        for table in (*virtual, *reversed(_all(tx))):
            if not table.startswith("sqlite_"):
                tx.run(f'DROP TABLE IF EXISTS "{table}"')
    migrate(tx, up_to=version)


def load(tx: Tx, table: str, saved: Table, lines: Iterable[bytes]) -> None:
    """Raises ValueError if the lines are not what `saved` says."""
    if not set(saved.columns) <= set(columns(tx, table)):
        raise ValueError(f"{table} has columns that this Rapport does not know")
    insert = f'INSERT INTO "{table}" ({_listed(saved.columns)}) VALUES '
    one_row = f"({placeholders(saved.columns)})"
    waiting, loaded = map(json.loads, lines), 0
    while rows := list(itertools.islice(waiting, _BATCH)):
        values = [_unwrap(value) for row in rows for value in row]
        loaded += tx.run(insert + ", ".join([one_row] * len(rows)), *values)
    if loaded != saved.rows:
        raise ValueError(f"{table} has {loaded} rows of {saved.rows}")
    # Cursors point at ids, so a new row must not get one that was used before.
    if saved.last_id and tx.dialect == "sqlite":
        tx.run("DELETE FROM sqlite_sequence WHERE name = ?", table)
        tx.run("INSERT INTO sqlite_sequence VALUES (?, ?)", table, saved.last_id)
    elif saved.last_id:
        tx.value("SELECT setval(?, ?)", _sequence(tx, table), saved.last_id)


def _all(tx: Tx) -> list[str]:
    if tx.dialect == "sqlite":
        return tx.column("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY rowid")
    return tx.column(
        "SELECT relname FROM pg_class WHERE relkind = 'r'"
        " AND relnamespace = CAST(current_schema() AS regnamespace) ORDER BY oid"
    )


def _batches(tx: Tx, table: str, listed: str) -> Iterator[list[Row]]:
    query = f'SELECT {listed} FROM "{table}"'
    if isinstance(tx, SqliteTx):
        cursor = tx.connection.execute(query)
        return iter(lambda: cursor.fetchmany(_BATCH), [])
    tx.run(f'DECLARE "{table}" NO SCROLL CURSOR FOR {query}')
    return iter(lambda: tx.all(f'FETCH {_BATCH} FROM "{table}"'), [])


def _sequence(tx: Tx, table: str) -> str | None:
    sequence: str | None = tx.value(
        "SELECT pg_get_serial_sequence(table_name, column_name) FROM information_schema.columns"
        " WHERE table_schema = current_schema() AND table_name = ? AND is_identity = 'YES'",
        table,
    )
    return sequence


def _listed(identifiers: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in identifiers)


def _wrap(value: bytes) -> dict[str, str]:
    return {"base64": base64.b64encode(value).decode()}


def _unwrap(value: Any) -> Any:
    if isinstance(value, dict):
        return base64.b64decode(value["base64"])
    # SQLite keeps characters that PostgreSQL refuses.
    return strip_unstorable(value) if isinstance(value, str) else value
