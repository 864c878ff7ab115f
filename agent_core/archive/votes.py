"""The `votes` table: the thumbs that people have put on the bot's answers.

Each reaction has a row, since a person can put several on one answer and take them off singly.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from agent_core.archive import filters
from agent_core.archive.transaction import Tx, placeholders
from agent_core.audience import Audience, Place
from common.ids import AccountId, MessageKey

Thumb = Literal["up", "down"]

_PLACE = "(SELECT place FROM messages voted WHERE voted.id = votes.answer)"
# A condition on `votes`: the row is its person's newest on the answer, and they are not blocked.
COUNTS = (
    f"votes.account NOT IN ({filters.BLOCKED})"
    f" AND NOT {filters.blocked_in('votes.account', _PLACE)}"
    " AND NOT EXISTS ("
    " SELECT 1 FROM votes later"
    " JOIN accounts theirs ON theirs.account = later.account"
    " JOIN accounts own ON own.account = votes.account"
    " WHERE later.answer = votes.answer AND later.id > votes.id"
    " AND (theirs.account = own.account OR theirs.person = own.person))"
)


class Vote(NamedTuple):
    """A row of `votes`."""

    answer: int
    account: AccountId
    part: MessageKey
    emoji: str
    thumb: Thumb
    at: float


class CastVote(NamedTuple):
    """Where and when a vote was cast, without its voter."""

    place: Place
    thumb: Thumb
    at: float


def add(tx: Tx, vote: Vote) -> None:
    """Store a reaction, unless it is stored already."""
    columns = ", ".join(Vote._fields)
    sql = f"INSERT INTO votes ({columns}) VALUES ({placeholders(vote)}) ON CONFLICT DO NOTHING"
    tx.run(sql, *vote)


def remove(tx: Tx, part: MessageKey, *, account: AccountId | None, emoji: str) -> None:
    """Delete a reaction. With no account it is everybody's, and with no emoji every one."""
    tx.run(
        "DELETE FROM votes WHERE part = ? AND ? IN ('', account) AND ? IN ('', emoji)",
        part,
        account or "",
        emoji,
    )


def counted(tx: Tx, audience: Audience, since: float) -> list[CastVote]:
    """Return the votes that count, on the answers that an audience may read, oldest first."""
    readable = filters.readable_messages(tx, audience)
    condition = f"votes.at >= ? AND {readable.sql} AND {COUNTS}"
    return _select(tx, condition, since, *readable.parameters)


def counted_everywhere(tx: Tx, since: float) -> list[CastVote]:
    """Return the votes that count in all chats, direct ones too. It is for totals alone."""
    return _select(tx, f"votes.at >= ? AND {filters.NOT_REMOVED} AND {COUNTS}", since)


def of_accounts(tx: Tx, accounts: Sequence[AccountId]) -> list[CastVote]:
    """Return every reaction of these accounts, oldest first."""
    theirs = filters.one_of("votes.account", accounts)
    return _select(tx, theirs.sql, *theirs.parameters)


def _select(tx: Tx, condition: str, *parameters: object) -> list[CastVote]:
    rows = tx.all(
        "SELECT messages.place, thumb, votes.at FROM votes JOIN messages ON messages.id = answer"
        f" WHERE {condition} ORDER BY votes.id",
        *parameters,
    )
    return [CastVote(Place(place), thumb, at) for place, thumb, at in rows]


def erase_account(tx: Tx, account: AccountId) -> None:
    tx.run("DELETE FROM votes WHERE account = ?", account)
