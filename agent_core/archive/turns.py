"""When questions were asked and answered, for counting. Nothing here returns anybody's words."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from agent_core.archive import filters
from agent_core.archive.messages import REPLY_PREFIX
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.batches import in_batches
from common.ids import SessionId

_SESSIONS_PER_QUERY = 200  # so that a long read can rest between its queries

_IS_PASSED_ON = (
    "EXISTS (SELECT 1 FROM questions"
    " WHERE questions.turn = messages.turn AND cause = 'unknown' AND state <> 'offered')"
)


class AskedQuestion(NamedTuple):
    """A turn that somebody began, with one message or with several in a row.

    Attributes:
        at: When its last message was sent, by the platform's clock.
        reply_seconds: From then until its answer was finished, or None if none is stored.
        is_passed_on: The bot did not know, and put it on the moderators' list.
    """

    place: Place
    at: float
    reply_seconds: float | None
    is_passed_on: bool


def questions_since(
    tx: Tx, since: float, is_wanted: Callable[[Place], bool]
) -> Iterator[AskedQuestion]:
    """Yield the questions that the bot has answered, declined or passed on in some places.

    It goes by session, and not by time, so that it never reads what was overheard or imported.
    That can be most of an archive.
    """
    recent = tx.all(
        "SELECT id, place FROM sessions"
        " WHERE imported = 0 AND (closed_at IS NULL OR closed_at >= ?)",
        since,
    )
    wanted = [session for session, place in tx.paced(recent) if is_wanted(Place(place))]
    for batch in in_batches(wanted, _SESSIONS_PER_QUERY):
        yield from _questions_in(tx, batch, since)


def _questions_in(tx: Tx, sessions: Sequence[SessionId], since: float) -> Iterator[AskedQuestion]:
    in_sessions = filters.one_of("session", sessions)
    asked_at_sql = "MAX(at) FILTER (WHERE role = 'user')"  # a scheduled task has no such message
    rows = tx.all(
        f"SELECT MIN(place), {asked_at_sql}, MAX(at) FILTER (WHERE key = ? || turn),"
        f" MAX(refused), {_IS_PASSED_ON}"
        f" FROM messages WHERE {in_sessions.sql} AND turn <> '' AND {filters.NOT_REMOVED}"
        f" GROUP BY session, turn HAVING {asked_at_sql} >= ?",
        REPLY_PREFIX,
        *in_sessions.parameters,
        since,
    )
    for place, asked_at, answered_at, is_declined, is_passed_on in tx.paced(rows):
        if answered_at is not None:
            reply_seconds = max(answered_at - asked_at, 0)  # the two clocks can differ
            yield AskedQuestion(Place(place), asked_at, reply_seconds, bool(is_passed_on))
        elif is_declined or is_passed_on:  # else it is under way, or was not meant for the bot
            yield AskedQuestion(Place(place), asked_at, None, bool(is_passed_on))
