"""Stores vetted answers so that they are found as documents are, with the question as the title."""

from collections.abc import Sequence

from agent_core import words
from agent_core.archive import passages, vetted_answers
from agent_core.archive.passages import Content
from agent_core.archive.transaction import Tx
from agent_core.archive.vetted_answers import VettedAnswer, Wording
from agent_core.audience import Place
from agent_core.knowledge.splitting import split_plain
from agent_core.search.query import MAX_CHARACTERS, MAX_TERMS


def add(tx: Tx, key: str, place: Place, wording: Wording) -> VettedAnswer:
    """Store an answer, unless the request with this key has stored one already."""
    return vetted_answers.add(tx, key, place, wording, _content_of(wording))


def reword(tx: Tx, answer: VettedAnswer, wording: Wording) -> None:
    vetted_answers.reword(tx, answer, wording, _content_of(wording))


def ids_matching(tx: Tx, places: Sequence[Place], text: str) -> list[int]:
    """Return the ids of the answers that have all of a text's words, or whose id it is.

    They come newest first, and no text matches them all.
    """
    documents = vetted_answers.documents_in(tx, places)
    text = text.strip()
    if not text:
        return list(documents)
    terms = words.terms_in_order(text[:MAX_CHARACTERS])[:MAX_TERMS]
    matching = set(documents.values()) if terms else set()
    for term in terms:
        matching.intersection_update(map(passages.document_of, passages.with_term(tx, term)))
    named = text.removeprefix("#")
    return [id for id, document in documents.items() if document in matching or str(id) == named]


def _content_of(wording: Wording) -> Content:
    return passages.make_content("", wording.question, split_plain(wording.text))
