"""One open transaction, which takes the same SQL on SQLite and PostgreSQL."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, Literal, Protocol, TypeVar

T = TypeVar("T")
Row = tuple[Any, ...]
Dialect = Literal["sqlite", "postgres"]

NO_LIMIT = 2**31  # for a LIMIT clause; the two databases spell "none" differently


class Cursor(Protocol):
    """The part of a database driver's cursor that `Tx` uses."""

    @property
    def rowcount(self) -> int: ...

    def fetchall(self) -> list[Any]: ...


class Tx(ABC):
    """A transaction. Statements mark their parameters with `?` on both databases."""

    dialect: Dialect

    @abstractmethod
    def execute(self, sql: str, parameters: Sequence[object]) -> Cursor:
        """Run a statement and return the driver's cursor."""

    @abstractmethod
    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        """Run a statement once for each row of parameters."""

    def run(self, sql: str, *parameters: object) -> int:
        """Run a statement and return the number of rows that it changed."""
        return self.execute(sql, parameters).rowcount

    def all(self, sql: str, *parameters: object) -> list[Row]:
        """Return every row of a query."""
        return self.execute(sql, parameters).fetchall()

    def one(self, sql: str, *parameters: object) -> Row | None:
        """Return the first row of a query, or None."""
        rows = self.all(sql, *parameters)
        return rows[0] if rows else None

    def value(self, sql: str, *parameters: object) -> Any:
        """Return the first value of a query's first row, or None."""
        row = self.one(sql, *parameters)
        return row[0] if row else None

    def column(self, sql: str, *parameters: object) -> list[Any]:
        """Return the first value of each row of a query."""
        return [row[0] for row in self.all(sql, *parameters)]

    def exists(self, sql: str, *parameters: object) -> bool:
        """Say whether a query has any row."""
        return self.one(sql, *parameters) is not None

    def paced(self, items: Iterable[T]) -> Iterator[T]:
        """Yield the items of a long loop that runs no query. A long read rests between them."""
        return iter(items)


def placeholders(values: Sized) -> str:
    """Return `?, ?, ?`, with one mark for each value."""
    return ", ".join("?" * len(values))
