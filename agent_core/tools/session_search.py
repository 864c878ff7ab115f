"""The `session_search` tool."""

import math
import re
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field

from agent_core import tokens
from agent_core.archive import people
from agent_core.archive.database import Database, Tx
from agent_core.archive.messages import Stored
from agent_core.audience import Audience, is_direct
from agent_core.prompt.markers import excerpt
from agent_core.search import dates, passages
from agent_core.search.query import Query
from agent_core.search.scope import Scope
from agent_core.search.search import Search
from agent_core.tools.base import Call, ToolError, TypedTool

HonchoSearch = Callable[[Audience, str], Awaitable[list[int]]]

HITS = 8
RESULT_TOKENS = 3000  # no passage is begun past this
_HIT_TOKENS, _NEIGHBOUR_TOKENS = 300, 100
_DATE = re.compile(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?))?)?")


class Arguments(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    query: str = ""
    since: str = Field("", description="ISO 8601, speaker's local time")
    until: str = ""


class SessionSearch(TypedTool[Arguments]):
    name = "session_search"
    description = (
        "Search past messages by words, names and dates. With only since/until, lists the newest."
    )
    activity = "Searching memory"
    takes = Arguments

    def __init__(
        self, archive: Database, search: Search, honcho_search: HonchoSearch | None = None
    ) -> None:
        self._archive, self._search, self._honcho_search = archive, search, honcho_search

    async def use(self, arguments: Arguments, call: Call) -> str:
        zone_name = await self._archive.read(people.zone_of, call.audience.account)
        zone = ZoneInfo(zone_name) if zone_name else UTC
        query, period = Query.parse(arguments.query, datetime.now(zone)), _period(arguments, zone)
        if not (query.terms or period):
            raise ToolError("Give a query with a word in it, or since or until.")
        suggested = []
        if self._honcho_search and query.terms:
            suggested = await self._honcho_search(call.audience, query.text)
        hits = await self._search.find(
            call.audience,
            query.text,
            limit=HITS,
            period=period,
            zone=zone,
            exclude_turn=call.turn,
            suggested=suggested,
        )
        scope = Scope(call.audience, period, turn=call.turn)
        shown = await self._archive.read(_quote, scope, query, hits, zone_name)
        return shown or f"Nothing found. Try other words{' or a wider range' if period else ''}."


def _quote(tx: Tx, scope: Scope, query: Query, hits: list[Stored], zone: str | None) -> str:
    budgets = dict.fromkeys((hit.id for hit in hits), _HIT_TOKENS)
    shown = ""
    for passage in passages.surround(tx, scope, hits):
        if tokens.estimate(shown) > RESULT_TOKENS:
            break
        if scope.audience.direct and not is_direct(passage[0].place):
            shown += "In a group:\n"
        for message in passage:
            budget = budgets.get(message.id, _NEIGHBOUR_TOKENS)
            shown += excerpt(passages.shorten(message, query.terms, budget), zone) + "\n"
        shown += "\n"
    return shown.rstrip()


def _period(arguments: Arguments, zone: tzinfo) -> dates.Period | None:
    if not (arguments.since or arguments.until):
        return None
    start = _span("since", arguments.since, zone)[0] if arguments.since else -math.inf
    end = _span("until", arguments.until, zone)[1] if arguments.until else math.inf
    if start >= end:
        raise ToolError("since is later than until. Swap them.")
    return start, end


def _span(name: str, written: str, zone: tzinfo) -> dates.Period:
    """The whole of the year, month, day or minute that is written."""
    if date := _DATE.fullmatch(written):
        year, month, day = date.groups()
        span = dates.span(int(year), int(month) if month else None, int(day) if day else None, zone)
    else:
        try:
            moment = datetime.fromisoformat(written)
            start = moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
            span = start, start + 60
        except (ValueError, OverflowError):
            span = None
    if span is None:
        raise ToolError(f"Write {name} as a date or time, like 2026-03-04 or 2026-03-04T09:30.")
    return span
