"""Takes back the speaker's last exchange: to drop it for /undo, or to ask it again for /retry."""

from typing import NamedTuple

from agent_core.archive import messages, sessions, undo_marks, unscoped
from agent_core.archive.messages import NO_TURN, ArchivedMessage
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.deletion.stores.registry import all_stores
from agent_core.deletion.transaction import MAX_REDONE, Deletion
from agent_core.memory import history
from agent_core.memory.history import SessionRules, Speaker, UserInput
from common.ids import ConversationId, MessageKey, SessionId, TurnId


class TakenBack(NamedTuple):
    """A turn that was taken back, with the messages that began it."""

    turn: TurnId
    inputs: list[UserInput]


class _Exchange(NamedTuple):
    messages: list[ArchivedMessage]
    reflected_in: list[SessionId]  # the sessions whose reflections may hold it

    @property
    def turn(self) -> TurnId:
        return self.messages[0].turn if self.messages else NO_TURN

    def inputs_of(self, turn: TurnId) -> list[UserInput]:
        return [
            UserInput(message.key, message.text, message.at)
            for message in self.messages
            if message.role == "user" and message.turn == turn
        ]


def undo(
    deletion: Deletion, audience: Audience, speaker: Speaker, command: MessageKey
) -> TakenBack | None:
    """Remove the speaker's last exchange and its effects. Return None if there is none.

    Args:
        command: The key of the message that asks for it. Handled twice, it takes back only one.
    """
    exchange = _last_exchange(deletion.tx, audience, speaker.conversation)
    turn, is_new = choose_turn(deletion.tx, speaker.conversation, command, exchange.turn)
    if not turn:
        return None
    deletion.invalidate([audience.place])  # again after a crash, so that the clean-up runs
    if is_new:
        _revert_effects(deletion, audience, exchange)
        deletion.withdraw(exchange.messages)
    return TakenBack(turn, exchange.inputs_of(turn))


def retry(
    deletion: Deletion,
    audience: Audience,
    speaker: Speaker,
    command: MessageKey,
    rules: SessionRules,
) -> TakenBack | None:
    """Like `undo`, but put the question back at the end of the open session, to be answered."""
    tx = deletion.tx
    exchange = _last_exchange(tx, audience, speaker.conversation)
    turn, is_new = choose_turn(tx, speaker.conversation, command, exchange.turn)
    if turn != exchange.turn:  # an earlier try put it back, and a /new has come since
        exchange = _Exchange(messages.inputs_of(tx, audience, turn), reflected_in=[])
    inputs = exchange.inputs_of(turn)
    if not inputs:
        return None
    if is_new:
        _revert_effects(deletion, audience, exchange)
        deletion.delete(exchange.messages, keep_files=True)
        # In this same transaction, so that a crash cannot lose the question.
        entered = history.enter_session(tx, audience, speaker, rules)
        for message in inputs:
            messages.add(tx, entered.session, history.new_message(audience, speaker, message, turn))
    return TakenBack(turn, inputs)


class ChosenTurn(NamedTuple):
    """The turn that a command is for, and whether it has only now been chosen."""

    turn: TurnId
    is_new: bool


def choose_turn(
    tx: Tx, conversation: ConversationId, command: MessageKey, last_turn: TurnId
) -> ChosenTurn:
    """Choose `last_turn` for a command, unless that command has chosen one before a crash."""
    earlier_choice = undo_marks.turn_taken_by(tx, conversation, command)
    if earlier_choice is not None:
        return ChosenTurn(earlier_choice, is_new=False)
    undo_marks.put(tx, conversation, command, last_turn)
    return ChosenTurn(last_turn, is_new=True)


def _revert_effects(deletion: Deletion, audience: Audience, exchange: _Exchange) -> None:
    deletion.invalidate(audience.own_places)
    for store in all_stores(deletion.home):
        for place in filter(None, (audience.place, audience.before_pooling)):
            store.revert_turn(deletion, place, exchange.turn)
    for session in exchange.reflected_in:
        deletion.redo_reflection(session)


def _last_exchange(tx: Tx, audience: Audience, conversation: ConversationId) -> _Exchange:
    """Look in the open session, then in one that went idle, but never past a /new."""
    candidates: dict[SessionId, list[SessionId]] = {}
    current = sessions.current(tx, conversation)
    if current and current.place == audience.place:
        candidates[current.id] = []
    previous = sessions.previous(tx, audience, conversation)
    if previous and previous.place == audience.place and previous.closed_by != "new":
        # Each reflection builds on the one before, so all since then may hold the exchange.
        candidates[previous.id] = sessions.closed_since(tx, audience.place, previous.closed_at or 0)

    for session, reflected_in in candidates.items():
        question = unscoped.last_question(tx, session, audience.account)
        if question and len(reflected_in) <= MAX_REDONE:
            return _Exchange(unscoped.whole_exchanges(tx, [question]), reflected_in)
    return _Exchange(messages=[], reflected_in=[])
