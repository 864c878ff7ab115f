"""The `messages` table: every message, in the words of its author and nothing more."""

import heapq
from collections.abc import Sequence
from itertools import chain
from typing import Literal, NamedTuple

from agent_core.archive import filters, search_index, sessions
from agent_core.archive.sessions import Session
from agent_core.archive.transaction import NO_LIMIT, Row, Tx, placeholders
from agent_core.audience import Audience, Place
from agent_core.text import strip_unstorable
from common.ids import AccountId, ConversationId, MessageKey, SessionId, TurnId

Role = Literal["user", "assistant"]

NO_TURN = TurnId("")  # the turn of a message that was only overheard
RETRACTED = "[retracted]"  # the text of an answer that was taken back as wrong
REPLY_PREFIX = "reply:"  # of an answer's key, before its turn
_IS_IMPORTED = "(SELECT imported FROM sessions WHERE id = messages.session) = 1"


class NewMessage(NamedTuple):
    """A message on its way into the archive."""

    key: MessageKey
    role: Role
    account: AccountId  # the author or, for the assistant, the one whom it answered
    name: str  # the author's display name at the time
    text: str
    at: float
    turn: TurnId = NO_TURN


class PreparedMessage(NamedTuple):
    """A group's message with its index entries, which `prepare` makes ahead of a bulk write."""

    place: Place
    message: NewMessage
    index_keys: search_index.Keys


class ArchivedMessage(NamedTuple):
    """A row of `messages`. Ids grow in the order in which messages were stored.

    That is the order of their times only within a session, since old messages can be imported.
    """

    id: int
    key: MessageKey
    session: SessionId
    place: Place
    turn: TurnId
    role: Role
    account: AccountId
    name: str
    text: str
    at: float
    edits: int = 0  # how often its text has been replaced

    @property
    def author(self) -> AccountId | None:
        """The account that wrote it, or None for the assistant."""
        return self.account if self.role == "user" else None

    @property
    def is_retracted(self) -> bool:
        return self.role == "assistant" and self.text == RETRACTED


class MessageLocation(NamedTuple):
    """Where a message is and whose it is, without its words."""

    conversation: ConversationId
    place: Place
    role: Role
    account: AccountId


COLUMNS = ", ".join(f"messages.{name}" for name in ArchivedMessage._fields)


def from_row(row: Row) -> ArchivedMessage:
    """Make a message from a row of `COLUMNS`."""
    id, key, session, place, *rest = row
    return ArchivedMessage(id, key, session, Place(place), *rest)


def reply_key(turn: TurnId) -> MessageKey:
    """Return the key under which a turn's answer is stored."""
    return MessageKey(REPLY_PREFIX + turn)


# Writing


def add(tx: Tx, session: Session, message: NewMessage) -> ArchivedMessage | None:
    """Store and index a message. Return None if its key is stored already."""
    values = (
        message.key,
        session.id,
        session.place,
        message.turn,
        message.role,
        message.account,
        strip_unstorable(message.name),
        strip_unstorable(message.text),
        message.at,
    )
    new_id = tx.value(
        "INSERT INTO messages (key, session, place, turn, role, account, name, text, at)"
        f" VALUES ({placeholders(values)}) ON CONFLICT (key) DO NOTHING RETURNING id",
        *values,
    )
    if new_id is None:
        return None
    archived = ArchivedMessage(new_id, *values)
    search_index.add(tx, archived)
    sessions.mark_changed(tx, session.id)
    return archived


def prepare(place: Place, message: NewMessage) -> PreparedMessage:
    """Make what somebody wrote in a group ready for `add_prepared`."""
    name = strip_unstorable(message.name)
    text = strip_unstorable(message.text)
    index_keys = search_index.prepare(place, message.account, name=name, text=text)
    return PreparedMessage(place, message._replace(name=name, text=text), index_keys)


def add_prepared(tx: Tx, batch: Sequence[tuple[SessionId, PreparedMessage]]) -> None:
    """Store and index some hundreds of messages in dormant sessions. Their keys must be new."""
    if not batch:
        return
    rows = [(session, prepared.place, *prepared.message) for session, prepared in batch]
    marks = ", ".join([f"({placeholders(rows[0])})"] * len(rows))
    inserted = tx.all(
        f"INSERT INTO messages (session, place, {', '.join(NewMessage._fields)})"
        f" VALUES {marks} RETURNING key, id",
        *chain.from_iterable(rows),
    )
    ids: dict[MessageKey, int] = dict(inserted)
    search_index.add_prepared(tx, {ids[new.message.key]: new.index_keys for _, new in batch})


