"""The `vetted_answers` table: answers that a moderator vouches for.

Like a message, one is stored with its chat and shared when it is read.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from agent_core.archive import documents, filters
from agent_core.archive.filters import Filter
from agent_core.archive.passages import Content
from agent_core.archive.sources import fingerprint
from agent_core.archive.transaction import Tx, placeholders
from agent_core.audience import Place
from common.ids import AccountId


class Wording(NamedTuple):
    """What a vetted answer says, and whose words those are. Any part but `text` may be empty.

    Attributes:
        asker: Who wrote the question.
        author: Who wrote the text. It is empty if the bot did.
        moderator: Who vouches for it.
        copied_from: If the bot wrote the text, the id of that message.
    """

    question: str
    text: str
    asker: AccountId
    author: AccountId
    author_name: str
    moderator: AccountId
    moderator_name: str
    at: float
    copied_from: int = 0


class VettedAnswer(NamedTuple):
    """A stored answer. `document` is the id of its searchable copy."""

    id: int
    document: int
    place: Place
    wording: Wording


_WORDING = ", ".join(Wording._fields)


def add(tx: Tx, key: str, place: Place, wording: Wording, content: Content) -> VettedAnswer:
    """Store an answer, unless the request with this key has stored one already."""
    if stored := _select(tx, Filter("key = ?", (key,))):
        return stored[0]
    document = documents.add_empty(tx, place)
    documents.set_content(tx, document, content, _version(wording))
    values = (key, document, place, *wording)
    answer_id = tx.value(
        f"INSERT INTO vetted_answers (key, document, place, {_WORDING})"
        f" VALUES ({placeholders(values)}) RETURNING id",
        *values,
    )
    return VettedAnswer(answer_id, document, place, wording)


def reword(tx: Tx, answer: VettedAnswer, wording: Wording, content: Content) -> None:
    documents.set_content(tx, answer.document, content, _version(wording))
    sql = f"UPDATE vetted_answers SET ({_WORDING}) = ({placeholders(wording)}) WHERE id = ?"
    tx.run(sql, *wording, answer.id)


def delete(tx: Tx, answer: VettedAnswer) -> None:
    tx.run("DELETE FROM vetted_answers WHERE id = ?", answer.id)
    documents.delete(tx, answer.document)


def in_places(tx: Tx, places: Sequence[Place]) -> list[VettedAnswer]:
    """Return the answers that are stored with these places, newest first."""
    return _select(tx, filters.in_places(tx, places))


def documents_in(tx: Tx, places: Sequence[Place]) -> dict[int, int]:
    """Return the ids of these places' answers, newest first, each with that of its document."""
    there = filters.in_places(tx, places)
    sql = f"SELECT id, document FROM vetted_answers WHERE {there.sql} ORDER BY id DESC"
    return dict(tx.all(sql, *there.parameters))


def among(tx: Tx, places: Sequence[Place], ids: Collection[int]) -> list[VettedAnswer]:
    """Return those of the answers that are stored with these places, newest first."""
    wanted = filters.among(tx, ids)
    there = filters.in_places(tx, places)
    return _select(
        tx, Filter(f"{wanted.sql} AND {there.sql}", wanted.parameters + there.parameters)
    )


def get(tx: Tx, places: Sequence[Place], answer_id: int) -> VettedAnswer | None:
    """Return an answer, if it is stored with one of these places."""
    found = among(tx, places, [answer_id])
    return found[0] if found else None


def count_in(tx: Tx, place: Place) -> int:
    return int(tx.value("SELECT COUNT(*) FROM vetted_answers WHERE place = ?", place))


def involving(tx: Tx, account: AccountId) -> list[VettedAnswer]:
    """Return the answers that an account asked for, wrote or vouches for."""
    return _select(tx, Filter("? IN (asker, author, moderator)", (account,)))


def copies(tx: Tx) -> list[VettedAnswer]:
    """Return the answers whose text the bot wrote."""
    return _select(tx, Filter("copied_from > 0", ()))


def _version(wording: Wording) -> str:
    return fingerprint(repr(wording))


def _select(tx: Tx, where: Filter) -> list[VettedAnswer]:
    rows = tx.all(
        f"SELECT id, document, place, {_WORDING} FROM vetted_answers WHERE {where.sql}"
        " ORDER BY id DESC",
        *where.parameters,
    )
    return [
        VettedAnswer(id, document, Place(place), Wording(*wording))
        for id, document, place, *wording in rows
    ]
