"""Dumps and loads the archive's tables as lines of JSON, which suit SQLite and PostgreSQL alike.

Tables and columns come from the database's own catalogue, so a new one needs no change here.
"""

import base64
import itertools
import json
from collections.abc import Iterable, Iterator
from typing import IO

from agent_core.archive.sqlite import SqliteTx
from agent_core.archive.transaction import Row, Tx, placeholders
from agent_core.text import strip_unstorable
from gateway.backup.manifest import SavedTable

_SQLITE_PREFIX = "sqlite_"  # of SQLite's own tables
# The index is made again, and a fence means something only beside the Redis that issued it.
_UNSAVED_PREFIXES = ("search_", "fences", "schema_version", _SQLITE_PREFIX)
_BATCH_ROWS = 500


def list_saved(tx: Tx) -> list[str]:
    """Return the tables that a backup holds, each after those that it refers to."""
    return [table for table in _list_all(tx) if not table.startswith(_UNSAVED_PREFIXES)]


def has_rows(tx: Tx, table: str) -> bool:
    """Say whether a table holds anything."""
    return tx.exists(f'SELECT 1 FROM "{table}" LIMIT 1')


def dump(tx: Tx, table: str, lines: IO[bytes]) -> SavedTable:
    """Write each row of a table as a line, and return the table's entry for the manifest."""
    columns = _list_columns(tx, table)
    count = 0
    for batch in _read_in_batches(tx, table, columns):
        text = "".join(json.dumps(row, default=_encode_bytes) + "\n" for row in batch)
        lines.write(text.encode())
        count += len(batch)
    return SavedTable(columns=columns, rows=count, last_id=_get_last_id(tx, table))


def load(tx: Tx, table: str, *, saved: SavedTable, lines: Iterable[bytes]) -> None:
    """Fill an empty table with the lines that `dump` wrote.

    Raises:
        ValueError: The lines are not what `saved` says, or do not fit the table.
    """
    if not set(saved.columns) <= set(_list_columns(tx, table)):
        raise ValueError(f"{table} has columns that this Rapport does not know")
    rows = map(json.loads, lines)
    count = 0
    while batch := list(itertools.islice(rows, _BATCH_ROWS)):
        count += _insert(tx, table, columns=saved.columns, rows=batch)
    if count != saved.rows:
        raise ValueError(f"{table} has {count} rows of {saved.rows}")
    # Cursors point at ids, so a new row must not get one that was used before.
    if saved.last_id:
        _set_last_id(tx, table, saved.last_id)


def drop_all(tx: Tx) -> None:
    """Drop every table of the archive."""
    if tx.dialect == "postgres":
        tx.run(f"DROP TABLE {_quote_all(_list_all(tx))} CASCADE")
        return
    # Dropping a virtual table takes its own tables along, so those go first.
    virtual = tx.column("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL %'")
    newest_first = _list_all(tx)[::-1]
    for table in virtual + newest_first:
        if not table.startswith(_SQLITE_PREFIX):
            tx.run(f'DROP TABLE IF EXISTS "{table}"')


def _list_all(tx: Tx) -> list[str]:
    """Return all tables, in the order in which they were created."""
    if tx.dialect == "sqlite":
        return tx.column("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY rowid")
    return tx.column(
        "SELECT relname FROM pg_class WHERE relkind = 'r'"
        " AND relnamespace = CAST(current_schema() AS regnamespace) ORDER BY oid"
    )


def _list_columns(tx: Tx, table: str) -> list[str]:
    if tx.dialect == "sqlite":
        return tx.column("SELECT name FROM pragma_table_info(?) ORDER BY cid", table)
    return tx.column(
        "SELECT column_name FROM information_schema.columns"
        " WHERE table_schema = current_schema() AND table_name = ? ORDER BY ordinal_position",
        table,
    )


def _read_in_batches(tx: Tx, table: str, columns: list[str]) -> Iterator[list[Row]]:
    """Yield a table's rows through a cursor, so that a large one is never all in memory."""
    query = f'SELECT {_quote_all(columns)} FROM "{table}"'
    if isinstance(tx, SqliteTx):
        cursor = tx.connection.execute(query)
        while batch := cursor.fetchmany(_BATCH_ROWS):
            yield batch
    else:
        tx.run(f'DECLARE "{table}" NO SCROLL CURSOR FOR {query}')
        while batch := tx.all(f'FETCH {_BATCH_ROWS} FROM "{table}"'):
            yield batch


def _insert(tx: Tx, table: str, *, columns: list[str], rows: list[list[object]]) -> int:
    """Insert rows with one statement, and return how many went in."""
    values = [_decode(value) for value in itertools.chain.from_iterable(rows)]
    one_row = f"({placeholders(columns)})"
    all_rows = ", ".join([one_row] * len(rows))
    return tx.run(f'INSERT INTO "{table}" ({_quote_all(columns)}) VALUES {all_rows}', *values)


def _get_last_id(tx: Tx, table: str) -> int:
    """Return the highest id that a table has given out, or 0 if it has given out none."""
    if tx.dialect == "sqlite":
        return tx.value("SELECT seq FROM sqlite_sequence WHERE name = ?", table) or 0
    sequence = _find_postgres_sequence(tx, table)
    if sequence is None:
        return 0
    return tx.value(f"SELECT last_value FROM {sequence} WHERE is_called") or 0


def _set_last_id(tx: Tx, table: str, last_id: int) -> None:
    if tx.dialect == "sqlite":
        tx.run("DELETE FROM sqlite_sequence WHERE name = ?", table)
        tx.run("INSERT INTO sqlite_sequence VALUES (?, ?)", table, last_id)
    else:
        tx.value("SELECT setval(?, ?)", _find_postgres_sequence(tx, table), last_id)


def _find_postgres_sequence(tx: Tx, table: str) -> str | None:
    sequence: str | None = tx.value(
        "SELECT pg_get_serial_sequence(table_name, column_name) FROM information_schema.columns"
        " WHERE table_schema = current_schema() AND table_name = ? AND is_identity = 'YES'",
        table,
    )
    return sequence


def _quote_all(identifiers: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in identifiers)


def _encode_bytes(value: bytes) -> dict[str, str]:
    return {"base64": base64.b64encode(value).decode()}


def _decode(value: object) -> object:
    if isinstance(value, dict):
        return base64.b64decode(value["base64"])
    if isinstance(value, str):
        return strip_unstorable(value)  # SQLite keeps characters that PostgreSQL refuses
    return value
