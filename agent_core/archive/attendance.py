"""Who has taken part in an audience's chats. It reads names and counts, and nobody's words."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from agent_core.archive import filters
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.durations import DAY
from common.ids import AccountId


class Answers(NamedTuple):
    """How many answers one account has had in one place."""

    account: AccountId
    place: Place
    total: int


def names_since(tx: Tx, audience: Audience, since: float) -> dict[AccountId, str]:
    """Return who has written in the audience's places, with the name that they last used there."""
    newest: dict[AccountId, int] = {}
    for day in _days_since(tx, audience, since):
        newest.update(
            tx.all(
                f"SELECT account, MAX(id) FROM messages WHERE {day.sql} AND role = 'user'"
                " GROUP BY account",
                *day.parameters,
            )
        )
    wanted = filters.among(tx, newest.values())
    sql = f"SELECT account, name FROM messages WHERE {wanted.sql}"
    return dict(tx.all(sql, *wanted.parameters))


def name_of(tx: Tx, audience: Audience, account: AccountId) -> str:
    """Return the name under which an account last wrote in the audience's places, or nothing."""
    places = filters.in_places(tx, audience.readable_places, "messages.place")
    name: str | None = tx.value(
        f"SELECT name FROM messages WHERE account = ? AND role = 'user' AND {places.sql}"
        f" AND {filters.NOT_REMOVED} ORDER BY at DESC, id DESC LIMIT 1",
        account,
        *places.parameters,
    )
    return name or ""


def answers_since(tx: Tx, audience: Audience, since: float) -> list[Answers]:
    """Return how often the bot has answered each account in each of the audience's places."""
    totals: Counter[tuple[AccountId, str]] = Counter()
    for day in _days_since(tx, audience, since):
        sql = f"SELECT account, place FROM messages WHERE {day.sql} AND role = 'assistant'"
        totals.update((account, place) for account, place in tx.all(sql, *day.parameters))
    return [Answers(account, Place(place), total) for (account, place), total in totals.items()]


def _days_since(tx: Tx, audience: Audience, since: float) -> Iterator[filters.Filter]:
    """Yield a filter for each day's messages, oldest first, so that a long read can rest."""
    places = filters.in_places(tx, audience.readable_places, "messages.place")
    sql = f"{places.sql} AND messages.at >= ? AND messages.at < ? AND {filters.NOT_REMOVED}"
    while (start := tx.value("SELECT MIN(at) FROM messages WHERE at >= ?", since)) is not None:
        since = start + DAY
        yield filters.Filter(sql, (*places.parameters, start, since))
