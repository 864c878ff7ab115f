"""What ties messages to a query: shared words, likeness of meaning, and Honcho's suggestions.

Every read is bounded, so that a search takes about as long in a huge chat as in a large one.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

from agent_core.archive import search_index, search_vectors
from agent_core.archive.transaction import Tx
from agent_core.search.embedding import Encoder
from agent_core.search.query import Query
from agent_core.search.scope import Scope

HORIZON = 2000  # the newest messages: they set a term's rarity, and are all compared by meaning
_POSTINGS = 500  # for each term
_LEADS = 100  # by meaning, and twice as many by words
_SPOKEN = 10  # of a named speaker's newest messages
_SHORT_HISTORY = 300  # rarity is judged as if at least this much had been said
_NAME_SHARE = 0.3  # a speaker's name in a text mostly addresses them
_UNUSED = 3.0  # the rarity that is counted for a term that nobody has used
_SURE_RARITY, _SURE_SHARE, _SURE_MEANING = 4.0, 0.45, 3.5
_RELATED = 0.2  # the cosine below which meaning alone finds nothing


class Evidence:
    def __init__(
        self, tx: Tx, scope: Scope, query: Query, encoder: Encoder | None, suggested: Sequence[int]
    ) -> None:
        self.query, self._scope, self._encoder = query, scope, encoder
        self.suggested = {number: 1 / (1 + rank / 3) for rank, number in enumerate(suggested)}
        self.terms: dict[int, set[str]] = defaultdict(set)  # the query's, in each message
        self.rarity: dict[str, float] = {}  # of the terms that somebody has used
        self.speakers: list[str] = []  # the terms that name one
        self.spoken: list[int] = []
        self.cosine: dict[int, float] = {}
        self._usual, self._vector = 0.0, b""
        self.newest = scope.newest(tx, HORIZON)
        if self.newest and query.terms:
            self._match(tx)
            if encoder and (stored := search_vectors.load(tx, encoder.model, self.newest)):
                # A name says who spoke, which the vectors do not hold.
                self._vector = encoder.encode(query.without(self.speakers))
                self._measure(stored)
                # A few vectors say little about how alike unrelated messages are.
                self._usual = math.fsum(self.cosine.values()) / (len(stored) + 5)
        known = math.fsum(self.rarity.values())
        worth = self.rarity.__getitem__
        self._held = {number: math.fsum(map(worth, held)) for number, held in self.terms.items()}
        self._scale = math.sqrt(known) or 1
        self._asked = known + _UNUSED * len({*query.terms} - {*self.rarity, *self.speakers})

    def leads(self) -> set[int]:
        closest = sorted(self.cosine, key=self.cosine.__getitem__, reverse=True)[:_LEADS]
        related = (number for number in closest if self.cosine[number] >= _RELATED)
        worded = sorted(sorted(self._held), key=self._held.__getitem__)[-2 * _LEADS :]
        return {*worded, *self.spoken, *self.suggested, *related}

    def weight(self, terms: Collection[str]) -> float:
        """The terms' worth, on a scale that grows only slowly with the query's length."""
        return math.fsum(map(self.rarity.__getitem__, terms)) / self._scale

    def words(self, number: int) -> float:
        return self._held.get(number, 0) / self._scale

    def sure(self, number: int) -> bool:
        """Whether it has rare words that are much of the query, or is very close in meaning."""
        by_words = self._held.get(number, 0) >= max(_SURE_RARITY, _SURE_SHARE * self._asked)
        return by_words or self.meaning(number) >= _SURE_MEANING

    def meaning(self, number: int) -> float:
        """By how many tenths its cosine passes the usual one."""
        return 10 * (self.cosine.get(number, self._usual) - self._usual)

    def compare(self, tx: Tx, ids: Collection[int]) -> None:
        """Measure the meaning of these messages too, if they lie beyond the horizon."""
        if self._encoder and self._vector and (missing := set(ids) - self.cosine.keys()):
            self._measure(search_vectors.load(tx, self._encoder.model, missing))

    def _measure(self, stored: dict[int, bytes]) -> None:
        if self._encoder and self._vector:
            cosines = self._encoder.likeness(self._vector, list(stored.values()))
            self.cosine.update(zip(stored, cosines, strict=True))

    def _match(self, tx: Tx) -> None:
        extent = self._scope.extent(tx)

        def lookup(terms: Sequence[str], limit: int) -> list[int]:
            return search_index.lookup(tx, self._scope.audience, terms, limit, extent)

        total, recent, crowded = max(len(self.newest), _SHORT_HISTORY), set(self.newest), False
        for term in self.query.terms:
            if spoken := lookup([search_index.SPEAKER + term], _SPOKEN):
                self.speakers.append(term)
                self.spoken += spoken
            ids = lookup([term], _POSTINGS)
            crowded |= len(ids) == _POSTINGS
            uses = len(recent.intersection(ids))
            if uses or (ids and len(recent) == HORIZON):
                self.rarity[term] = math.log((total + 1) / (max(uses, 1) + 0.5))
                self.rarity[term] *= _NAME_SHARE if spoken else 1
                for number in ids:
                    self.terms[number].add(term)
        # Common words may be rare together, and further back than any one's list reaches.
        together = [term for term in self.rarity if term not in self.speakers]
        if crowded and len(together) > 1:
            for number in lookup(together, _POSTINGS):
                self.terms[number].update(together)
