"""The messages that one search may look at, and the reads that it makes of them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from agent_core.archive import messages
from agent_core.archive.filters import among
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.search.dates import Period

REACH = 2  # a message is read with this many on each side


@dataclass(frozen=True, slots=True)
class Scope:
    audience: Audience
    period: Period | None = None
    # What the model has in front of it already: a session past some message, and a turn.
    session: str = ""
    after_id: int = 0
    turn: str = ""

    def fetch(self, tx: Tx, ids: Collection[int]) -> dict[int, ArchivedMessage]:
        """Those of the messages that are in scope. No other text reaches a search."""
        if not ids:
            return {}
        # `+ 0` keeps the database from scanning the whole period for these few.
        (chosen, listed), (wanted, bounds) = among(tx, ids), self._condition("at + 0")
        if self.turn:
            wanted, bounds = f"{wanted} AND turn <> ?", [*bounds, self.turn]
        found = messages.select(tx, self.audience, f"{chosen} AND {wanted}", listed, *bounds)
        return {message.id: message for message in found}

    def newest(self, tx: Tx, limit: int) -> list[int]:
        """Ids, from the indexes alone. `fetch` may refuse some, such as answers given in groups."""
        key = "at DESC, id" if self.period else "id"
        found: set[int] = set()
        for column, source, parameters in self._sources(tx):
            sql = f"SELECT id {source} ORDER BY {column} DESC, {key} DESC LIMIT ?"
            found.update(tx.column(sql, *parameters, limit))
        return sorted(found, reverse=True)[:limit]

    def extent(self, tx: Tx) -> tuple[int, int] | None:
        """The first and last id in the period, if there is one."""
        if not self.period:
            return None
        # `+ 0`: a bare MIN(id) is answered by walking the ids, not the times.
        ends = [
            number
            for _, source, parameters in self._sources(tx)
            for number in tx.all(f"SELECT MIN(id + 0), MAX(id + 0) {source}", *parameters)[0]
            if number
        ]
        return min(ends, default=0), max(ends, default=0)

    def _sources(self, tx: Tx) -> Iterator[tuple[str, str, list[object]]]:
        wanted, bounds = self._condition()
        owners = {"place": self.audience.readable_places, "account": self.audience.authors}
        for column, values in owners.items():
            source = f"FROM messages WHERE {column} {_equals(tx, '?')} AND {wanted}"
            yield from ((column, source, [value, *bounds]) for value in values)

    def _condition(self, at: str = "at") -> tuple[str, list[object]]:
        clauses = ["1 = 1"]
        bounds: list[object] = []
        if self.period:
            clauses.append(f"{at} >= ? AND {at} < ?")
            bounds += self.period
        if self.session:
            clauses.append("id NOT IN (SELECT id FROM messages WHERE session = ? AND id > ?)")
            bounds += self.session, self.after_id
        return " AND ".join(clauses), bounds


def stretches(tx: Tx, ids: Collection[int], reach: int = REACH) -> list[list[int]]:
    """Each id amid those around it in its session, in order. 0 is past the session's ends."""
    if not ids:
        return []
    near = f"SELECT id FROM messages WHERE session {_equals(tx, 'own.session')} AND id"
    before = f"{near} < own.id ORDER BY session DESC, id DESC"
    after = f"{near} > own.id ORDER BY session, id"
    columns = [
        *(f"({before} LIMIT 1 OFFSET {skip})" for skip in reversed(range(reach))),
        "id",
        *(f"({after} LIMIT 1 OFFSET {skip})" for skip in range(reach)),
    ]
    chosen, listed = among(tx, ids)
    rows = tx.all(f"SELECT {', '.join(columns)} FROM messages own WHERE {chosen}", listed)
    return [[number or 0 for number in row] for row in rows]


def _equals(tx: Tx, value: str) -> str:
    """Given a plain `=` and an order by id, PostgreSQL may walk everybody's messages."""
    return f"= {value}" if tx.dialect == "sqlite" else f"= ANY (ARRAY[{value}, NULL])"
