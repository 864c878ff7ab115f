"""Changes or deletes a vetted answer, and takes its old words out of the replies that used it."""

import re

from agent_core.archive import passages, sources, unscoped, vetted_answers
from agent_core.archive.vetted_answers import VettedAnswer, Wording
from agent_core.deletion.transaction import Deletion
from agent_core.deletion.transaction.echoes import EchoSearch
from agent_core.knowledge import answers
from agent_core.memory.knowledge import credit_for, without_sources


def reword(
    deletion: Deletion, answer: VettedAnswer, wording: Wording, *, is_erasure: bool = True
) -> None:
    """Change an answer.

    Args:
        is_erasure: Its old words must be left nowhere, even if that takes an innocent sentence.
    """
    citing = _replies_citing(deletion, answer) if wording.text != answer.wording.text else []
    _strike(deletion, answer, kept=_all_words(wording), everywhere=is_erasure)
    _blank(deletion, citing)
    answers.reword(deletion.tx, answer, wording)


def delete(deletion: Deletion, answer: VettedAnswer, *, is_erasure: bool = True) -> None:
    citing = _replies_citing(deletion, answer)
    _strike(deletion, answer, kept="", everywhere=is_erasure)
    _blank(deletion, citing)
    vetted_answers.delete(deletion.tx, answer)


def follow_originals(deletion: Deletion) -> None:
    """Take out of each copy of a bot's answer whatever has been struck from that answer."""
    for answer in vetted_answers.copies(deletion.tx):
        original = unscoped.message_with_id(deletion.tx, answer.wording.copied_from)
        text = without_sources(original.text).strip() if original else answer.wording.text
        if text != answer.wording.text:
            reword(deletion, answer, answer.wording._replace(text=text))


def _replies_citing(deletion: Deletion, answer: VettedAnswer) -> list[int]:
    tx = deletion.tx
    credit = re.compile(rf"^- {re.escape(credit_for(answer.id, '', ''))}\b", re.MULTILINE)
    return [
        message.id
        for session in sources.sessions_given(tx, "passage", _items_of(deletion, answer))
        for message in unscoped.answers_in_session(tx, session)
        if credit.search(message.text)
    ]


def _blank(deletion: Deletion, reply_ids: list[int]) -> None:
    """Left in the chat's history, they would be served to the next asker, and still look vetted."""
    for reply_id in reply_ids:
        if reply := unscoped.message_with_id(deletion.tx, reply_id):
            deletion.reword(reply, "…")


def _strike(deletion: Deletion, answer: VettedAnswer, *, kept: str, everywhere: bool) -> None:
    """A reply may have used an answer without citing it."""
    deletion.invalidate([answer.place])
    echoes = EchoSearch(deletion.tx)
    echoes.follow_passages(
        _items_of(deletion, answer),
        text=_all_words(answer.wording),
        kept=kept,
        onwards_from=answer.wording.at if everywhere else None,
    )
    echoes.strike_now(deletion)


def _items_of(deletion: Deletion, answer: VettedAnswer) -> list[str]:
    return [str(passage) for passage in passages.ids_in(deletion.tx, answer.document)]


def _all_words(wording: Wording) -> str:
    return "\n".join([wording.question, wording.text, wording.author_name, wording.moderator_name])
