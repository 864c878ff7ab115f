"""The `admin_code` table: the one code that makes its sender the first admin."""

from agent_core.archive.transaction import Tx


def get(tx: Tx) -> str | None:
    """Return the code, or None if there is none to claim."""
    code: str | None = tx.value("SELECT code FROM admin_code")
    return code


def put(tx: Tx, code: str | None) -> None:
    """Replace the code, or clear it with None."""
    tx.run("DELETE FROM admin_code")
    if code is not None:
        tx.run("INSERT INTO admin_code VALUES (?)", code)
