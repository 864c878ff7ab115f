"""An audience as SQL conditions, for the archive's own queries."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from agent_core.archive.transaction import Tx, placeholders
from agent_core.audience import Audience
from agent_core.batches import in_batches
from common.ids import ConversationId

BLOCKED = "SELECT account FROM accounts WHERE standing = 'blocked'"


def blocked_in(account: str, place: str) -> str:
    """Return the condition that a moderator has blocked an account in a place, given as SQL."""
    return (
        "EXISTS (SELECT 1 FROM blocks"
        f" WHERE blocks.account = {account} AND blocks.named = {account}"
        f" AND substr({place} || ':', 1, length(blocks.area) + 1) = blocks.area || ':')"
    )


# Of a row of `messages`: a moderator has blocked its author in the place where it was written.
BLOCKED_THERE = blocked_in("messages.account", "messages.place")
HIDDEN = f"(messages.account IN ({BLOCKED}) OR {BLOCKED_THERE})"


def _taken_by(which_removals: str) -> str:
    return (
        f"EXISTS (SELECT 1 FROM removals WHERE {which_removals} AND messages.id <= removals.through"
        " AND (removals.account = messages.account OR removals.place = messages.place"
        " OR removals.sent_before > messages.at OR (SELECT TRUE FROM removed_messages"
        " WHERE removal = removals.id AND message = messages.id)))"
    )


# Of a row of `messages`: a removal that is under way will delete it.
REMOVED = _taken_by("TRUE")
# The same, and it has yet to drop the summary that was made from it.
UNTRACED = _taken_by("removals.traced = 0 AND removals.kind <> 'expiry'")
NOT_REMOVED = f"{REMOVED} IS NOT TRUE"  # PostgreSQL would make a join of NOT EXISTS

# Of a row of `messages`: it may go into a prompt. One that was refused would be refused again.
NOT_REFUSED = "messages.refused = 0"

_FEW_PLACES = 10
_VALUES_PER_QUERY = 500  # both databases limit a statement's parameters


class Filter(NamedTuple):
    """A condition for a WHERE clause, with its parameters."""

    sql: str
    parameters: tuple[object, ...]


def all_of(conditions: Sequence[Filter]) -> Filter:
    """Keep the rows that meet every condition."""
    parameters: list[object] = []
    for condition in conditions:
        parameters += condition.parameters
    sql = " AND ".join(condition.sql for condition in conditions)
    return Filter(sql or "TRUE", tuple(parameters))


def one_of(column: str, values: Sequence[object]) -> Filter:
    """Keep the rows whose column has one of the values."""
    if not values:
        return Filter("FALSE", ())
    return Filter(f"{column} IN ({placeholders(values)})", tuple(values))


def one_of_in_batches(column: str, values: Sequence[object]) -> Iterator[Filter]:
    """Like `one_of`, for any number of values. Run the query once with each filter."""
    return (one_of(column, batch) for batch in in_batches(values, _VALUES_PER_QUERY))


def readable_places(audience: Audience, column: str = "place") -> Filter:
    """Keep the rows of the places whose messages and summaries the audience may read."""
    return one_of(column, audience.readable_places)


def own_places(audience: Audience, column: str = "place") -> Filter:
    """Keep the rows of the audience's own places."""
    return one_of(column, audience.own_places)


def within_conversation(conversation: ConversationId) -> Filter:
    """Keep the rows of `sessions` of a thread, or of a channel and all its threads."""
    is_channel = conversation.endswith(":")  # each of its threads adds an id to that
    name = f"SUBSTR(conversation, 1, {len(conversation):d})" if is_channel else "conversation"
    return Filter(f"{name} = ?", (conversation,))


def in_places(tx: Tx, places: Sequence[str], column: str = "place") -> Filter:
    """Like `one_of`, but with one parameter for many places, since hundreds are slow to send."""
    if len(places) <= _FEW_PLACES:
        return one_of(column, places)
    if tx.dialect == "sqlite":
        return Filter(f"{column} IN (SELECT value FROM json_each(?))", (json.dumps(places),))
    # `IS TRUE` has PostgreSQL hash the list. Otherwise it may parse the list again for each row.
    sql = f"({column} IN (SELECT json_array_elements_text(?))) IS TRUE"
    return Filter(sql, (json.dumps(places),))


def readable_messages(tx: Tx, audience: Audience) -> Filter:
    """Keep the rows of `messages` that the audience may read."""
    places = in_places(tx, audience.readable_places, "messages.place")
    authors = one_of("messages.account", audience.authors)
    heard = not_blocked(audience)
    anywhere = f" OR (messages.role = 'user' AND {authors.sql})" if audience.authors else ""
    return Filter(
        f"({places.sql}{anywhere}) AND {heard.sql}",
        places.parameters + authors.parameters + heard.parameters,
    )


def not_blocked(audience: Audience) -> Filter:
    """Keep the rows of `messages` but the removed ones, and those of other people who are blocked.

    The bot's answers to somebody count as theirs.
    """
    own = one_of("messages.account", audience.accounts)
    return Filter(f"(({own.sql} OR NOT {HIDDEN}) AND {NOT_REMOVED})", own.parameters)


def anybody_is_blocked(tx: Tx) -> bool:
    """Say whether `not_blocked` could leave out any row."""
    others = "SELECT named FROM blocks UNION ALL SELECT kind FROM removals"
    return tx.exists(f"{BLOCKED} UNION ALL {others} LIMIT 1")


def among(tx: Tx, ids: Collection[int], column: str = "id") -> Filter:
    """Keep the rows whose `id` is one of these, however many they are.

    Unlike `one_of`, it passes all the ids as one parameter, so the statement is planned only once.
    """
    numbers = ",".join(map(str, ids))
    if tx.dialect == "sqlite":
        return Filter(f"{column} IN (SELECT value FROM json_each(?))", (f"[{numbers}]",))
    return Filter(f"{column} = ANY (CAST(? AS BIGINT[]))", ("{" + numbers + "}",))
