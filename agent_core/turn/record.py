"""A turn's two transactions: the one that opens it, and the one that stores its reply."""

from collections.abc import Callable
from typing import NamedTuple

from agent_core.archive import choices, guards, messages, people, sessions
from agent_core.archive.database import Tx
from agent_core.archive.messages import Said
from agent_core.archive.sessions import Session
from agent_core.audience import Audience, marks
from agent_core.turn.question import Question, Speaker, Words
from agent_core.turn.window import Stale


class Opened(NamedTuple):
    session: Session
    closed: Session | None  # its predecessor, if that has only now been closed
    audience: Audience
    epoch: int
    zone: str | None
    personality: str | None
    compress_after: int
    own: list[int]  # the ids of the turn's messages
    newest: int  # the id of the session's newest message
    reply: str | None  # stored already


def reply_key(turn: str) -> str:
    return f"reply:{turn}"


def answered(tx: Tx, keys: list[str]) -> set[str]:
    """Of these messages, those that were answered long ago and have come again."""
    return set(
        tx.column(
            "SELECT asked.key FROM messages asked JOIN messages reply"
            f" ON reply.key = ? || asked.turn WHERE asked.key IN ({marks(keys)})",
            *(reply_key(""), *keys),
        )
    )


def enter(
    tx: Tx, speaker: Speaker, now: float, max_age: float, soul: Callable[[], str]
) -> tuple[Session, Session | None]:
    """The conversation's open session, and one that had to be closed to make way for it."""
    guards.hold(tx, speaker.fence)
    people.meet(tx, speaker.account, speaker.name)
    session = sessions.current(tx, speaker.conversation)
    if session and session.place == speaker.place and now - session.opened_at < max_age:
        sessions.touch(tx, session.id, now)
        return session, None
    if session:
        sessions.close(tx, session.id, "age", now)
    incognito = bool(session and session.incognito)
    where = (speaker.place, speaker.conversation)
    return sessions.start(tx, *where, now, incognito=incognito, soul=soul()), session


def said(speaker: Speaker, words: Words, turn: str = "") -> Said:
    return Said(words.key, "user", speaker.account, speaker.name, words.text, words.at, turn)


def begin(
    tx: Tx, question: Question, now: float, max_age: float, soul: Callable[[], str]
) -> Opened:
    speaker = question.speaker
    if choices.withdrawn(tx, [words.key for words in question.words]):
        raise Stale
    session, closed = enter(tx, speaker, now, max_age, soul)
    if not (session.incognito or question.scheduled):
        for words in question.words:
            messages.add(tx, session, said(speaker, words, question.turn))
    keys = [words.key for words in question.words] or [""]
    own = f"SELECT id FROM messages WHERE key IN ({marks(keys)}) AND session = ?"
    return Opened(
        session,
        closed,
        people.audience_of(tx, speaker.place, speaker.account),
        guards.epoch(tx, speaker.place),
        people.zone_of(tx, speaker.account),
        choices.get(tx, speaker.place, choices.PERSONALITY),
        int(choices.get(tx, session.id, choices.COMPRESS_AFTER) or 0),
        tx.column(own, *keys, session.id),
        tx.value("SELECT MAX(id) FROM messages WHERE session = ?", session.id) or 0,
        tx.value("SELECT text FROM messages WHERE key = ?", reply_key(question.turn)),
    )


def finish(tx: Tx, question: Question, opened: Opened, text: str, now: float) -> None:
    speaker = question.speaker
    guards.hold(tx, speaker.fence)
    if guards.epoch(tx, speaker.place) != opened.epoch:
        raise Stale
    sessions.touch(tx, opened.session.id, now)
    if text and not opened.session.incognito:
        reply = Said(reply_key(question.turn), "assistant", speaker.account, "", text, now)
        messages.add(tx, opened.session, reply._replace(turn=question.turn))
