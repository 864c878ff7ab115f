"""The `questions` table: what the bot could not answer, for the moderators.

A row is deleted with the message that asked it. So undoing, forgetting, erasing and retention all
reach it.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from agent_core.archive import filters, votes
from agent_core.archive.messages import REPLY_PREFIX
from agent_core.archive.transaction import Tx, placeholders
from agent_core.audience import Audience, Person, Place
from agent_core.text import strip_unstorable
from common.ids import AccountId, ConversationId, TurnId

Cause = Literal[
    "unknown",
    "thumbs_down",
    "correction",  # it was never listed, and is stored only to bring a moderator's answer
]
State = Literal[
    "offered",  # it is from a direct chat, and awaits the asker's yes
    "waiting",  # it is on the list
    "answered",  # the answer has yet to be put into the asker's inbox
    "settled",  # the row stays, so that a thumbs down does not list it again
]


class NewQuestion(NamedTuple):
    """A question on its way into the archive."""

    message: int
    turn: TurnId
    account: AccountId
    place: Place
    conversation: ConversationId
    listed_in: Place
    text: str
    cause: Cause
    state: State
    at: float


class Question(NamedTuple):
    """A row of `questions`.

    Attributes:
        listed_in: The group that it was asked in or, from a direct chat, a community.
        shown_at: When its offer was sent to the asker, or 0.
        apart: A moderator has said that it is like no other.
    """

    id: int
    turn: TurnId
    account: AccountId
    place: Place
    conversation: ConversationId
    listed_in: Place
    text: str
    cause: Cause
    state: State
    at: float
    shown_at: float
    apart: int
    answer: str
    moderator: AccountId
    moderator_name: str

    @property
    def offer_id(self) -> str:
        """Tells its offer from every other, also from a later one that is given the same id."""
        return f"{self.id}@{self.at}"


class VotedDown(NamedTuple):
    """The id of one of the bot's answers, and how many thumbs down count on it."""

    answer: int
    thumbs: int


_COLUMNS = ", ".join(Question._fields)
# The thumbs down that count, on the answer that the row's question got from the bot.
_THUMBS_DOWN = (
    "FROM votes JOIN messages reply ON reply.id = votes.answer"
    f" WHERE reply.key = '{REPLY_PREFIX}' || questions.turn AND thumb = 'down' AND {votes.COUNTS}"
)


def _select(tx: Tx, condition: str, *parameters: object) -> list[Question]:
    rows = tx.all(f"SELECT {_COLUMNS} FROM questions WHERE {condition}", *parameters)
    found = [Question(*row) for row in rows]
    return [one._replace(place=Place(one.place), listed_in=Place(one.listed_in)) for one in found]


def _select_one(tx: Tx, condition: str, *parameters: object) -> Question | None:
    found = _select(tx, condition, *parameters)
    return found[0] if found else None


def _listed_for(tx: Tx, moderator: Audience) -> filters.Filter:
    return filters.in_places(tx, (*moderator.readable_places, *moderator.communities), "listed_in")


# Reading, for a moderator


def waiting(tx: Tx, moderator: Audience, limit: int) -> list[Question]:
    """Return the newest questions on the lists of an audience's places, oldest first."""
    listed = _listed_for(tx, moderator)
    heard = filters.not_blocked(moderator)
    condition = (
        f"state = 'waiting' AND {listed.sql}"
        f" AND EXISTS (SELECT 1 FROM messages WHERE messages.id = message AND {heard.sql})"
        f" AND (cause = 'unknown' OR EXISTS (SELECT 1 {_THUMBS_DOWN}))"
        " ORDER BY id DESC LIMIT ?"
    )
    return _select(tx, condition, *listed.parameters, *heard.parameters, limit)[::-1]


def places_with_waiting(tx: Tx) -> list[Place]:
    """Return the groups and communities whose lists are not empty."""
    sql = "SELECT DISTINCT listed_in FROM questions WHERE state = 'waiting' ORDER BY listed_in"
    return [Place(place) for place in tx.column(sql)]


def voted_down(tx: Tx, moderator: Audience) -> dict[int, VotedDown]:
    """Return the bot's voted-down answers to waiting questions, by the question's id."""
    listed = _listed_for(tx, moderator)
    answer = f"SELECT id FROM messages WHERE key = '{REPLY_PREFIX}' || questions.turn"
    sql = (
        f"SELECT id, ({answer}), (SELECT COUNT(*) {_THUMBS_DOWN}) FROM questions"
        f" WHERE state = 'waiting' AND {listed.sql}"
    )
    rows = tx.all(sql, *listed.parameters)
    return {id: VotedDown(answer_id, thumbs) for id, answer_id, thumbs in rows if thumbs}


def answered(tx: Tx, moderator: Audience, id: int) -> Question | None:
    """Return a question that has a moderator's answer, if it was on an audience's lists."""
    listed = _listed_for(tx, moderator)
    return _select_one(tx, f"id = ? AND answer <> '' AND {listed.sql}", id, *listed.parameters)


# Reading, for the asker


