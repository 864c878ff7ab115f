"""A moderator's reply to a question: its limits, and how it becomes a vetted answer."""

from typing import NamedTuple

from agent_core.archive.questions import NewQuestion, Question
from agent_core.archive.sources import fingerprint
from agent_core.archive.vetted_answers import VettedAnswer
from agent_core.audience import Place
from agent_core.text import strip_unstorable
from common.i18n import tr
from gateway.access.actor import Actor
from gateway.access.errors import Refusal
from gateway.services.answers import AnswerService, check_question

MAX_CHARACTERS = 4000


class Reply(NamedTuple):
    """What a moderator has written.

    Attributes:
        name: The name that it is sent under.
        wording: The question in their own words, to be saved in place of the asker's.
    """

    text: str
    name: str
    wording: str = ""


class NeedsOwnWords(Refusal):
    """A question cannot be saved in its asker's words."""


def checked_text(text: str) -> str:
    """Return a reply's text as it is stored, or raise Refusal."""
    text = strip_unstorable(text).strip()
    if not 0 < len(text) <= MAX_CHARACTERS:
        raise Refusal(
            tr(
                "An answer can have 1 to {limit} characters, and that has {count}.",
                limit=MAX_CHARACTERS,
                count=len(text),
            )
        )
    return text


def checked_wording(wording: str, asked_in: Place) -> str:
    """Return a moderator's words for a question, or nothing if the asker's may be saved."""
    wording = strip_unstorable(wording).strip()
    if asked_in.is_direct and not wording:
        raise NeedsOwnWords(
            tr(
                "That was asked in a direct chat, so only moderators may see its wording. To save "
                "your answer, put the question in your own words."
            )
        )
    check_question(wording)
    return wording


async def save_as_vetted(
    answers: AnswerService, actor: Actor, question: Question | NewQuestion, reply: Reply
) -> VettedAnswer:
    """Store a reply where its question is listed. Saving it again stores no second one."""
    wording = checked_wording(reply.wording, question.place)
    return await answers.add(
        actor,
        question=wording or question.text,
        text=reply.text,
        place=question.listed_in,
        asker=None if wording else question.account,
        name=reply.name,
        key=fingerprint(f"{question.turn} {reply.text} {wording}"),
    )
