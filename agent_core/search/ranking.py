"""Messages in the order of their worth to a query.

In a chat the answer often shares no word with the question: it follows the message that does.
So a message is scored with its neighbours and its session, as a weighted sum of signals.
"""

import functools
import heapq
import math
import operator
import re
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from agent_core import words
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.transaction import Tx
from agent_core.search.evidence import Evidence
from agent_core.search.scope import Scope, stretches

_POOL = 120  # leads that are read
_SEEDS = 32  # of those, the ones whose neighbours are read too
_RETOLD_WITHIN = 7 * 86400
_READ = 400  # characters of a message that its manner is judged by
_QUESTION_MARKS = ("?", "？", "؟")
_FIRST_PERSON = re.compile(r"\b(?:i|me|my|we|our)\b")
_DATED = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|last|next|recently|weeks?|weekend|months?|years?"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b"
)


class Signals(NamedTuple):
    words: float  # the query's terms, by rarity
    words_asked: float  # ... in a question just before it
    words_earlier: float  # ... two messages back, most often the same speaker's
    words_around: float  # ... in it and its neighbours together
    words_in_session: float  # ... in its whole session together
    best_in_session: float  # ... in its session's best message
    meaning: float
    meaning_asked: float
    meaning_around: float
    suggested: float  # by Honcho
    speaker: float  # the query names its author
    date: float  # the query names its date, or one shortly before
    says_when: float  # it tells of something that happened or will
    answers_when: float  # ... and the query asks when
    length: float
    first_person: float
    opening: float  # people come with their news
    asks: float  # it ends in a question


# Rounded from a fit to LoCoMo; docs/search.md has the method. Only `suggested` is a guess.
BY_WORDS = Signals(
    words=1,
    words_asked=0.65,
    words_earlier=0.35,
    words_around=0.7,
    words_in_session=0.45,
    best_in_session=0.5,
    meaning=0,
    meaning_asked=0,
    meaning_around=0,
    suggested=5,
    speaker=2.5,
    date=3.8,
    says_when=0.4,
    answers_when=1.6,
    length=0.3,
    first_person=0.4,
    opening=0.6,
    asks=-0.6,
)
WITH_MEANING = BY_WORDS._replace(
    words=0.6,
    words_asked=0.3,
    words_earlier=0.2,
    words_around=0.45,
    words_in_session=0.3,
    best_in_session=0.4,
    meaning=0.3,
    meaning_asked=0.17,
    meaning_around=0.6,
)


class Hit(NamedTuple):
    message: ArchivedMessage
    answers: int  # the id of the question just before it, or 0
    signals: Signals


def rank(tx: Tx, scope: Scope, evidence: Evidence) -> list[Hit]:
    """The best first and, of equals, the newest."""
    weights = WITH_MEANING if evidence.cosine else BY_WORDS

    def worth(hit: Hit) -> tuple[float, int]:
        return math.fsum(map(operator.mul, hit.signals, weights)), hit.message.id

    return sorted(_Field(tx, scope, evidence).hits(), key=worth, reverse=True)


class _Field:
    """The messages in the running, and how they lie to one another."""

    def __init__(self, tx: Tx, scope: Scope, evidence: Evidence) -> None:
        self.evidence = evidence
        leads = heapq.nlargest(_POOL, ((self._own(lead), lead) for lead in evidence.leads()))
        self.read = scope.fetch(tx, [lead for _, lead in leads])
        self.session_terms: dict[str, set[str]] = defaultdict(set)
        self.session_best: dict[str, float] = defaultdict(float)
        for number, message in self.read.items():
            session = message.session
            self.session_terms[session].update(evidence.terms.get(number, ()))
            self.session_best[session] = max(self.session_best[session], evidence.words(number))
        around = stretches(tx, heapq.nlargest(_SEEDS, reversed(self.read), key=self._promise))
        links = [(first, second) for stretch in around for first, second in pairwise(stretch)]
        self.before = {second: first for first, second in links if second}
        self.after = {first: second for first, second in links if first}
        self.running = {number for stretch in around for number in stretch if number}
        self.read |= scope.fetch(tx, self.running - self.read.keys())
        self.running &= self.read.keys()
        evidence.compare(tx, self.running)

    def hits(self) -> list[Hit]:
        return [Hit(self.read[n], self._question(n), self._signals(n)) for n in self.running]

    def _own(self, number: int) -> float:
        """A rough score from before the message is read."""
        suggested = BY_WORDS.suggested * self.evidence.suggested.get(number, 0)
        return 2 * self.evidence.words(number) + 0.7 * self.evidence.meaning(number) + suggested

    def _promise(self, number: int) -> float:
        """A rough score from before its neighbours are read."""
        message = self.read[number]
        session = self.evidence.weight(self.session_terms[message.session])
        context = BY_WORDS.words_in_session * session + BY_WORDS.date * self._date(message)
        return self._own(number) + context + BY_WORDS.speaker * self._speaker(message)

    def _signals(self, number: int) -> Signals:
        evidence, message = self.evidence, self.read[number]
        previous, following = self.before.get(number, -1), self.after.get(number, -1)
        earlier, later = self.before.get(previous, -1), self.after.get(following, -1)
        near = [n for n in (earlier, previous, number, following, later) if n in self.read]
        question, start = self._question(number), message.text[:_READ].lower()
        says_when = _DATED.search(start) is not None
        return Signals(
            words=evidence.words(number),
            words_asked=evidence.words(question),
            words_earlier=evidence.words(earlier),
            words_around=evidence.weight({t for n in near for t in evidence.terms.get(n, ())}),
            words_in_session=evidence.weight(self.session_terms[message.session]),
            best_in_session=self.session_best[message.session],
            meaning=evidence.meaning(number),
            meaning_asked=evidence.meaning(question),
            meaning_around=max(map(evidence.meaning, near)),
            suggested=evidence.suggested.get(number, 0),
            speaker=self._speaker(message),
            date=self._date(message),
            says_when=says_when,
            answers_when=says_when and evidence.query.asks_when,
            length=math.log(len(start) + 20),
            first_person=_FIRST_PERSON.search(start) is not None,
            opening=0 in (previous, earlier),
            asks=message.text.endswith(_QUESTION_MARKS),
        )

    def _question(self, number: int) -> int:
        previous = self.read.get(self.before.get(number, 0))
        return previous.id if previous and any(m in previous.text for m in _QUESTION_MARKS) else 0

    def _speaker(self, message: ArchivedMessage) -> float:
        """The first one named is most often the subject."""
        for position, term in enumerate(self.evidence.speakers):
            if message.role == "user" and term in _name_terms(message.name):
                return 0.5 if position else 1
        return 0

    def _date(self, message: ArchivedMessage) -> float:
        if not (date := self.evidence.query.date) or message.at < date[0]:
            return 0
        if message.at < date[1]:
            return 1
        return 0.5 if message.at < date[1] + _RETOLD_WITHIN else 0


_name_terms = functools.lru_cache(maxsize=256)(words.terms)