def get(tx: Tx, account: AccountId, id: int) -> Question | None:
    """Return one of an account's questions."""
    return _select_one(tx, "account = ? AND id = ?", account, id)


def from_turn(tx: Tx, account: AccountId, turn: TurnId) -> Question | None:
    """Return the question that was made of one of an account's turns."""
    return _select_one(tx, "account = ? AND turn = ?", account, turn)


def offered_to(tx: Tx, account: AccountId) -> Question | None:
    """Return the question that awaits an account's yes."""
    return _select_one(tx, "account = ? AND state = 'offered'", account)


def asked_by(tx: Tx, person: Person) -> list[Question]:
    """Return all of a person's questions, oldest first."""
    theirs = filters.one_of("account", person.accounts)
    return _select(tx, f"{theirs.sql} ORDER BY id", *theirs.parameters)


def answered_by(tx: Tx, person: Person) -> list[Question]:
    """Return the questions that a person has answered. Only the answers are theirs to see."""
    theirs = filters.one_of("moderator", person.accounts)
    return _select(tx, f"{theirs.sql} ORDER BY id", *theirs.parameters)


def count_listed_by(tx: Tx, person: Person) -> int:
    """Count the waiting questions that are there for a person's asking, or their thumbs down."""
    asker = filters.one_of("account", person.accounts)
    voter = filters.one_of("votes.account", person.accounts)
    sql = (
        "SELECT COUNT(*) FROM questions WHERE state = 'waiting' AND CASE cause"
        f" WHEN 'unknown' THEN {asker.sql}"
        f" ELSE EXISTS (SELECT 1 {_THUMBS_DOWN} AND {voter.sql}) END"
    )
    return int(tx.value(sql, *asker.parameters, *voter.parameters))


def to_relay(tx: Tx, limit: int) -> list[Question]:
    """Return questions whose answers have yet to be put into their askers' inboxes."""
    return _select(tx, "state = 'answered' ORDER BY id LIMIT ?", limit)


# Writing


def add(tx: Tx, question: NewQuestion) -> None:
    """Store a question, unless its turn has one."""
    stored = question._replace(text=strip_unstorable(question.text))
    columns = ", ".join(NewQuestion._fields)
    sql = (
        f"INSERT INTO questions ({columns}) VALUES ({placeholders(stored)}) ON CONFLICT DO NOTHING"
    )
    tx.run(sql, *stored)


def mark_shown(tx: Tx, id: int, at: float) -> None:
    """Record that an offer has reached its asker, so that a yes from then on is meant for it."""
    tx.run("UPDATE questions SET shown_at = ? WHERE id = ? AND shown_at = 0", at, id)


def accept(tx: Tx, offer: Question, community: Place) -> None:
    """Put an offered question on a community's list."""
    sql = "UPDATE questions SET state = 'waiting', listed_in = ? WHERE id = ?"
    tx.run(sql, community, offer.id)


def reword(tx: Tx, question: Question, text: str) -> None:
    tx.run("UPDATE questions SET text = ? WHERE id = ?", text, question.id)


def set_apart(tx: Tx, question: Question) -> None:
    """Have a question listed by itself, whatever others are like it."""
    tx.run("UPDATE questions SET apart = 1 WHERE id = ?", question.id)


def set_answer(tx: Tx, question: Question, text: str, *, moderator: AccountId, name: str) -> None:
    """Store a moderator's answer, to be sent to the asker."""
    tx.run(
        "UPDATE questions SET state = 'answered', answer = ?, moderator = ?, moderator_name = ?"
        " WHERE id = ?",
        strip_unstorable(text),
        moderator,
        strip_unstorable(name),
        question.id,
    )


def settle(tx: Tx, done: Sequence[Question]) -> None:
    """Record that nothing more is to be done about these questions."""
    rows = [(question.id,) for question in done]
    tx.many("UPDATE questions SET state = 'settled' WHERE id = ?", rows)


def erase_answers(tx: Tx, among: Sequence[Question]) -> None:
    """Remove these questions' answers, and who gave them. One that has not gone out never does."""
    tx.many(
        "UPDATE questions SET state = 'settled', answer = '', moderator = '', moderator_name = ''"
        " WHERE id = ?",
        [(question.id,) for question in among],
    )


def delete_from_turn(tx: Tx, turn: TurnId) -> None:
    tx.run("DELETE FROM questions WHERE turn = ?", turn)


def delete_offers(tx: Tx, account: AccountId, *, unless_from: TurnId | None = None) -> None:
    """Drop what awaits an account's yes, since they have said no or moved on."""
    sql = "DELETE FROM questions WHERE account = ? AND state = 'offered' AND turn <> ?"
    tx.run(sql, account, unless_from or "")


def delete_unopposed(tx: Tx) -> None:
    """Delete the open questions that were there only for a thumbs down which has gone."""
    tx.run(
        "DELETE FROM questions WHERE state IN ('offered', 'waiting') AND cause = 'thumbs_down'"
        f" AND NOT EXISTS (SELECT 1 {_THUMBS_DOWN})"
    )
