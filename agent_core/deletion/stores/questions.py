"""The moderators' list, and votes on the bot's answers, as personal data.

A question is deleted with the message that asked it, and a vote with the answer that it is on. So
an undone turn, an erased place and retention need nothing here.
"""

from collections.abc import Iterator

from agent_core.archive import questions, votes
from agent_core.archive.questions import Question
from agent_core.archive.transaction import Tx
from agent_core.audience import Person, Place
from agent_core.deletion.stores.base import (
    ExportRequest,
    Footprint,
    Match,
    PersonalStore,
    Phrase,
    WordlessStore,
    iso_time,
)
from agent_core.deletion.transaction import Deletion
from agent_core.types import Json
from common.ids import AccountId


class QuestionStore(PersonalStore):
    """A question is its asker's, and the answer to it is its moderator's."""

    tables = ("questions",)

    def find(self, tx: Tx, person: Person, phrase: Phrase) -> Iterator[Match]:
        texts = [question.text for question in questions.asked_by(tx, person)]
        texts += _answers_by(tx, person)
        return (Match("question", text) for text in texts if phrase.is_in(text))

    def forget(self, deletion: Deletion, footprint: Footprint, phrase: Phrase) -> None:
        tx = deletion.tx
        for question in questions.asked_by(tx, footprint.person):
            if phrase.is_in(question.text):
                questions.delete_from_turn(tx, question.turn)
        answered = questions.answered_by(tx, footprint.person)
        questions.erase_answers(tx, [one for one in answered if phrase.is_in(one.answer)])

    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        questions.erase_answers(deletion.tx, questions.answered_by(deletion.tx, Person(account)))

    def erase_place(self, deletion: Deletion, place: Place) -> None:
        """Do nothing more, since its questions go with its messages."""

    def export(self, tx: Tx, request: ExportRequest) -> Json:
        asked = questions.asked_by(tx, request.person)
        return {
            "questions": [_exported(question) for question in asked],
            "answers_as_moderator": _answers_by(tx, request.person),
        }


class VoteStore(WordlessStore):
    """A vote is a thumb and a time, with no words."""

    tables = ("votes",)

    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        votes.erase_account(deletion.tx, account)
        questions.delete_unopposed(deletion.tx)

    def erase_place(self, deletion: Deletion, place: Place) -> None:
        """Do nothing more, since its votes go with its answers."""

    def export(self, tx: Tx, request: ExportRequest) -> Json:
        exported = [
            {"place": vote.place, "at": iso_time(vote.at), "thumb": vote.thumb}
            for vote in votes.of_accounts(tx, request.person.accounts)
        ]
        return {"votes": exported}


def _answers_by(tx: Tx, person: Person) -> list[str]:
    """Return each answer once, though it went to many askers."""
    return list(dict.fromkeys(question.answer for question in questions.answered_by(tx, person)))


def _exported(question: Question) -> Json:
    """The answer is left out. In a group it may have come after the asker had left."""
    return {
        "place": question.place,
        "at": iso_time(question.at),
        "text": question.text,
        "listed_in": question.listed_in,
        "state": question.state,
    }
