"""Vetted answers as personal data. One may hold the words of three people."""

from collections.abc import Iterator

from agent_core.archive import vetted_answers
from agent_core.archive.transaction import Tx
from agent_core.archive.vetted_answers import VettedAnswer, Wording
from agent_core.audience import NOBODY, Person, Place
from agent_core.deletion import answers
from agent_core.deletion.stores.base import (
    ExportRequest,
    Footprint,
    Match,
    PersonalStore,
    Phrase,
    iso_time,
)
from agent_core.deletion.transaction import Deletion
from agent_core.types import Json
from common.ids import AccountId


class VettedAnswerStore(PersonalStore):
    """An answer goes with its author's words. It can do without its question and its moderator.

    The other documents in these tables are the operator's, or uploads by admins.
    """

    tables = (
        "documents",
        "passages",
        "search_passage_index",
        "search_passage_vectors",
        "vetted_answers",
    )

    def find(self, tx: Tx, person: Person, phrase: Phrase) -> Iterator[Match]:
        for answer in _involving(tx, person):
            for text in _own_words(answer.wording, person).values():
                if phrase.is_in(text):
                    yield Match("vetted_answer", text)

    def forget(self, deletion: Deletion, footprint: Footprint, phrase: Phrase) -> None:
        for answer in _involving(deletion.tx, footprint.person):
            own = _own_words(answer.wording, footprint.person)
            if phrase.is_in(own.get("answer")):
                answers.delete(deletion, answer)
            elif phrase.is_in(own.get("question")):
                # An answer is apt to repeat its question, whoever wrote it.
                if phrase.is_in(answer.wording.text):
                    answers.delete(deletion, answer)
                else:
                    answers.reword(deletion, answer, _without_question(answer.wording))
        answers.follow_originals(deletion)

    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        for answer in vetted_answers.involving(deletion.tx, account):
            wording = answer.wording
            if "answer" in _own_words(wording, Person(account)):
                answers.delete(deletion, answer)
                continue
            if wording.asker == account:
                wording = _without_question(wording)
            if wording.moderator == account:
                wording = wording._replace(moderator=NOBODY, moderator_name="")
            answers.reword(deletion, answer, wording)
        answers.follow_originals(deletion)

    def erase_place(self, deletion: Deletion, place: Place) -> None:
        for answer in vetted_answers.in_places(deletion.tx, [place]):
            answers.delete(deletion, answer)

    def export(self, tx: Tx, request: ExportRequest) -> Json:
        exported = [
            {
                "id": answer.id,
                "place": answer.place,
                "at": iso_time(answer.wording.at),
                "vetted_by_you": answer.wording.moderator in request.person.accounts,
                **_own_words(answer.wording, request.person),
            }
            for answer in _involving(tx, request.person)
        ]
        return {"vetted_answers": exported}


def _involving(tx: Tx, person: Person) -> list[VettedAnswer]:
    found = [vetted_answers.involving(tx, account) for account in person.accounts]
    return list(dict.fromkeys(answer for answers_of_one in found for answer in answers_of_one))


def _own_words(wording: Wording, person: Person) -> dict[str, str]:
    """Return the parts that are a person's. As in chat, the bot's answer goes with its asker."""
    own = {}
    if wording.asker in person.accounts:
        own["question"] = wording.question
    if (wording.author or wording.asker) in person.accounts:
        own["answer"] = wording.text
    return own


def _without_question(wording: Wording) -> Wording:
    return wording._replace(question="", asker=NOBODY)
