"""What a question asks for: its terms, the date that it names, and whether it asks for one."""

import re
from dataclasses import dataclass
from datetime import datetime

from agent_core import words
from agent_core.search import dates
from agent_core.text import strip_unstorable

MAX_CHARACTERS = 2000
MAX_TERMS = 24
_ASKS_WHEN = re.compile(r"\b(?:when|how long|what (?:day|date|time|month|year))\b")


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    terms: tuple[str, ...]
    date: dates.Period | None
    asks_when: bool
    small_talk: bool  # it has no word that tells one subject from another

    @classmethod
    def parse(cls, text: str, now: datetime) -> "Query":
        """Of a long text the two ends are kept, which is where people put their question."""
        if len(text) > MAX_CHARACTERS:
            text = f"{text[: MAX_CHARACTERS // 2]} {text[-MAX_CHARACTERS // 2 :]}"
        text = strip_unstorable(text)
        every, folded = list(words.split(text)), words.fold(text)
        telling = [word for word in every if words.telling(word)]
        subject = [word for word in telling if word not in _PLEASANTRIES]
        sought = (term for word in subject or telling or every for term in words.sought(word))
        terms = tuple(dict.fromkeys(sought))
        if len(terms) > MAX_TERMS:
            terms = terms[: MAX_TERMS // 2] + terms[-MAX_TERMS // 2 :]
        asks_when = _ASKS_WHEN.search(folded) is not None
        return cls(text, terms, dates.named(folded, now), asks_when, small_talk=not subject)

    def without(self, terms: list[str]) -> str:
        """The text less the words that have these terms."""
        kept = (word for word in self.text.split() if words.terms(word).isdisjoint(terms))
        return " ".join(kept) or self.text


_PLEASANTRIES = frozenset(
    """
    awesome bye cheers cool good goodbye great haha hello hey hi hmm lol nice nope oh ok okay
    please recall remember sorry sure thank thanks thx wow yeah yep yes 👍 🙏 🙂 😊 😂 ❤
    """.split()  # noqa: SIM905
)
