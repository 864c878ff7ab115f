"""The `deliveries` table: the platform's messages that each answer was sent as."""

from collections.abc import Sequence

from agent_core.archive import filters, messages
from agent_core.archive.messages import RETRACTED, ArchivedMessage, MessageLocation
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from common.ids import ConversationId, MessageKey, TurnId


def add(tx: Tx, turn: TurnId, key: MessageKey) -> None:
    """Record that part of a turn's answer has this key on the platform, if the answer is stored."""
    tx.run(
        "INSERT INTO deliveries SELECT ?, id FROM messages WHERE key = ? ON CONFLICT DO NOTHING",
        key,
        messages.reply_key(turn),
    )


def among(tx: Tx, keys: Sequence[MessageKey]) -> set[MessageKey]:
    """Return those of the keys that belong to a stored answer."""
    wanted = filters.one_of("key", keys)
    return set(tx.column(f"SELECT key FROM deliveries WHERE {wanted.sql}", *wanted.parameters))


def answer_sent_as(tx: Tx, audience: Audience, key: MessageKey) -> ArchivedMessage | None:
    """Return the answer that a platform's message is part of, if the audience may read it."""
    found = messages.select(tx, audience, "id = (SELECT answer FROM deliveries WHERE key = ?)", key)
    return found[0] if found else None


def turn_sent_as(tx: Tx, key: MessageKey) -> TurnId | None:
    """Return the turn whose answer a platform's message is part of."""
    sql = "SELECT turn FROM deliveries JOIN messages ON id = answer WHERE deliveries.key = ?"
    turn: TurnId | None = tx.value(sql, key)
    return turn


def locate(tx: Tx, key: MessageKey) -> MessageLocation | None:
    """Return where the answer is that a platform's message is part of."""
    turn = turn_sent_as(tx, key)
    return messages.locate(tx, messages.reply_key(turn)) if turn else None


def is_retracted(tx: Tx, key: MessageKey) -> bool:
    """Say whether a platform's message is part of an answer that has been retracted."""
    return tx.exists(
        "SELECT 1 FROM deliveries JOIN messages ON id = answer"
        " WHERE deliveries.key = ? AND text = ?",
        key,
        RETRACTED,
    )


def has_hidden_answer_after(
    tx: Tx, audience: Audience, conversation: ConversationId, after: int
) -> bool:
    """Say whether a later answer in a conversation, or in its threads, is hidden by a block."""
    here = filters.all_of([filters.own_places(audience), filters.within_conversation(conversation)])
    heard = filters.not_blocked(audience)
    return tx.exists(
        "SELECT 1 FROM messages WHERE id > ? AND role = 'assistant' AND text <> ?"
        f" AND session IN (SELECT id FROM sessions WHERE {here.sql}) AND NOT {heard.sql}",
        after,
        RETRACTED,
        *here.parameters,
        *heard.parameters,
    )


def key_on_platform(tx: Tx, message: ArchivedMessage) -> MessageKey | None:
    """Return the key of the platform's message that stands for a stored one, if that is known."""
    if message.role == "user":
        return message.key
    sent_as = tx.value("SELECT MIN(key) FROM deliveries WHERE answer = ?", message.id)
    if sent_as:
        return MessageKey(sent_as)
    question = MessageKey(message.turn)  # which is just above the answer
    return question if messages.locate(tx, question) else None
