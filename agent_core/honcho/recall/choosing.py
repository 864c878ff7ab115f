"""Chooses the facts that go with a message, within a budget of tokens."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from agent_core import tokens
from agent_core.audience import Place

_MAX_CHARACTERS_COMPARED = 2000
_WORD = re.compile(r"\w{3,}")


class Fact(NamedTuple):
    """One line of a recall, and the places that it comes from."""

    text: str
    places: tuple[Place, ...]


def sort_by_relevance(facts: Iterable[Fact], text: str) -> list[Fact]:
    """Put first the facts that share the most words with the text.

    Honcho lists them by date, so the budget could otherwise cut what was asked about.
    """
    asked = _words_in(text[:_MAX_CHARACTERS_COMPARED])
    return sorted(facts, key=lambda fact: len(asked & _words_in(fact.text)), reverse=True)


def keep_within_budget(facts: Iterable[Fact], budget: int) -> list[Fact]:
    """Return the distinct facts in order, less any that would exceed the budget of tokens."""
    kept: dict[str, Fact] = {}
    for fact in facts:
        cost = tokens.estimate(fact.text)
        if fact.text not in kept and cost <= budget:
            kept[fact.text] = fact
            budget -= cost
    return list(kept.values())


def _words_in(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))
