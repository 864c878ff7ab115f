"""Reads of messages that take no audience.

Only deletion may import this module, as an import contract checks. It must find words wherever
they are, and what it reads here is never put into a prompt or a reply.
"""

from collections.abc import Collection, Iterable, Sequence

from agent_core.archive import filters, messages
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.transaction import Tx
from agent_core.audience import Person, Place
from common.ids import AccountId, MessageKey, SessionId


def _select(tx: Tx, condition: str, *parameters: object) -> list[ArchivedMessage]:
    return _select_even_removed(tx, f"({condition}) AND {filters.NOT_REMOVED}", *parameters)


def _select_even_removed(tx: Tx, condition: str, *parameters: object) -> list[ArchivedMessage]:
    # Sorted here, since an ORDER BY could lead the database to walk all messages by their ids.
    rows = tx.all(f"SELECT {messages.COLUMNS} FROM messages WHERE {condition}", *parameters)
    return sorted(map(messages.from_row, rows))


def removed_messages(tx: Tx, ids: Collection[int]) -> list[ArchivedMessage]:
    """Return those of a removal's messages that it has not deleted yet."""
    wanted = filters.among(tx, ids)
    return _select_even_removed(tx, wanted.sql, *wanted.parameters)


def newest_id(tx: Tx) -> int:
    """Return the id of the archive's newest message, or 0."""
    return tx.value("SELECT MAX(id) FROM messages") or 0


def message_with_key(tx: Tx, key: MessageKey) -> ArchivedMessage | None:
    found = _select(tx, "key = ?", key)
    return found[0] if found else None


def messages_with_keys(tx: Tx, keys: Sequence[MessageKey]) -> list[ArchivedMessage]:
    wanted = filters.one_of("key", keys)
    return _select(tx, wanted.sql, *wanted.parameters)


def answers_sent_as(tx: Tx, keys: Sequence[MessageKey]) -> list[ArchivedMessage]:
    """Return the answers that these messages of the platform are parts of."""
    wanted = filters.one_of("deliveries.key", keys)
    return _select(
        tx, f"id IN (SELECT answer FROM deliveries WHERE {wanted.sql})", *wanted.parameters
    )


def message_with_id(tx: Tx, message_id: int) -> ArchivedMessage | None:
    found = _select(tx, "id = ?", message_id)
    return found[0] if found else None


def messages_in_session(tx: Tx, session: SessionId) -> list[ArchivedMessage]:
    return _select(tx, "session = ?", session)


def ids_in_session(tx: Tx, session: SessionId) -> list[int]:
    return tx.column("SELECT id FROM messages WHERE session = ?", session)


def messages_of_account_after(tx: Tx, account: AccountId, message_id: int) -> list[ArchivedMessage]:
    """Return what an account wrote, and what the assistant answered it, past an id."""
    return _select(tx, "account = ? AND id > ?", account, message_id)


def answers_in_session(tx: Tx, session: SessionId, *, from_id: int = 0) -> list[ArchivedMessage]:
    return _select(tx, "session = ? AND id >= ? AND role = 'assistant'", session, from_id)


def answers_among(tx: Tx, ids: Collection[int]) -> list[ArchivedMessage]:
    wanted = filters.among(tx, ids)
    return _select(tx, f"{wanted.sql} AND role = 'assistant'", *wanted.parameters)


def answers_after(tx: Tx, message_id: int) -> list[ArchivedMessage]:
    return _select(tx, "id > ? AND role = 'assistant'", message_id)


def any_older_than(tx: Tx, at: float) -> bool:
    """Say whether any message was sent before a time."""
    oldest = tx.value("SELECT MIN(at) FROM messages")
    return oldest is not None and oldest < at


def answers_in_groups(tx: Tx, person: Person) -> list[ArchivedMessage]:
    """Return what the assistant answered a person outside their direct chats."""
    theirs = filters.one_of("account", person.accounts)
    direct = filters.one_of("place", person.places)
    condition = f"role = 'assistant' AND {theirs.sql} AND NOT {direct.sql}"
    return _select(tx, condition, *theirs.parameters, *direct.parameters)


def last_question(tx: Tx, session: SessionId, account: AccountId) -> ArchivedMessage | None:
    """Return the last message with which an account began a turn in a session."""
    last = (
        "SELECT MAX(id) FROM messages"
        " WHERE session = ? AND account = ? AND role = 'user' AND turn <> ''"
        f" AND {filters.NOT_REMOVED}"
    )
    found = _select(tx, f"id = ({last})", session, account)
    return found[0] if found else None


def whole_exchanges(tx: Tx, parts: Iterable[ArchivedMessage]) -> list[ArchivedMessage]:
    """Return these messages with the rest of their turns, oldest first."""
    by_id = {message.id: message for message in parts}
    turns = {(message.session, message.turn) for message in by_id.values() if message.turn}
    for session, turn in turns:
        for message in _select(tx, "session = ? AND turn = ? AND turn <> ''", session, turn):
            by_id[message.id] = message
    return sorted(by_id.values())


def places_knowing(tx: Tx, account: AccountId) -> list[Place]:
    """Return the places that have a message or a representation of an account."""
    names = tx.column(
        "SELECT place FROM messages WHERE account = ?"
        " UNION SELECT place FROM representations WHERE account = ?",
        account,
        account,
    )
    return [Place(name) for name in names]
