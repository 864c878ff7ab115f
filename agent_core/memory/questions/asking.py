"""Puts a question on the moderators' list.

From a group it goes in the asker's own words. The model's could hold something from another chat,
where no removal would find it. From a direct chat it is only offered, and the asker decides.
"""

import time
from collections.abc import Sequence

from agent_core.archive import messages, people, questions, sessions
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.questions import Cause, NewQuestion, Question
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.text import as_short_line
from common.ids import AccountId, TurnId

MAX_CHARACTERS = 500
MAX_WAITING = 10  # that one person has put on the lists, by asking or by a thumbs down
OFFER_SECONDS = 600


def tidy(text: str) -> str:
    """Return a question as it is stored and shown: on one line, and cut to size."""
    return as_short_line(text, MAX_CHARACTERS)


def has_room(tx: Tx, account: AccountId) -> bool:
    """Say whether a person may put one more question on a list."""
    return questions.count_listed_by(tx, people.person_of(tx, account)) < MAX_WAITING


def add(tx: Tx, audience: Audience, turn: TurnId, cause: Cause, wording: str = "") -> bool:
    """List a turn's question or, in a direct chat, offer to. Say whether the turn has a question.

    Args:
        audience: In a direct chat, it must have a community.
        wording: The words to offer in a direct chat, in place of the asker's.
    """
    inputs = messages.inputs_of(tx, audience, turn)
    if not inputs:
        return False
    asked = inputs[-1]
    session = sessions.get(tx, asked.session)
    assert session is not None
    is_offer = asked.place.is_direct
    if is_offer:
        questions.delete_offers(tx, asked.account)  # so that a yes can mean only one
    question = NewQuestion(
        message=asked.id,
        turn=turn,
        account=asked.account,
        place=asked.place,
        conversation=session.conversation,
        listed_in=audience.communities[0] if is_offer else asked.place,
        text=tidy(wording) if is_offer and wording else _own_words(inputs),
        cause=cause,
        state="offered" if is_offer else "waiting",
        at=time.time(),
    )
    questions.add(tx, question)
    return True


def waiting_offer(tx: Tx, account: AccountId) -> Question | None:
    """Return the question that a yes from this account would list. They have been shown it."""
    offer = questions.offered_to(tx, account)
    return offer if offer and time.time() < offer.shown_at + OFFER_SECONDS else None


def follow_edit(tx: Tx, edited: ArchivedMessage) -> None:
    """Give a question its message's new words. A direct chat's yes was for the old ones alone."""
    question = questions.from_turn(tx, edited.account, edited.turn)
    if question is None:
        return
    if question.place.is_direct:
        questions.delete_from_turn(tx, question.turn)
    else:
        inputs = messages.inputs_of(tx, Audience(edited.place, edited.account), edited.turn)
        questions.reword(tx, question, _own_words(inputs))


def _own_words(inputs: Sequence[ArchivedMessage]) -> str:
    return tidy(" ".join(message.text for message in inputs))