def reword(tx: Tx, message: ArchivedMessage, text: str) -> None:
    """Replace a message's text. `Deletion.reword` also undoes what was made from the old one."""
    revised = message._replace(text=strip_unstorable(text))
    search_index.remove(tx, [message])
    tx.run("UPDATE messages SET text = ?, edits = edits + 1 WHERE id = ?", revised.text, message.id)
    if revised.text != message.text:  # the model has not seen the new words
        tx.run("UPDATE messages SET refused = 0 WHERE id = ?", message.id)
    search_index.add(tx, revised)


def mark_refused(tx: Tx, session: SessionId, ids: Sequence[int]) -> None:
    """Keep some of a session's messages out of all later prompts, and out of Honcho."""
    tx.many("UPDATE messages SET refused = 1 WHERE id = ?", [(id,) for id in ids])
    sessions.mark_changed(tx, session, rewritten=True)


def mark_refused_unless_edited(tx: Tx, declined: Sequence[ArchivedMessage]) -> None:
    """Like `mark_refused`, for messages that were read a while ago."""
    unchanged = "SELECT 1 FROM messages WHERE id = ? AND text = ?"
    for message in declined:
        if tx.exists(unchanged, message.id, message.text):
            mark_refused(tx, message.session, [message.id])


def delete(tx: Tx, messages: Sequence[ArchivedMessage]) -> None:
    """Delete messages. `Deletion.delete` also undoes what was made from them."""
    search_index.remove(tx, messages)
    wanted = filters.among(tx, [message.id for message in messages])
    tx.run(f"DELETE FROM messages WHERE {wanted.sql}", *wanted.parameters)


def drop_unasked_copies(tx: Tx, keys: Sequence[MessageKey]) -> None:
    """Make room for questions that an import has stored, or that were overheard before an edit."""
    wanted = filters.one_of("key", keys)
    is_unasked = f"(turn = '' OR {_IS_IMPORTED})"
    rows = tx.all(
        f"SELECT {COLUMNS} FROM messages WHERE {wanted.sql} AND {is_unasked}", *wanted.parameters
    )
    for copy in map(from_row, rows):
        delete(tx, [copy])
        sessions.mark_changed(tx, copy.session, rewritten=True)


def move_to_turn(tx: Tx, session: SessionId, keys: Sequence[MessageKey], turn: TurnId) -> None:
    """Give a turn those of its messages that an earlier start stored, and did not answer."""
    answered = already_answered(tx, keys)
    sql = "UPDATE messages SET turn = ? WHERE key = ? AND session = ? AND turn <> ?"
    tx.many(sql, [(turn, key, session, turn) for key in keys if key not in answered])


# Reading, for an audience


def select(
    tx: Tx, audience: Audience, condition: str, *parameters: object, order: str = "id"
) -> list[ArchivedMessage]:
    """Return the readable messages that meet an SQL condition. Only the archive calls this."""
    readable = filters.readable_messages(tx, audience)
    sql = f"SELECT {COLUMNS} FROM messages WHERE {readable.sql} AND ({condition}) ORDER BY {order}"
    return [from_row(row) for row in tx.paced(tx.all(sql, *readable.parameters, *parameters))]


def all_readable(tx: Tx, audience: Audience) -> list[ArchivedMessage]:
    """Return every message that the audience may read, oldest first."""
    # A question's time is the platform's and its answer's is the bot's, so live ones go by id.
    live = select(tx, audience, f"NOT {_IS_IMPORTED}")
    imported = select(tx, audience, _IS_IMPORTED, order="at, id")
    return list(heapq.merge(imported, live, key=lambda message: message.at))


def count_readable(tx: Tx, audience: Audience) -> int:
    """Count the messages that the audience may read."""
    readable = filters.readable_messages(tx, audience)
    sql = f"SELECT COUNT(*) FROM messages WHERE {readable.sql}"
    return int(tx.value(sql, *readable.parameters))


def by_key(tx: Tx, audience: Audience, key: MessageKey) -> ArchivedMessage | None:
    """Return the message with this key, if the audience may read it."""
    found = select(tx, audience, "key = ?", key)
    return found[0] if found else None


def by_ids(tx: Tx, audience: Audience, ids: Sequence[int]) -> list[ArchivedMessage]:
    """Return those of the messages that the audience may read."""
    found: list[ArchivedMessage] = []
    for wanted in filters.one_of_in_batches("id", ids):
        found += select(tx, audience, wanted.sql, *wanted.parameters)
    return found


def in_session(
    tx: Tx, audience: Audience, session: SessionId, after: int = 0, limit: int = NO_LIMIT
) -> list[ArchivedMessage]:
    """Return a session's first messages past the id `after`, oldest first."""
    return _select_in_session(tx, audience, session, after, f"id LIMIT {limit:d}")


