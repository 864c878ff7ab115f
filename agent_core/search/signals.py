"""The signals by which a message is ranked, their weights, and those read from its wording.

The weights were rounded from a fit to LoCoMo, by the method in docs/search.md. Only `suggested`
is a guess. The patterns are English, so other languages are ranked by the remaining signals.
"""

import functools
import math
import operator
import re
from collections.abc import Sequence
from typing import NamedTuple

from agent_core import words
from agent_core.archive.messages import ArchivedMessage
from agent_core.durations import DAY
from agent_core.search.dates import Period

_PARTIAL_MATCH = 0.5
_RETOLD_WITHIN_SECONDS = 7 * DAY  # people tell of an event in the days after it
_CHARACTERS_READ = 400  # a message's wording is judged by its beginning
_LENGTH_PADDING = 20  # characters, so that very short messages differ little in length
_QUESTION_MARKS = ("?", "？", "؟")
_FIRST_PERSON = re.compile(r"\b(?:i|me|my|we|our)\b")
_TIME_WORDS = re.compile(
    r"\b(?:yesterday|today|tonight|tomorrow|ago|last|next|recently|weeks?|weekend|months?|years?"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b"
)


class Signals(NamedTuple):
    """The value of each signal for one message, or else the weight of each."""

    # The query's terms, weighed by their rarity:
    words: float  # in the message
    words_in_question: float  # in a question just before it
    words_two_back: float  # two messages back, which is most often the same speaker's
    words_nearby: float  # in the message and its neighbours together
    words_in_session: float  # in its whole session together
    best_in_session: float  # in its session's best message

    # Closeness to the query in meaning:
    meaning: float  # of the message
    meaning_of_question: float  # of a question just before it
    meaning_nearby: float  # of the closest among the message and its neighbours

    suggested: float  # Honcho's search found it
    speaker: float  # the query names its author
    date: float  # the query names its date, or one shortly before
    mentions_time: float  # it tells of something that happened or will happen
    answers_when: float  # it mentions a time, and the query asks when
    length: float
    first_person: float
    opens_session: float  # it is one of the first two, in which people bring their news
    ends_in_question: float


WEIGHTS_BY_WORDS = Signals(
    words=1,
    words_in_question=0.65,
    words_two_back=0.35,
    words_nearby=0.7,
    words_in_session=0.45,
    best_in_session=0.5,
    meaning=0,
    meaning_of_question=0,
    meaning_nearby=0,
    suggested=5,
    speaker=2.5,
    date=3.8,
    mentions_time=0.4,
    answers_when=1.6,
    length=0.3,
    first_person=0.4,
    opens_session=0.6,
    ends_in_question=-0.6,
)
WEIGHTS_WITH_MEANING = WEIGHTS_BY_WORDS._replace(
    words=0.6,
    words_in_question=0.3,
    words_two_back=0.2,
    words_nearby=0.45,
    words_in_session=0.3,
    best_in_session=0.4,
    meaning=0.3,
    meaning_of_question=0.17,
    meaning_nearby=0.6,
)


class Wording(NamedTuple):
    """What a message's text says about it, whatever the query."""

    mentions_time: bool
    length: float  # on a logarithmic scale
    first_person: bool
    ends_in_question: bool


def weighted_sum(signals: Signals, weights: Signals) -> float:
    return math.fsum(map(operator.mul, signals, weights))


def read_wording(text: str) -> Wording:
    """Return the signals that depend on a message's text alone."""
    beginning = text[:_CHARACTERS_READ].lower()
    return Wording(
        mentions_time=_TIME_WORDS.search(beginning) is not None,
        length=math.log(len(beginning) + _LENGTH_PADDING),
        first_person=_FIRST_PERSON.search(beginning) is not None,
        ends_in_question=text.endswith(_QUESTION_MARKS),
    )


def has_question(text: str) -> bool:
    return any(mark in text for mark in _QUESTION_MARKS)


def match_speaker(message: ArchivedMessage, speaker_terms: Sequence[str]) -> float:
    """Return 1 if the query names the message's author first, a half if later, and else 0.

    The first person whom a query names is most often its subject.
    """
    if message.author is None:
        return 0
    for position, term in enumerate(speaker_terms):
        if term in _name_terms(message.name):
            return 1 if position == 0 else _PARTIAL_MATCH
    return 0


def match_date(message: ArchivedMessage, date: Period | None) -> float:
    """Return 1 if a message was sent on the date, a half if shortly after it, and else 0."""
    if date is None or message.at < date.start:
        return 0
    if message.at < date.end:
        return 1
    if message.at < date.end + _RETOLD_WITHIN_SECONDS:
        return _PARTIAL_MATCH
    return 0


@functools.lru_cache(maxsize=256)
def _name_terms(name: str) -> set[str]:
    return words.terms(name)
