"""The reads that a search makes of the `messages` table.

Only `fetch` returns messages, and it checks the audience. The other queries return ids, which
they take from the table's indexes where they can, so that they stay quick in a huge archive.
"""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from agent_core.archive import filters, messages, sessions
from agent_core.archive.filters import Filter, all_of
from agent_core.archive.full_text import IdRange
from agent_core.archive.messages import NO_TURN, ArchivedMessage
from agent_core.archive.transaction import Row, Tx
from agent_core.audience import Audience, Place
from common.ids import SessionId, TurnId

NO_MESSAGE = 0  # stands for a neighbour beyond either end of a session; real ids start at 1
BLOCK_SIZE = 8192  # consecutive ids, whose times are indexed together

MIN_PLACES_TO_WALK = 16  # fewer are quick to ask one by one
_ROWS_WALKED_PER_ID = 5  # at most, before each place is asked instead
_FIRST_PAGE_SHARES = 2  # a place is first asked for this many times its even share of the limit
_PAGE_GROWTH = 4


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
    """How to read a place's or an author's messages, which lie together in an index."""

    column: str  # `place` or `account`
    position: tuple[str, ...]  # the columns that order them, of which the last is `id`
    conditions: list[Filter]


def fetch(tx: Tx, scope: Scope, ids: Collection[int]) -> dict[int, ArchivedMessage]:
    """Return those of the messages that are in scope, by id and oldest first."""
    if not ids:
        return {}
    # `+ 0` keeps the database from scanning the whole period for these few messages.
    conditions = [filters.among(tx, ids), *_in_period(scope, "at + 0"), *_outside_tail(scope)]
    conditions.append(Filter(filters.NOT_REFUSED, ()))
    if scope.exclude_turn != NO_TURN:
        conditions.append(Filter("turn <> ?", (scope.exclude_turn,)))
    where = all_of(conditions)
    found = messages.select(tx, scope.audience, where.sql, *where.parameters)
    return {message.id: message for message in found}


def newest_ids(
    tx: Tx, scope: Scope, limit: int, *, exact: bool = False, by_time: bool = False
) -> list[int]:
    """Return the ids of the newest messages in scope, newest first.

    Args:
        exact: Leave out what the assistant answered the speaker in a group that the audience
            cannot read. That costs a read of each row, and `fetch` refuses those anyway.
        by_time: Go by when they were sent, as within a period, and not by when they were stored.
    """
    position = ("at", "id") if scope.period or by_time else ("id",)
    checks = row_checks(tx, scope)
    conditions = [*checks, *_outside_tail(scope)]
    places = scope.audience.readable_places
    if len(places) >= MIN_PLACES_TO_WALK:
        found = _walk_archive(tx, scope, position, conditions, limit)
        if len(found) == limit:
            return found

    own_words = [Filter("role = 'user'", ())] if exact else []
    by_place = _IndexScan("place", position, checks)
    by_author = _IndexScan("account", position, conditions + own_words)

    newest: list[Row] = []
    # Leaving out the tail means listing all its ids, so that is done only in the tail's place.
    if tail_place := _place_of_tail(tx, scope):
        outside_tail = by_place._replace(conditions=conditions)
        newest = _merge_newest(tx, outside_tail, [tail_place], newest, limit)
        places = tuple(place for place in places if place != tail_place)
    newest = _merge_newest(tx, by_place, places, newest, limit)
    newest = _merge_newest(tx, by_author, scope.audience.authors, newest, limit)
    return [row[-1] for row in newest]


def newest_among(tx: Tx, ids: Collection[int], check: Filter, limit: int) -> list[int]:
    """Return the newest of the ids whose messages meet a condition, newest first."""
    if not ids:
        return []
    wanted = filters.among(tx, ids)
    # `IS TRUE` keeps the database from using any other index than the id's.
    where = f"{wanted.sql} AND ({check.sql}) IS TRUE"
    sql = f"SELECT id FROM messages WHERE {where} ORDER BY id DESC LIMIT ?"
    return tx.column(sql, *wanted.parameters, *check.parameters, limit)


def id_range(tx: Tx, period: Period | None) -> IdRange | None:
    """Return a range of ids that holds all of the period's messages, or None if there are none.

    It may hold others too, since it starts with a whole block, and imports come out of order.
    """
    last_id = tx.value("SELECT MAX(id) FROM messages")
    if last_id is None:
        return None
    if period is None:
        return IdRange(first=1, last=last_id)
    own_block = f"id / {BLOCK_SIZE}"
    # `+ 0` drops the column's type affinity, with which SQLite would not use the index.
    in_block = _equals(tx, own_block, "block + 0")
    sent = f"SELECT TRUE FROM messages WHERE {in_block} AND at >= ? AND at < ?"
    if tx.dialect == "postgres":
        sent += f" ORDER BY {own_block}, at"  # which keeps it to the index; SQLite would sort
    first_block, last_block = tx.all(
        "WITH RECURSIVE blocks (block) AS"
        " (SELECT CAST(0 AS BIGINT) UNION ALL SELECT block + 1 FROM blocks WHERE block < ?)"
        f" SELECT MIN(block), MAX(block) FROM blocks WHERE ({sent} LIMIT 1)",
        last_id // BLOCK_SIZE,
        *period,
    )[0]
    if first_block is None:
        return None
    # Lookups go newest first, so a common word's later matches would use up their limit.
    in_last_block = f"{_equals(tx, own_block, '?')} AND at >= ? AND at < ?"
    last = tx.value(f"SELECT MAX(id + 0) FROM messages WHERE {in_last_block}", last_block, *period)
    return IdRange(first=max(first_block * BLOCK_SIZE, 1), last=last)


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


