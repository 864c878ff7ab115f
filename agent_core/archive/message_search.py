"""The reads that a search makes of the `messages` table.

Only `fetch` returns messages, and it checks the audience. The other queries return ids, which
they take from the table's indexes alone, so that they stay quick in a huge archive.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from agent_core.archive import filters, messages
from agent_core.archive.filters import Filter
from agent_core.archive.messages import NO_TURN, ArchivedMessage
from agent_core.archive.search_index import IdRange
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from common.ids import SessionId, TurnId

NO_MESSAGE = 0  # stands for a neighbour beyond either end of a session; real ids start at 1


class Period(NamedTuple):
    """The time from `start` up to, but not including, `end`."""

    start: float
    end: float


class SessionTail(NamedTuple):
    """The messages of a session whose ids are greater than `after_id`."""

    session: SessionId
    after_id: int


@dataclass(frozen=True, slots=True)
class Scope:
    """The messages that one search may look at.

    Attributes:
        audience: Whose search it is.
        period: If given, only messages sent within it count.
        exclude_tail: Messages that the model has in its window already.
        exclude_turn: The turn that is searching, whose own question is no result.
    """

    audience: Audience
    period: Period | None = None
    exclude_tail: SessionTail | None = None
    exclude_turn: TurnId = NO_TURN


class _IndexScan(NamedTuple):
    """One place's or one author's messages, which lie together in the indexes on `column`."""

    column: str
    where: Filter


def fetch(tx: Tx, scope: Scope, ids: Collection[int]) -> dict[int, ArchivedMessage]:
    """Return those of the messages that are in scope, by id and oldest first."""
    if not ids:
        return {}
    # `+ 0` keeps the database from scanning the whole period for these few messages.
    conditions = [filters.among(tx, ids), *_limits(scope, time_column="at + 0")]
    if scope.exclude_turn != NO_TURN:
        conditions.append(Filter("turn <> ?", (scope.exclude_turn,)))
    where = _all_of(conditions)
    found = messages.select(tx, scope.audience, where.sql, *where.parameters)
    return {message.id: message for message in found}


def newest_ids(tx: Tx, scope: Scope, limit: int) -> list[int]:
    """Return the ids of the newest messages in scope, newest first.

    `fetch` may still refuse some of them, such as what the assistant answered a person in a group.
    """
    order = "at DESC, id DESC" if scope.period else "id DESC"
    found: set[int] = set()
    for column, where in _index_scans(tx, scope):
        sql = f"SELECT id FROM messages WHERE {where.sql} ORDER BY {column} DESC, {order} LIMIT ?"
        found.update(tx.column(sql, *where.parameters, limit))
    return sorted(found, reverse=True)[:limit]


def id_range(tx: Tx, scope: Scope) -> IdRange | None:
    """Return the first and last id in the scope's period, or None if it has no period."""
    if scope.period is None:
        return None
    ends: list[int] = []
    for _, where in _index_scans(tx, scope):
        # `+ 0`, because a bare MIN(id) is answered by walking the ids, and not the times.
        sql = f"SELECT MIN(id + 0), MAX(id + 0) FROM messages WHERE {where.sql}"
        first, last = tx.all(sql, *where.parameters)[0]
        if first is not None:
            ends += [first, last]
    return IdRange(first=min(ends, default=NO_MESSAGE), last=max(ends, default=NO_MESSAGE))


def neighbourhoods(tx: Tx, ids: Collection[int], reach: int) -> dict[int, list[int]]:
    """Return, for each message, its id between those of `reach` neighbours on each side.

    The ids are in their session's order, and padded with `NO_MESSAGE` beyond its ends.
    """
    if not ids:
        return {}
    same_session = f"SELECT id FROM messages WHERE {_equals(tx, 'session', 'own.session')}"
    earlier = f"{same_session} AND id < own.id ORDER BY session DESC, id DESC"
    later = f"{same_session} AND id > own.id ORDER BY session, id"
    before = [f"({earlier} LIMIT 1 OFFSET {skip})" for skip in reversed(range(reach))]
    after = [f"({later} LIMIT 1 OFFSET {skip})" for skip in range(reach)]
    columns = ", ".join([*before, "id", *after])
    wanted = filters.among(tx, ids)

    found = {}
    for row in tx.all(f"SELECT {columns} FROM messages own WHERE {wanted.sql}", *wanted.parameters):
        found[row[reach]] = [neighbour or NO_MESSAGE for neighbour in row]
    return found


def _index_scans(tx: Tx, scope: Scope) -> list[_IndexScan]:
    """Split the scope into parts that can each be read from an index in order, with no sort."""
    keys_by_column = {"place": scope.audience.readable_places, "account": scope.audience.authors}
    limits = _limits(scope, time_column="at")
    scans = []
    for column, keys in keys_by_column.items():
        for key in keys:
            has_key = Filter(_equals(tx, column, "?"), (key,))
            scans.append(_IndexScan(column, _all_of([has_key, *limits])))
    return scans


def _limits(scope: Scope, *, time_column: str) -> list[Filter]:
    """Return the conditions for the scope's period and excluded tail."""
    limits = []
    if scope.period:
        limits.append(Filter(f"{time_column} >= ? AND {time_column} < ?", scope.period))
    if scope.exclude_tail:
        tail = "SELECT id FROM messages WHERE session = ? AND id > ?"
        limits.append(Filter(f"id NOT IN ({tail})", scope.exclude_tail))
    return limits


def _all_of(conditions: list[Filter]) -> Filter:
    parameters: list[object] = []
    for condition in conditions:
        parameters += condition.parameters
    return Filter(" AND ".join(condition.sql for condition in conditions), tuple(parameters))


def _equals(tx: Tx, column: str, value: str) -> str:
    """Return `column = value`, written so that the database uses the index on the column.

    Given a plain `=` and an order by id, PostgreSQL may walk everybody's messages by their ids.
    It cannot do that with this form, as long as the query is ordered by the column first.
    """
    if tx.dialect == "sqlite":
        return f"{column} = {value}"
    return f"{column} = ANY (ARRAY[{value}, NULL])"
