"""Who has taken part in an audience's chats. It reads names and counts, and nobody's words."""

from typing import NamedTuple

from agent_core.archive import filters
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from common.ids import AccountId


class Answers(NamedTuple):
    """How many answers one account has had in one place."""

    account: AccountId
    place: Place
    total: int


def names_since(tx: Tx, audience: Audience, since: float) -> dict[AccountId, str]:
    """Return who has written in the audience's places, with the name that they last used there."""
    there = _in_places_since(tx, audience, since)
    newest = (
        f"SELECT MAX(id) FROM messages WHERE {there.sql} AND messages.role = 'user'"
        " GROUP BY messages.account"
    )
    sql = f"SELECT account, name FROM messages WHERE id IN ({newest})"
    return dict(tx.all(sql, *there.parameters))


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
    there = _in_places_since(tx, audience, since)
    rows = tx.all(
        f"SELECT account, place, COUNT(*) FROM messages WHERE {there.sql}"
        " AND messages.role = 'assistant' GROUP BY account, place",
        *there.parameters,
    )
    return [Answers(account, Place(place), total) for account, place, total in rows]


def _in_places_since(tx: Tx, audience: Audience, since: float) -> filters.Filter:
    places = filters.in_places(tx, audience.readable_places, "messages.place")
    sql = f"{places.sql} AND messages.at >= ? AND {filters.NOT_REMOVED}"
    return filters.Filter(sql, (*places.parameters, since))
