"""Finds deleted words in the bot's other answers, which would otherwise bring them back.

The search only reads. In the place where the words were said, it asks the search index. From there
it follows the answers' sources, to each session that was given something with the words.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from agent_core.archive import chats, people, sessions, sources, term_uses, unscoped
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.term_uses import Among
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.deletion.transaction import Deletion, Step
from agent_core.text import SENTENCE
from agent_core.words import terms_in_order
from common.ids import SessionId

Terms = dict[str, int]  # each with the id of the first deleted message that has it


class _Holder(NamedTuple):
    """A message that has, or had, some of the words."""

    id: int
    session: SessionId


class EchoSearch:
    """One removal's search. Call the `follow` methods, then run `steps`, and then `catch_up`.

    Args:
        ignored: The ids of messages that are about to go, and so count as gone.

    Attributes:
        telltales: In each place, the terms that can only have come from what is removed.
    """

    def __init__(self, tx: Tx, ignored: Collection[int] = ()) -> None:
        self._tx = tx
        self._ignored = ignored
        self._newest_id = unscoped.newest_id(tx)
        self.telltales: dict[Place, Terms] = defaultdict(dict)
        self._found: list[Step] = []
        self._struck: dict[int, set[str]] = defaultdict(set)  # by the answer's id
        self._told: dict[Place, Terms] = defaultdict(dict)  # places that are yet to be cleared
        self._followed: Terms = {}
        self._exposed: set[tuple[str, str]] = set()  # what has the words, as `sources` names it

    @property
    def steps(self) -> list[Step]:
        """What strikes the echoes. The furthest go first, so that a crash breaks no trail."""
        return self._found[::-1]

    def follow_everywhere(self, gone: Iterable[ArchivedMessage]) -> None:
        """Look for deleted messages' words in their places, and wherever they have spread.

        Args:
            gone: In the order of their ids.
        """
        first_uses: dict[Place, Terms] = defaultdict(dict)
        holders: dict[Place, list[_Holder]] = defaultdict(list)
        answers: list[ArchivedMessage] = []
        authors: set[str] = set()
        said_at = float("inf")
        for message in self._tx.paced(gone):
            holders[message.place].append(_Holder(message.id, message.session))
            said_at = min(said_at, message.at)
            if message.author:
                authors.add(message.author)
                _note_first_uses(first_uses[message.place], message)
            else:
                answers.append(message)

        origins: dict[str, list[Place]] = defaultdict(list)
        for place, first_used in first_uses.items():
            self.telltales[place] = self._unused(first_used, place)
            for term in self.telltales[place]:
                origins[term].append(place)
        # An answer that is deleted with the words may have told another place of them.
        for answer in self._tx.paced(answers):
            for term in _terms(answer.text):
                for place in origins.get(term, ()):
                    if place != answer.place:
                        holders[place].append(_Holder(answer.id, answer.session))
                        self._told[answer.place][term] = self.telltales[place][term]

        shared: Terms = {}
        for place in first_uses:
            terms = self.telltales[place]
            if terms:
                struck = self._strike_in_place(place, terms)
                self._follow_sources(terms, self._given(holders[place] + struck), cleared=place)
            if chats.community_reading(self._tx, place):
                shared |= terms
        if shared:
            self._follow_sources(shared, self._given_picture_of(authors, min(shared.values())))
        self._follow_onwards(said_at)

    def follow_nearby(self, gone: Sequence[ArchivedMessage], kept: str = "") -> None:
        """Look for messages' words in their own sessions, and in those that were given them.

        Args:
            kept: What an edited message says now. Those words may stay.
        """
        for session, place in {(message.session, message.place) for message in gone}:
            gone_here = [message for message in sorted(gone) if message.session == session]
            first_used: Terms = {}
            for message in gone_here:
                if message.author:
                    _note_first_uses(first_used, message)
            terms = self._unused(_without(first_used, _terms(kept)), place, session)
            if terms:
                holders = [_Holder(message.id, session) for message in gone_here]
                self._follow_sources(terms, {session, *self._given(holders)})
        self._told.clear()

    def follow_retracted(self, answer: ArchivedMessage) -> None:
        """Look for the words that an answer brought into its place, wherever they have spread.

        Its own place's later summaries are checked too, since nobody can `/forget` the bot's words.
        """
        if answer.is_retracted:
            return
        terms = self._unused(dict.fromkeys(_terms(answer.text), answer.id), answer.place)
        if terms:
            self._told[answer.place] |= terms
            self._follow_sources(terms, self._given([_Holder(answer.id, answer.session)]))
            self._follow_onwards(answer.at)

    def follow_passages(
        self, items: Sequence[str], *, text: str, kept: str, onwards_from: float | None
    ) -> None:
        """Look for the words of some passages in the answers that were given them.

        Args:
            items: The passages, as `sources` has them.
            text: What they said.
            kept: What they say now. Those words may stay.
            onwards_from: When they were written, to follow their words at second hand too.
        """
        answer_ids = sources.answers_given(self._tx, "passage", items)
        if not answer_ids:
            return
        terms = dict.fromkeys(_terms(text) - _terms(kept), min(answer_ids))
        if onwards_from is None:
            for answer in unscoped.answers_among(self._tx, answer_ids):
                self._strike_in_session([answer], terms)
        elif terms:
            self._follow_sources(terms, sources.sessions_given(self._tx, "passage", items))
            self._follow_onwards(onwards_from)

    def catch_up(self, deletion: Deletion) -> None:
        """Strike the words from the answers that have been stored since the search began."""
        tx = deletion.tx
        for answer in unscoped.answers_after(tx, self._newest_id) if self._followed else ():
            given = {(source.kind, source.item) for source in sources.of_answer(tx, answer)}
            given |= {("place", answer.place), ("session", answer.session)}
            if not given.isdisjoint(self._exposed):
                repeated = _only(self._followed, _terms(answer.text))
                terms = term_uses.unused(tx, repeated, Among(answer.place, ignored=self._ignored))
                _strike(answer.id, terms, deletion)
                if terms:
                    self._exposed |= {("message", str(answer.id)), ("session", answer.session)}

    def strike_now(self, deletion: Deletion) -> None:
        """Run the steps and catch up, in one write. This is for a removal of a few items."""
        for step in self.steps:
            step(deletion)
        self.catch_up(deletion)

    # Following the words

    def _given(self, holders: Sequence[_Holder]) -> set[SessionId]:
        """Return the sessions that were given one of these messages, or its session's summary."""
        ids = [str(holder.id) for holder in holders]
        summaries = list({holder.session for holder in holders})
        return self._given_any("message", ids) | self._given_any("summary", summaries)

    def _given_picture_of(self, authors: Collection[str], after: int) -> set[SessionId]:
        """What is known of a person is in the window of all who talk to the bot beside them."""
        given = self._given_any("community_representation", list(authors), after)
        return given | self._given_any("honcho", list(authors), after)

    def _given_any(
        self, kind: sources.SourceKind, items: Sequence[str], after: int = 0
    ) -> set[SessionId]:
        self._exposed.update((kind, item) for item in items)
        return sources.sessions_given(self._tx, kind, items, after=after)

    def _follow_sources(
        self, terms: Terms, given: set[SessionId], cleared: Place | None = None
    ) -> None:
        """Strike the terms in these sessions, but for those of a place that is cleared of them."""
        self._followed |= terms
        first_id = min(terms.values())
        visited = set(sessions.all_in(self._tx, cleared)) if cleared and given else set()
        while given := given - visited:
            visited |= given
            struck = []
            for session in given:
                self._exposed.add(("session", session))
                answers = unscoped.answers_in_session(self._tx, session, from_id=first_id)
                struck += self._strike_in_session(answers, terms)
            # An answer that repeated the words may itself have been recalled, in yet another chat.
            given = self._given(struck)

    def _follow_onwards(self, said_at: float) -> None:
        """Clear each place where an answer has repeated some terms, and so on from there.

        Its later answers may have them at second hand, from its summaries and representations.
        """
        cleared: dict[Place, set[str]] = defaultdict(set)
        while self._told:
            place, told = self._told.popitem()
            # Linked accounts read each other's representations.
            readers = people.person_of(self._tx, place.owner).places if place.is_direct else [place]
            for reader in readers:
                new = _without(told, cleared[reader])
                cleared[reader].update(new)
                if terms := self._unused(new, reader):
                    given = self._given(self._strike_in_place(reader, terms))
                    given |= self._given_any(
                        "summary", self._redo_summaries(reader, terms, said_at)
                    )
                    self._follow_sources(new, given, cleared=reader)

    def _redo_summaries(self, place: Place, terms: Terms, said_at: float) -> list[SessionId]:
        later = sessions.summarised(self._tx, Audience.of_place(place), since=said_at)
        holding = [one.id for one in self._tx.paced(later) if has_any(terms, one.summary or "")]
        for session in reversed(holding):
            self._found.append(partial(Deletion.redo_reflection, session_id=session))
        return holding

    # Noting what to strike

    def _unused(self, terms: Terms, place: Place, session: SessionId | None = None) -> Terms:
        return term_uses.unused(self._tx, terms, Among(place, session, self._ignored))

    def _strike_in_place(self, place: Place, terms: Terms) -> list[_Holder]:
        self._exposed.add(("place", place))
        ids = term_uses.messages_with_any(self._tx, place, terms)
        struck = []
        for answer in self._tx.paced(unscoped.answers_among(self._tx, ids)):
            if self._note(answer, _only(terms, _terms(answer.text))):
                struck.append(_Holder(answer.id, answer.session))
        return struck

    def _strike_in_session(self, answers: Sequence[ArchivedMessage], terms: Terms) -> list[_Holder]:
        """Strike those of the terms that nobody else has used in the answers' session."""
        repeated = {answer: _only(terms, _terms(answer.text)) for answer in self._tx.paced(answers)}
        suspects = {term: id for found in repeated.values() for term, id in found.items()}
        if not suspects:
            return []
        telltales = self._unused(suspects, answers[0].place, answers[0].session)
        struck = []
        for answer, found in repeated.items():
            if new := self._note(answer, _only(telltales, found)):
                struck.append(_Holder(answer.id, answer.session))
                self._told[answer.place] |= new
        return struck

    def _note(self, answer: ArchivedMessage, terms: Terms) -> Terms:
        """Have some terms struck from an answer, and return those that were not already."""
        if not terms or answer.is_retracted or answer.id in self._ignored:
            return {}
        new = _without(terms, self._struck[answer.id])
        if new:
            self._struck[answer.id].update(new)
            self._found.append(partial(_strike, answer.id, new))
        return new


