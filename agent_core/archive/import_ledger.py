"""The `import_ledger` table: what each importer has brought in, so that it brings nothing twice.

The ledger outlives an erasure, so its keys are hashes and its notes hold nobody's words.
"""

from agent_core.archive.transaction import Tx


def get(tx: Tx, source: str, key: str) -> str | None:
    """Return the note on an item, or None if it has not been imported."""
    note: str | None = tx.value(
        "SELECT note FROM import_ledger WHERE source = ? AND key = ?", source, key
    )
    return note


def put(tx: Tx, source: str, key: str, note: str = "") -> None:
    """Record that an item was imported, with a note such as how far the import got."""
    tx.run(
        "INSERT INTO import_ledger VALUES (?, ?, ?)"
        " ON CONFLICT (source, key) DO UPDATE SET note = excluded.note",
        source,
        key,
        note,
    )