# Conditions


def row_checks(tx: Tx, scope: Scope) -> list[Filter]:
    """Return what a message in one of the audience's places must also meet: time and author.

    They apply before any limit, so that what fails them takes nothing else's room. To check an
    author costs a read of the row, so that is left out where it could not fail.
    """
    checks = _in_period(scope, "at")
    reads_a_group = any(place.is_group for place in scope.audience.readable_places)
    if reads_a_group and filters.anybody_is_blocked(tx):
        checks.append(filters.not_blocked(scope.audience))
    return checks


def _in_period(scope: Scope, time_column: str) -> list[Filter]:
    if scope.period is None:
        return []
    return [Filter(f"{time_column} >= ? AND {time_column} < ?", scope.period)]


def _outside_tail(scope: Scope) -> list[Filter]:
    if scope.exclude_tail is None:
        return []
    tail = "SELECT id FROM messages WHERE session = ? AND id > ?"
    return [Filter(f"id NOT IN ({tail})", scope.exclude_tail)]


def _place_of_tail(tx: Tx, scope: Scope) -> Place | None:
    session = sessions.get(tx, scope.exclude_tail.session) if scope.exclude_tail else None
    return session.place if session and session.place in scope.audience.readable_places else None


def _equals(tx: Tx, column: str, value: str) -> str:
    """Return `column = value`, written so that the database uses the index on the column.

    Given a plain `=` and an order by id, PostgreSQL may walk everybody's messages by their ids.
    It cannot do that with this form, as long as the query is ordered by the column first.
    """
    if tx.dialect == "sqlite":
        return f"{column} = {value}"
    return f"{column} = ANY (ARRAY[{value}, NULL])"


# The newest messages of many places


def _walk_archive(
    tx: Tx, scope: Scope, position: tuple[str, ...], conditions: list[Filter], limit: int
) -> list[int]:
    """Return the newest ids in scope among the whole archive's newest messages, newest first.

    A community is often most of its archive, and then this one short read finds them all.
    """
    order = ", ".join(f"{column} DESC" for column in position)
    in_period = all_of(_in_period(scope, "at"))
    leading = position[0]
    furthest = tx.value(
        f"SELECT {leading} FROM messages WHERE {in_period.sql}"
        f" ORDER BY {leading} DESC LIMIT 1 OFFSET ?",
        *in_period.parameters,
        limit * _ROWS_WALKED_PER_ID,
    )
    bound = [] if furthest is None else [Filter(f"{leading} > ?", (furthest,))]

    places = filters.in_places(tx, scope.audience.readable_places)
    authors = filters.one_of("account", scope.audience.authors)
    readable = Filter(
        # `IS TRUE` keeps the database from using the indexes on these columns.
        f"({places.sql} OR (role = 'user' AND {authors.sql})) IS TRUE",
        places.parameters + authors.parameters,
    )
    where = all_of([*bound, readable, *conditions])
    sql = f"SELECT id FROM messages WHERE {where.sql} ORDER BY {order} LIMIT ?"
    return tx.column(sql, *where.parameters, limit)


def _merge_newest(
    tx: Tx, scan: _IndexScan, keys: Sequence[str], newest: list[Row], limit: int
) -> list[Row]:
    """Return the newest positions among `newest` and those of the keys' messages, newest first.

    Most of them lie in a few busy places. So each place is asked for a small page, and only those
    whose whole page made the cut are asked for a larger one.
    """
    if not keys:
        return newest
    page_size = min(math.ceil(_FIRST_PAGE_SHARES * limit / len(keys)), limit)
    while keys:
        pages = _read_pages(tx, scan, keys, page_size, after=_cut_off(newest, limit))
        newest = sorted(set(newest).union(*pages.values()), reverse=True)[:limit]
        if page_size == limit:
            break
        cut_off = _cut_off(newest, limit)
        full_pages = {key: page for key, page in pages.items() if len(page) == page_size}
        keys = [key for key, page in full_pages.items() if min(page) > cut_off]
        page_size = min(page_size * _PAGE_GROWTH, limit)
    return newest


def _cut_off(newest: list[Row], limit: int) -> Row:
    """Return the position that a message must pass to be among the newest, or () if any will do."""
    return newest[-1] if newest and len(newest) == limit else ()


def _read_pages(
    tx: Tx, scan: _IndexScan, keys: Sequence[str], size: int, *, after: Row
) -> dict[str, list[Row]]:
    """Return the positions of each key's newest messages. Those before `after` may be left out."""
    not_older = [Filter(f"{scan.position[0]} >= ?", after[:1])] if after else []
    where = all_of(not_older + scan.conditions)
    position = ", ".join(scan.position)
    order = ", ".join(f"{column} DESC" for column in (scan.column, *scan.position))

    def select_page(key: str) -> str:
        has_key = _equals(tx, scan.column, key)
        return (
            f"SELECT {position} FROM messages WHERE {has_key} AND {where.sql}"
            f" ORDER BY {order} LIMIT ?"
        )

    if tx.dialect == "sqlite" or len(keys) == 1:
        sql = select_page("?")
        return {key: tx.all(sql, key, *where.parameters, size) for key in keys}

    # On PostgreSQL each statement is a round trip, so one reads all the pages.
    sql = (
        f"SELECT wanted.value, {position} FROM json_array_elements_text(?) wanted,"
        f" LATERAL ({select_page('wanted.value')}) page"
    )
    pages = defaultdict(list)
    for row in tx.all(sql, json.dumps(keys), *where.parameters, size):
        pages[row[0]].append(row[1:])
    return pages
