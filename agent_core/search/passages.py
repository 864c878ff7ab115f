"""Hits made fit for a prompt: with what was said around them, and cut down to the match."""

from collections.abc import Sequence

from agent_core import tokens, words
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.transaction import Tx
from agent_core.search.scope import Scope, stretches

_STEP = 80  # characters between the starts that are tried


def surround(tx: Tx, scope: Scope, hits: Sequence[ArchivedMessage]) -> list[list[ArchivedMessage]]:
    """Each hit between its neighbours. Passages that overlap are joined; the best come first."""
    around = {stretch[1]: stretch for stretch in stretches(tx, [hit.id for hit in hits], 1)}
    read = scope.fetch(tx, {number for stretch in around.values() for number in stretch})
    passages: list[set[int]] = []
    for hit in hits:
        ids = read.keys() & around.get(hit.id, ())
        first, *others = [passage for passage in passages if passage & ids] or [ids]
        first.update(ids, *others)
        passages = [passage for passage in passages if passage not in others]
        if first is ids and ids:
            passages.append(ids)
    return [[read[number] for number in sorted(passage)] for passage in passages]


def shorten(message: ArchivedMessage, terms: Sequence[str], budget: int) -> ArchivedMessage:
    """The message with the part of its text that has most of the terms, within `budget` tokens."""
    text = message.text
    width = len(tokens.clip(text, budget))
    if tokens.estimate(text) <= budget:
        return message
    # Plain substrings are enough to choose a place, and a huge text is too slow to stem.
    stems = [term[:-1] if len(term) > 3 and term[-1] == "i" else term for term in terms]
    found = []
    for start in range(0, len(text), _STEP):
        piece = words.fold(text[start : start + _STEP + 20])
        found.append({stem for stem in stems if stem in piece})
    span = max(width // _STEP - 1, 1)
    best = max(
        range(len(found)),
        key=lambda at: (len(set().union(*found[at : at + span])), bool(found[at])),
    )
    start = max(best * _STEP - 20, 0)
    rest = f"…{text[start:]}" if start else text
    return message._replace(text=tokens.clip(rest, budget))