def last_in_session(
    tx: Tx, audience: Audience, session: SessionId, *, limit: int, after: int = 0
) -> list[ArchivedMessage]:
    """Return a session's last messages past the id `after`, oldest first."""
    return _select_in_session(tx, audience, session, after, f"id DESC LIMIT {limit:d}")[::-1]


def _select_in_session(
    tx: Tx, audience: Audience, session: SessionId, after: int, order: str
) -> list[ArchivedMessage]:
    # The audience is checked against the session, and not in the query, where it could lead the
    # database to walk a whole place's messages.
    found = sessions.get(tx, session)
    if found is None or found.place not in audience.readable_places:
        return []
    heard = filters.not_blocked(audience)
    condition = f"session = ? AND id > ? AND {heard.sql} AND {filters.NOT_REFUSED}"
    sql = f"SELECT {COLUMNS} FROM messages WHERE {condition} ORDER BY {order}"
    return [from_row(row) for row in tx.all(sql, session, after, *heard.parameters)]


def last_in_conversation(
    tx: Tx, audience: Audience, conversation: ConversationId, limit: int
) -> list[ArchivedMessage]:
    """Return the last messages of a conversation's two newest live sessions, oldest first."""
    recent = (
        f"{filters.NOT_REFUSED} AND session IN (SELECT id FROM sessions"
        " WHERE conversation = ? AND imported = 0 ORDER BY opened_at DESC LIMIT 2)"
    )
    return select(tx, audience, recent, conversation, order=f"id DESC LIMIT {limit:d}")[::-1]


def asked_in(
    tx: Tx, audience: Audience, conversation: ConversationId, keys: Sequence[MessageKey]
) -> list[ArchivedMessage]:
    """Return those of the messages that began a turn in the conversation, oldest first."""
    wanted = filters.one_of("key", keys)
    here = "session IN (SELECT id FROM sessions WHERE conversation = ?)"
    condition = f"{wanted.sql} AND turn <> '' AND {here}"
    return select(tx, audience, condition, *wanted.parameters, conversation)


def inputs_of(tx: Tx, audience: Audience, turn: TurnId) -> list[ArchivedMessage]:
    """Return the messages that began a turn, oldest first. A scheduled task has none."""
    its_session = "session = (SELECT session FROM messages WHERE key = ?)"  # a turn's id is a key
    its_turn = "turn = ? AND turn <> ''"  # which lets SQLite use the index of turns
    return select(tx, audience, f"{its_session} AND {its_turn} AND role = 'user'", turn, turn)


def written_by(
    tx: Tx, audience: Audience, account: AccountId, *, after: int, limit: int
) -> list[ArchivedMessage]:
    """Return an account's last readable messages past the id `after`, oldest first.

    They are for a reflection, so those of dormant sessions are left out.
    """
    is_awake = "(SELECT dormant FROM sessions WHERE id = messages.session) = 0"
    condition = f"account = ? AND role = 'user' AND id > ? AND {is_awake} AND {filters.NOT_REFUSED}"
    latest = f"at DESC, id DESC LIMIT {limit:d}"
    return select(tx, audience, condition, account, after, order=latest)[::-1]


def last_answer(tx: Tx, audience: Audience, conversation: ConversationId) -> ArchivedMessage | None:
    """Return a conversation's last answer or, if it has none, the last to the speaker nearby."""
    here = "session IN (SELECT id FROM sessions WHERE conversation = ?)"
    newest = "id DESC LIMIT 1"
    found = select(tx, audience, f"role = 'assistant' AND {here}", conversation, order=newest)
    if not found:  # the bot may answer a channel's messages in threads
        condition = "role = 'assistant' AND place = ? AND account = ?"
        found = select(tx, audience, condition, audience.place, audience.account, order=newest)
    return found[0] if found else None


def last_standing_answer(
    tx: Tx, audience: Audience, conversation: ConversationId
) -> ArchivedMessage | None:
    """Return a conversation's last answer that is not retracted.

    The bot may answer a channel's messages in threads. So if a channel has none, theirs count.
    """
    itself = filters.Filter("conversation = ?", (conversation,))
    with_threads = filters.within_conversation(conversation)
    for where in dict.fromkeys([itself, with_threads]):  # for a thread, they are the same
        here = filters.all_of([filters.own_places(audience), where])
        in_sessions = f"session IN (SELECT id FROM sessions WHERE {here.sql})"
        condition = f"role = 'assistant' AND text <> ? AND {in_sessions}"
        parameters = (RETRACTED, *here.parameters)
        if found := select(tx, audience, condition, *parameters, order="id DESC LIMIT 1"):
            return found[0]
    return None


# Facts about messages, which hold none of their words


