"""Applies the edits and deletions that were made on the chat platform.

Each is planned in a read, which finds the echoes, and then applied in one write.
"""

from collections.abc import Sequence
from typing import NamedTuple

from agent_core.archive import questions, unscoped
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.transaction import Tx
from agent_core.deletion import retraction
from agent_core.deletion.transaction import Deletion
from agent_core.deletion.transaction.echoes import EchoSearch
from agent_core.memory.questions import asking
from common.ids import MessageKey


class _Doomed(NamedTuple):
    """What the platform's deleted messages are in the archive."""

    written: list[ArchivedMessage]  # by people
    their_answers: list[ArchivedMessage]
    retracted: list[ArchivedMessage]  # other answers, which were themselves deleted


def plan_edit(tx: Tx, key: MessageKey, text: str) -> EchoSearch:
    """Find the answers that repeat words which an edit takes out."""
    old = unscoped.message_with_key(tx, key)
    echoes = EchoSearch(tx, ignored={old.id} if old else ())
    if old:
        echoes.follow_nearby([old], kept=f"{old.name} {text}")
    return echoes


def edit_message(deletion: Deletion, key: MessageKey, text: str, echoes: EchoSearch) -> None:
    """Give a stored message its new text."""
    deletion.spare_bystanders()
    message = unscoped.message_with_key(deletion.tx, key)
    if message:
        deletion.reword(message, text)
        asking.follow_edit(deletion.tx, message)
        echoes.strike_now(deletion)


def plan_deletions(tx: Tx, keys: Sequence[MessageKey]) -> EchoSearch:
    """Find the answers that repeat words of the messages with these keys."""
    doomed = _find(tx, keys)
    echoes = EchoSearch(tx, ignored={message.id for part in doomed for message in part})
    echoes.follow_nearby(doomed.written + doomed.their_answers)
    for answer in doomed.retracted:
        echoes.follow_retracted(answer)
    return echoes


def delete_messages(deletion: Deletion, keys: Sequence[MessageKey], echoes: EchoSearch) -> None:
    """Delete people's messages, with their answers and questions. Retract the bot's own."""
    deletion.spare_bystanders()
    doomed = _find(deletion.tx, keys)
    deletion.withdraw(doomed.written + doomed.their_answers)
    for turn in {message.turn for message in doomed.written if message.turn}:
        questions.delete_from_turn(deletion.tx, turn)
    if doomed.retracted:
        retraction.retract_all(deletion, doomed.retracted, echoes)
    else:
        echoes.strike_now(deletion)


def _find(tx: Tx, keys: Sequence[MessageKey]) -> _Doomed:
    written = unscoped.messages_with_keys(tx, keys)
    exchanges = unscoped.whole_exchanges(tx, written)
    their_answers = [part for part in exchanges if part.role == "assistant"]
    sent = unscoped.answers_sent_as(tx, keys)
    return _Doomed(written, their_answers, [one for one in sent if one not in their_answers])
