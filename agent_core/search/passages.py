"""Makes hits fit for a prompt: adds what was said around them, and cuts long ones to the match."""

from collections.abc import Sequence

from agent_core import tokens, words
from agent_core.archive import message_search
from agent_core.archive.message_search import Scope
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.transaction import Tx

Passage = list[ArchivedMessage]  # consecutive messages of one session, oldest first

# A long text is searched in chunks, which overlap so that no word is lost between two.
_CHUNK_CHARACTERS = 80
_OVERLAP_CHARACTERS = 20
_LEAD_IN_CHARACTERS = 20  # shown before the chunk that matches
_SHORT_STEM_LETTERS = 3


def add_neighbours(tx: Tx, scope: Scope, hits: Sequence[ArchivedMessage]) -> list[Passage]:
    """Return each hit between its neighbours, in the hits' order. Those that overlap are joined."""
    neighbourhoods = message_search.neighbourhoods(tx, [hit.id for hit in hits], reach=1)
    messages = message_search.fetch(tx, scope, set().union(*neighbourhoods.values()))

    groups: list[set[int]] = []
    for hit in hits:
        ids = messages.keys() & neighbourhoods.get(hit.id, ())
        if ids:  # the hit may have been deleted since it was found
            _add_or_merge(groups, ids)

    passages = []
    for group in groups:
        passages.append([messages[message_id] for message_id in sorted(group)])
    return passages


def _add_or_merge(groups: list[set[int]], ids: set[int]) -> None:
    """Add the ids as a new group, or merge them and all that they overlap into the first such."""
    overlapping = [group for group in groups if group & ids]
    if not overlapping:
        groups.append(ids)
        return
    first, *others = overlapping
    first.update(ids)
    for other in others:
        groups.remove(other)
        first.update(other)


def shorten(message: ArchivedMessage, terms: Sequence[str], budget: int) -> ArchivedMessage:
    """Return the message with its text cut to `budget` tokens, where it has most of the terms."""
    text = message.text
    if tokens.estimate(text) <= budget:
        return message
    start = _find_best_start(text, terms, width=len(tokens.clip(text, budget)))
    rest = f"…{text[start:]}" if start else text
    return message._replace(text=tokens.clip(rest, budget))


def _find_best_start(text: str, terms: Sequence[str], *, width: int) -> int:
    """Return where to start an excerpt of `width` characters, so that it has most of the terms."""
    terms_by_chunk = _find_terms_by_chunk(text, terms)
    chunks_shown = max(width // _CHUNK_CHARACTERS - 1, 1)

    def rate_start(chunk: int) -> tuple[int, bool]:
        shown_terms = set().union(*terms_by_chunk[chunk : chunk + chunks_shown])
        starts_with_match = bool(terms_by_chunk[chunk])
        return len(shown_terms), starts_with_match

    best_chunk = max(range(len(terms_by_chunk)), key=rate_start)
    return max(best_chunk * _CHUNK_CHARACTERS - _LEAD_IN_CHARACTERS, 0)


def _find_terms_by_chunk(text: str, terms: Sequence[str]) -> list[set[str]]:
    # Plain substrings are enough to choose an excerpt, and a huge text is too slow to stem.
    substrings = [_as_substring(term) for term in terms]
    found = []
    for start in range(0, len(text), _CHUNK_CHARACTERS):
        chunk = words.fold(text[start : start + _CHUNK_CHARACTERS + _OVERLAP_CHARACTERS])
        found.append({substring for substring in substrings if substring in chunk})
    return found


def _as_substring(term: str) -> str:
    """Return the part of a stem that its words contain. The stem of `party` is `parti`."""
    return term.removesuffix("i") if len(term) > _SHORT_STEM_LETTERS else term