def latest_answer_ids(tx: Tx, audience: Audience, places: Sequence[Place], limit: int) -> list[int]:
    """Return the ids of the newest answers in those of the places that are readable, newest first.

    No index lists the answers of a place, so it looks in the `limit` sessions last active.
    """
    readable = set(audience.readable_places)
    wanted = filters.in_places(tx, [place for place in places if place in readable])
    recent = tx.column(
        f"SELECT id FROM sessions WHERE {wanted.sql} AND imported = 0"
        " AND EXISTS (SELECT 1 FROM messages WHERE session = sessions.id AND turn <> '')"
        f" ORDER BY active_at DESC LIMIT {limit:d}",
        *wanted.parameters,
    )
    in_recent = filters.one_of("session", recent)
    heard = filters.not_blocked(audience)
    return tx.column(
        f"SELECT id FROM messages WHERE {in_recent.sql} AND turn <> '' AND role = 'assistant'"
        f" AND {heard.sql} ORDER BY at DESC, id DESC LIMIT {limit:d}",
        *in_recent.parameters,
        *heard.parameters,
    )


def locate(tx: Tx, key: MessageKey) -> MessageLocation | None:
    """Return where the message with this key is, or None if it is not stored."""
    row = tx.one(
        "SELECT s.conversation, m.place, m.role, m.account"
        " FROM messages m JOIN sessions s ON s.id = m.session WHERE m.key = ?",
        key,
    )
    if row is None:
        return None
    conversation, place, role, account = row
    return MessageLocation(conversation, Place(place), role, account)


def stored_among(tx: Tx, keys: Sequence[MessageKey]) -> set[MessageKey]:
    """Return those of the keys whose messages are stored."""
    wanted = filters.one_of("key", keys)
    return set(tx.column(f"SELECT key FROM messages WHERE {wanted.sql}", *wanted.parameters))


def refused_among(tx: Tx, keys: Sequence[MessageKey]) -> set[MessageKey]:
    """Return those of the keys whose messages the model would not take."""
    wanted = filters.one_of("key", keys)
    sql = f"SELECT key FROM messages WHERE {wanted.sql} AND NOT {filters.NOT_REFUSED}"
    return set(tx.column(sql, *wanted.parameters))


def heard_live(tx: Tx, account: AccountId, at: float) -> bool:
    """Say whether the bot itself has stored what an account wrote in a group at this very time."""
    return tx.exists(
        "SELECT 1 FROM messages WHERE account = ? AND at = ? AND role = 'user' AND place <> ?"
        f" AND NOT {_IS_IMPORTED}",
        account,
        at,
        Place.direct(account),
    )


def is_imported(tx: Tx, key: MessageKey) -> bool:
    """Say whether the message with this key was stored as part of its chat's past."""
    return tx.exists(f"SELECT 1 FROM messages WHERE key = ? AND {_IS_IMPORTED}", key)


def began_turn(tx: Tx, key: MessageKey) -> bool:
    """Say whether the message with this key is stored as a question."""
    return tx.exists("SELECT 1 FROM messages WHERE key = ? AND turn <> ''", key)


def already_answered(tx: Tx, keys: Sequence[MessageKey]) -> set[MessageKey]:
    """Return those of the keys whose messages have a stored answer."""
    wanted = filters.one_of("asked.key", keys)
    sql = (
        "SELECT asked.key FROM messages asked JOIN messages reply ON reply.key = ? || asked.turn"
        f" WHERE {wanted.sql}"
    )
    return set(tx.column(sql, REPLY_PREFIX, *wanted.parameters))


def ids_of(tx: Tx, session: SessionId, keys: Sequence[MessageKey]) -> list[int]:
    """Return the ids of those of the messages that are stored in the session."""
    wanted = filters.one_of("key", keys)
    sql = f"SELECT id FROM messages WHERE {wanted.sql} AND session = ?"
    return tx.column(sql, *wanted.parameters, session)


def name_used_in(tx: Tx, place: Place, account: AccountId) -> str:
    """Return the name under which an account last wrote in a place, or nothing."""
    name: str | None = tx.value(
        "SELECT name FROM messages WHERE account = ? AND place = ? AND role = 'user'"
        " ORDER BY at DESC, id DESC LIMIT 1",
        account,
        place,
    )
    return name or ""


def newest_id_of(tx: Tx, account: AccountId) -> int:
    """Return the id of an account's newest message, or 0 if it has none."""
    return tx.value("SELECT MAX(id) FROM messages WHERE account = ?", account) or 0


def newest_id(tx: Tx, session: SessionId) -> int:
    """Return the id of a session's newest message, or 0 if it has none."""
    return tx.value("SELECT MAX(id) FROM messages WHERE session = ?", session) or 0
