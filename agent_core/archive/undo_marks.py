"""The `undo_marks` table: each conversation's last /undo or /retry, and the turn that it took.

A command that is handled again after a crash must not take back a second exchange.
"""

from agent_core.archive.transaction import Tx
from common.ids import ConversationId, MessageKey, TurnId


def turn_taken_by(tx: Tx, conversation: ConversationId, command: MessageKey) -> TurnId | None:
    """Return the turn that a command took back, or None if the command is new.

    The turn is empty if the command found nothing to take back.
    """
    turn: TurnId | None = tx.value(
        "SELECT turn FROM undo_marks WHERE conversation = ? AND command = ?", conversation, command
    )
    return turn


def put(tx: Tx, conversation: ConversationId, command: MessageKey, turn: TurnId) -> None:
    """Record the turn that a command is for."""
    tx.run(
        "INSERT INTO undo_marks VALUES (?, ?, ?) ON CONFLICT (conversation)"
        " DO UPDATE SET command = excluded.command, turn = excluded.turn",
        conversation,
        command,
        turn,
    )
