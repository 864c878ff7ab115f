"""The `catch_up_marks` table: how far each account has caught up on each chat."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

from agent_core.archive import filters
from agent_core.archive.transaction import Tx


@dataclass(frozen=True, slots=True)
class Mark:
    """The time and id of the newest message of a chat that an account has been told of."""

    account: str
    place: str
    at: float
    message: int


def of_accounts(tx: Tx, accounts: Sequence[str]) -> list[Mark]:
    """Return the marks of these accounts, oldest first."""
    theirs = filters.one_of("account", accounts)
    sql = f"SELECT account, place, at, message FROM catch_up_marks WHERE {theirs.sql} ORDER BY at"
    return [Mark(*row) for row in tx.all(sql, *theirs.parameters)]


def advance(tx: Tx, marks: Iterable[Mark]) -> None:
    """Store marks. One that is further on already stays where it is."""
    tx.many(
        "INSERT INTO catch_up_marks VALUES (?, ?, ?, ?) ON CONFLICT (account, place)"
        " DO UPDATE SET at = excluded.at, message = excluded.message"
        " WHERE (catch_up_marks.at, catch_up_marks.message) < (excluded.at, excluded.message)",
        [astuple(mark) for mark in marks],
    )


def erase_account(tx: Tx, account: str) -> None:
    tx.run("DELETE FROM catch_up_marks WHERE account = ?", account)


def erase_place(tx: Tx, place: str) -> None:
    tx.run("DELETE FROM catch_up_marks WHERE place = ?", place)
