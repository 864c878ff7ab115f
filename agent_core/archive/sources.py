"""The `sources` table: what each answer was given, by ids and never in words.

`/why` shows them, and a deletion follows them to the answers that may repeat what it removes.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from typing import Literal

from agent_core.archive import filters
from agent_core.archive.community_representations import CommunityRepresentation
from agent_core.archive.documents import Document
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.sessions import Session
from agent_core.archive.transaction import Tx
from common.ids import SessionId

# Beside each kind: what its `item` is, and then its `version`.
SourceKind = Literal[
    "message",  # the message's id; its count of edits
    "summary",  # the session's id; its count of rewrites
    "passage",  # the passage's id; its document's fingerprint
    "representation",  # the id of a version; nothing
    "community_representation",  # the account; its edition, a space, and its fingerprint
    "profile",  # the account; the text's fingerprint
    "notes",  # nothing; each entry's fingerprint
    "honcho",  # the account; the place's revision
    "place",  # nothing; its revision. It stands for all that a channel stored before pooling
    "session",  # the session's id; the id after which its messages' sources were still in view
]


@dataclass(frozen=True, slots=True)
class Source:
    """One thing that a turn was given, as it was at that time."""

    kind: SourceKind
    place: str
    item: str = ""
    version: str = ""

    @classmethod
    def of_message(cls, message: ArchivedMessage) -> "Source":
        return cls("message", message.place, str(message.id), str(message.edits))

    @classmethod
    def of_summary(cls, session: Session) -> "Source":
        return cls("summary", session.place, session.id, str(session.rewrites))

    @classmethod
    def of_passage(cls, document: Document, passage: int) -> "Source":
        return cls("passage", document.place, str(passage), document.fingerprint)

    @classmethod
    def of_community_representation(cls, found: CommunityRepresentation) -> "Source":
        version = f"{found.edition} {fingerprint(found.who + found.behaviour)}"
        return cls("community_representation", found.community, found.account, version)


def fingerprint(text: str) -> str:
    """Return a short hash by which to know a text again."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def add(tx: Tx, answer: int, sources: Iterable[Source]) -> None:
    """Record what the answer with this id was given."""
    rows = [(answer, *astuple(source)) for source in dict.fromkeys(sources)]
    tx.many("INSERT INTO sources VALUES (?, ?, ?, ?, ?)", rows)


def of_answer(tx: Tx, answer: ArchivedMessage) -> list[Source]:
    """Return what was fetched for an answer."""
    rows = tx.all("SELECT kind, place, item, version FROM sources WHERE answer = ?", answer.id)
    return [Source(*row) for row in rows]


def before_answer(tx: Tx, answer: ArchivedMessage, after: int) -> list[Source]:
    """Return what was fetched for its session's earlier answers, past the id `after`."""
    rows = tx.all(
        "SELECT kind, sources.place, item, version FROM sources JOIN messages ON id = answer"
        " WHERE session = ? AND id > ? AND id < ? ORDER BY id",
        answer.session,
        after,
        answer.id,
    )
    return [Source(*row) for row in rows]


def sessions_given(
    tx: Tx, kind: SourceKind, items: Sequence[str], *, after: int = 0
) -> set[SessionId]:
    """Return the sessions in which an answer past the id `after` was given any of these items."""
    found: set[SessionId] = set()
    for wanted in filters.one_of_in_batches("item", items):
        sql = (
            "SELECT session FROM sources JOIN messages ON id = answer"
            f" WHERE kind = ? AND answer > ? AND {wanted.sql}"
        )
        found.update(tx.column(sql, kind, after, *wanted.parameters))
    return found


def answers_given(tx: Tx, kind: SourceKind, items: Sequence[str]) -> set[int]:
    """Return the ids of the answers for which any of a few items was fetched."""
    wanted = filters.one_of("item", items)
    sql = f"SELECT answer FROM sources WHERE kind = ? AND {wanted.sql}"
    return set(tx.column(sql, kind, *wanted.parameters))


def erase_account(tx: Tx, account: str) -> None:
    """Delete the record that other people's answers were given something about an account."""
    tx.run(
        "DELETE FROM sources"
        " WHERE kind IN ('community_representation', 'profile', 'honcho') AND item = ?",
        account,
    )
