"""The messages that one search may look at, and the reads that it makes of them."""

import json
from collections.abc import Collection
from dataclasses import dataclass

from agent_core.archive import messages
from agent_core.archive.database import Tx
from agent_core.archive.messages import Stored
from agent_core.audience import Audience
from agent_core.search.dates import Period

REACH = 2  # a message is read with this many on each side


def among(tx: Tx, ids: Collection[int]) -> tuple[str, str]:
    """A condition on `id` and its one parameter, so that the statement is planned only once."""
    listed = json.dumps(list(ids))
    if tx.dialect == "sqlite":
        return "id IN (SELECT value FROM json_each(?))", listed
    return "id = ANY (CAST(? AS BIGINT[]))", f"{{{listed[1:-1]}}}"


@dataclass(frozen=True, slots=True)
class Scope:
    audience: Audience
    period: Period | None = None
    # What the model has in front of it already: a session past some message, and a turn.
    session: str = ""
    after_id: int = 0
    turn: str = ""

    def fetch(self, tx: Tx, ids: Collection[int]) -> dict[int, Stored]:
        """Those of the messages that are in scope. No other text reaches a search."""
        if not ids:
            return {}
        (chosen, listed), (wanted, bounds) = among(tx, ids), self._condition()
        found = messages.select(tx, self.audience, f"{chosen} AND {wanted}", listed, *bounds)
        return {message.id: message for message in found}

    def newest(self, tx: Tx, limit: int) -> list[int]:
        """Ids, newest first. `fetch` refuses a few: the answers that a person got in groups."""
        wanted, bounds = self._condition()
        owners = [("place", place) for place in self.audience.places]
        owners += [("account", account) for account in self.audience.authors]
        found: set[int] = set()
        for column, owner in owners:
            # Given `=`, PostgreSQL may walk back through everybody's messages instead.
            same = "= ?" if tx.dialect == "sqlite" else "= ANY (ARRAY[?, NULL])"
            sql = f"SELECT id FROM messages WHERE {column} {same} AND {wanted}"
            found.update(
                tx.column(f"{sql} ORDER BY {column} DESC, id DESC LIMIT ?", owner, *bounds, limit)
            )
        return sorted(found, reverse=True)[:limit]

    def _condition(self) -> tuple[str, list[object]]:
        clauses = ["1 = 1"]
        bounds: list[object] = []
        if self.period:
            clauses.append("at >= ? AND at < ?")
            bounds += self.period
        if self.session:
            clauses.append("NOT (session = ? AND id > ?)")
            bounds += self.session, self.after_id
        if self.turn:
            clauses.append("turn <> ?")
            bounds.append(self.turn)
        return " AND ".join(clauses), bounds


def stretches(tx: Tx, ids: Collection[int], reach: int = REACH) -> list[list[int]]:
    """Each id amid those around it in its session, in order. 0 is past the session's ends."""
    if not ids:
        return []
    same = "= own.session" if tx.dialect == "sqlite" else "= ANY (ARRAY[own.session, NULL])"
    near = f"SELECT id FROM messages WHERE session {same} AND id"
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