def has_any(terms: Collection[str], text: str) -> bool:
    """Say whether a text has any of the terms."""
    return any(term in terms for term in terms_in_order(text))


def saying_the_same(
    answer: ArchivedMessage, asked: Sequence[ArchivedMessage], earlier: Sequence[ArchivedMessage]
) -> list[ArchivedMessage]:
    """Return the earlier answers that have at least half of what an answer adds to its question."""
    added = _terms(answer.text).difference(*map(_terms_of, asked))
    return [one for one in earlier if added and 2 * len(added & _terms(one.text)) >= len(added)]


def _strike(answer_id: int, terms: Collection[str], deletion: Deletion) -> None:
    """Replace by "…" each sentence of an answer that has any of the terms."""

    def keep_or_strike(sentence: re.Match[str]) -> str:
        return "…" if has_any(terms, sentence[0]) else sentence[0]

    answer = unscoped.message_with_id(deletion.tx, answer_id)
    if answer and not answer.is_retracted:
        text = SENTENCE.sub(keep_or_strike, answer.text)
        if text != answer.text:
            deletion.reword(answer, text)


def _note_first_uses(first_used: Terms, message: ArchivedMessage) -> None:
    for term in _terms_of(message):
        first_used.setdefault(term, message.id)


def _only(terms: Mapping[str, int], wanted: Iterable[str]) -> Terms:
    return {term: terms[term] for term in wanted if term in terms}


def _without(terms: Mapping[str, int], unwanted: Collection[str]) -> Terms:
    return {term: id for term, id in terms.items() if term not in unwanted}


def _terms_of(message: ArchivedMessage) -> set[str]:
    return _terms(f"{message.name} {message.text}")


def _terms(text: str) -> set[str]:
    return set(terms_in_order(text))
