"""Parses a text into a query: its terms, the date that it names, and whether it asks for one."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from agent_core import words
from agent_core.search import dates
from agent_core.text import strip_unstorable

MAX_CHARACTERS = 2000
MAX_TERMS = 24

_ASKS_WHEN = re.compile(r"\b(?:when|how long|what (?:day|date|time|month|year))\b")
_PLEASANTRIES = frozenset(
    """
    awesome bye cheers goodbye haha hello hey hi hmm lol nope oh ok okay please remember sorry
    sure thank thanks thx wow yeah yep yes 👍 🙏 🙂 😊 😂 ❤
    """.split()  # noqa: SIM905
)
# These are small talk in "Cool, thanks" or "Do you recall?", but not in "let the kiln cool".
_PLEASANTRIES_IF_ALONE = frozenset({"cool", "good", "great", "nice", "recall"})
_CLAUSE_END = re.compile(r"[,.!?;:](?:\s|$)|\n")


@dataclass(frozen=True, slots=True)
class Query:
    """What a search is looking for.

    Attributes:
        text: The text as it was given, cut to `MAX_CHARACTERS`.
        terms: What to look up in the index, in the order of the text.
        date: The day or month that the text names.
        asks_when: Whether it asks for a time or a date.
        is_small_talk: Whether it has no word that tells one subject from another.
    """

    text: str
    terms: tuple[str, ...]
    date: dates.Period | None
    asks_when: bool
    is_small_talk: bool

    @classmethod
    def parse(cls, text: str, now: datetime) -> "Query":
        """Make a query of a text. Of a long one the two ends are kept, where questions stand."""
        if len(text) > MAX_CHARACTERS:
            half = MAX_CHARACTERS // 2
            text = f"{text[:half]} {text[-half:]}"
        text = strip_unstorable(text)
        folded = words.fold(text)
        clauses = [list(words.split(clause)) for clause in _CLAUSE_END.split(text)]
        all_words = [word for clause in clauses for word in clause]
        content_words = [word for word in all_words if words.is_content_word(word)]
        subject_words = [word for clause in clauses for word in _subject_of(clause)]
        return cls(
            text=text,
            # Common words are searched for only when the text has nothing better.
            terms=_choose_terms(subject_words or content_words or all_words),
            date=dates.find_date(folded, now),
            asks_when=_ASKS_WHEN.search(folded) is not None,
            is_small_talk=not subject_words,
        )

    def text_without(self, terms: Collection[str]) -> str:
        """Return the text less the words that have these terms, or all of it if none is left."""
        kept = [word for word in self.text.split() if words.terms(word).isdisjoint(terms)]
        return " ".join(kept) or self.text


def _subject_of(clause: list[str]) -> list[str]:
    """Return the words that tell what a clause is about."""
    content_words = filter(words.is_content_word, clause)
    found = [word for word in content_words if word not in _PLEASANTRIES]
    return [] if _PLEASANTRIES_IF_ALONE.issuperset(found) else found


def _choose_terms(query_words: list[str]) -> tuple[str, ...]:
    """Return the words' distinct terms or, if those are too many, the first and last of them."""
    terms: list[str] = []
    for word in query_words:
        terms += words.lookup_terms(word)
    distinct = tuple(dict.fromkeys(terms))
    if len(distinct) <= MAX_TERMS:
        return distinct
    half = MAX_TERMS // 2
    return distinct[:half] + distinct[-half:]
