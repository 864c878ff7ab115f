"""Reads a stretch of one chat's messages and summaries, in the order in which they were written."""

import math
from typing import NamedTuple

from agent_core.archive import filters, messages, sessions
from agent_core.archive.filters import Filter
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.sessions import SummarisedSession
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from common.ids import ConversationId, TurnId


class Position(NamedTuple):
    """A point in a chat. The id orders messages of the same time, as on Telegram."""

    at: float
    message: int = 0


class Scope(NamedTuple):
    """Where a chat's messages are. A pool holds other channels' too, so the place is not enough.

    Attributes:
        channel: The conversation of the channel itself. Those of its threads start with it.
    """

    places: tuple[Place, ...]
    channel: ConversationId

    def holds(self, place: Place, conversation: ConversationId) -> bool:
        return place in self.places and conversation.startswith(self.channel)


class Stretch(NamedTuple):
    """The part of a chat that lies after one point and before a time, less some turns."""

    scope: Scope
    after: Position
    before: float = math.inf
    without_turns: tuple[TurnId, ...] = ()


class Size(NamedTuple):
    """How much was said in a stretch."""

    messages: int
    characters: int


def measure(tx: Tx, audience: Audience, stretch: Stretch) -> Size:
    """Return how much of a stretch the audience may read."""
    inside = _messages_in(audience, stretch)
    sql = f"SELECT COUNT(*), COALESCE(SUM(LENGTH(text)), 0) FROM messages WHERE {inside.sql}"
    count, characters = tx.all(sql, *inside.parameters)[0]
    return Size(int(count), int(characters))


def newest(tx: Tx, audience: Audience, stretch: Stretch, limit: int) -> list[ArchivedMessage]:
    """Return the last messages of a stretch, oldest first."""
    inside = _messages_in(audience, stretch)
    sql = f"SELECT {messages.COLUMNS} FROM messages WHERE {inside.sql} ORDER BY at DESC, id DESC"
    rows = tx.all(f"{sql} LIMIT {limit:d}", *inside.parameters)
    return [messages.from_row(row) for row in reversed(rows)]


def summaries(
    tx: Tx, audience: Audience, stretch: Stretch, *, opened_before: float, limit: int
) -> list[SummarisedSession]:
    """Return the last summaries that can stand in for a stretch's messages, oldest first.

    They are those of the sessions that opened before a time, or whose messages have expired.
    """
    of_chat = _sessions_in(audience, stretch.scope)
    ids = tx.column(
        f"SELECT id FROM sessions WHERE {of_chat.sql} AND summary <> ''"
        " AND active_at > ? AND opened_at < ? AND (opened_at < ? OR NOT EXISTS"
        " (SELECT 1 FROM messages WHERE session = sessions.id))"
        f" ORDER BY active_at DESC LIMIT {limit:d}",
        *of_chat.parameters,
        stretch.after.at,
        stretch.before,
        opened_before,
    )
    found = sessions.recallable_among(tx, audience, ids)
    return sorted(found, key=lambda session: session.active_at)


def first_heard(tx: Tx, audience: Audience, scope: Scope, *, overheard: bool) -> float | None:
    """Return the time of a chat's oldest message or, with `overheard`, the oldest such one."""
    inside = _messages_in(audience, Stretch(scope, Position(-math.inf)))
    kind = "turn = ''" if overheard else "TRUE"
    sql = f"SELECT at FROM messages WHERE {inside.sql} AND {kind} ORDER BY at LIMIT 1"
    at: float | None = tx.value(sql, *inside.parameters)
    return at


def last_words(
    tx: Tx, audience: Audience, *, without_turn: TurnId | None
) -> list[tuple[ConversationId, ArchivedMessage]]:
    """Return the speaker's last message in each conversation of the readable places."""
    theirs = filters.one_of("messages.account", audience.accounts)
    readable = filters.readable_places(audience, "messages.place")
    skipped = filters.one_of("turn", [without_turn] if without_turn else [])
    with_sessions = "messages JOIN sessions ON sessions.id = messages.session"
    ranked = (
        "SELECT messages.id, ROW_NUMBER() OVER (PARTITION BY messages.place, conversation"
        f" ORDER BY at DESC, messages.id DESC) AS from_end FROM {with_sessions}"
        f" WHERE {theirs.sql} AND {readable.sql} AND role = 'user' AND NOT {skipped.sql}"
    )
    rows = tx.all(
        f"SELECT conversation, {messages.COLUMNS} FROM {with_sessions} WHERE messages.id IN"
        f" (SELECT id FROM ({ranked}) ranked WHERE from_end = 1)",
        *theirs.parameters,
        *readable.parameters,
        *skipped.parameters,
    )
    return [(row[0], messages.from_row(row[1:])) for row in rows]


def _places_of(audience: Audience, scope: Scope) -> Filter:
    readable = audience.readable_places
    return filters.one_of("place", [place for place in scope.places if place in readable])


def _sessions_in(audience: Audience, scope: Scope) -> Filter:
    return filters.all_of([_places_of(audience, scope), filters.within_conversation(scope.channel)])


def _messages_in(audience: Audience, stretch: Stretch) -> Filter:
    places = _places_of(audience, stretch.scope)
    of_chat = _sessions_in(audience, stretch.scope)
    heard = filters.not_blocked(audience)
    skipped = filters.one_of("turn", stretch.without_turns)
    after = stretch.after
    return Filter(
        f"{places.sql} AND at >= ? AND at < ? AND (at > ? OR id > ?)"
        f" AND EXISTS (SELECT 1 FROM sessions WHERE id = messages.session AND {of_chat.sql})"
        f" AND {heard.sql} AND {filters.NOT_REFUSED} AND NOT {skipped.sql}",
        (
            *places.parameters,
            after.at,
            stretch.before,
            after.at,
            after.message,
            *of_chat.parameters,
            *heard.parameters,
            *skipped.parameters,
        ),
    )
