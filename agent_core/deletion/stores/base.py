"""What a store of personal data must be able to do."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Person, Place
from agent_core.deletion.transaction import Deletion, Step
from agent_core.search.matching import contains
from agent_core.types import Json, TextMatcher
from common.ids import AccountId, MessageKey, TurnId

MatchKind = Literal[
    "message",
    "note",
    "old_note",
    "skill",
    "reminder",
    "vetted_answer",
    "question",
    "summary",
    "profile",
    "conclusion",
    "setting",
]


@dataclass(frozen=True, slots=True)
class Phrase:
    """The words that somebody wants forgotten."""

    words: str

    def is_in(self, text: str | None) -> bool:
        """Say whether a text has all the words, in any order."""
        return text is not None and contains(text, self.words)


class Match(NamedTuple):
    """One item that has the words.

    Attributes:
        text: What to show the person. It is None for what the bot wrote in a group, since that
            draws on other people's words, and this person may have left.
        group: The person's audience in the group where the item is, if it is in one.
        message: The item, if it is a message.
    """

    kind: MatchKind
    text: str | None
    group: Audience | None = None
    message: ArchivedMessage | None = None


@dataclass(frozen=True, slots=True)
class Footprint:
    """Where a person's words are to be forgotten: their direct chats, and these groups.

    Attributes:
        message_ids: Of each exchange that has the words.
        turns: Of those exchanges.
        unanswered: The keys of those of the messages that still wait for their answer.
        searched_through: The id of the archive's newest message when the search began.
    """

    person: Person
    groups: frozenset[Audience]
    message_ids: frozenset[int]
    turns: frozenset[TurnId]
    unanswered: tuple[MessageKey, ...]
    searched_through: int

    @property
    def places(self) -> set[Place]:
        return {*self.person.places, *(group.place for group in self.groups)}


class ExportRequest(NamedTuple):
    """Whose data to export.

    Attributes:
        groups: The groups that may show the person what the bot wrote about them there.
        honcho_conclusions: Fetched beforehand, since a transaction must not wait for a server.
    """

    person: Person
    groups: Sequence[Audience]
    honcho_conclusions: list[str]


class PersonalStore(ABC):
    """One kind of personal data. A subclass must be listed in `registry`.

    The first five methods are abstract, so that a new store has to decide on each of them.

    Attributes:
        tables: The archive's tables that it answers for. A test fails if a table has no store.
    """

    tables: ClassVar[tuple[str, ...]]

    def __init__(self, home: Path) -> None:
        self.home = home

    @abstractmethod
    def find(self, tx: Tx, person: Person, phrase: Phrase) -> Iterable[Match]:
        """Return each of the person's items that has the words, earlier versions included."""

    @abstractmethod
    def forget(self, deletion: Deletion, footprint: Footprint, phrase: Phrase) -> None:
        """Remove the person's items that have the words."""

    @abstractmethod
    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        """Remove all that is an account's, in every place. Its direct chat is erased already."""

    @abstractmethod
    def erase_place(self, deletion: Deletion, place: Place) -> None:
        """Remove all that belongs to a place."""

    @abstractmethod
    def export(self, tx: Tx, request: ExportRequest) -> Json:
        """Return this store's keys of the export."""

    def revert_turn(self, deletion: Deletion, place: Place, turn: TurnId) -> None:  # noqa: B027
        """Undo what a turn's tools wrote here. Most stores have no tool that writes to them."""

    def stop_sharing(self, deletion: Deletion, community: Place, place: Place) -> None:  # noqa: B027
        """Drop what a community derived from a chat that has closed. Most stores hold none."""

    def plan_striking(
        self, tx: Tx, place: Place, matches: TextMatcher, since: float
    ) -> Iterable[Step]:
        """Return the steps that take matching sentences out of what the model wrote in a place.

        Only a store that has too much to go through in `forget` needs this.
        """
        return ()

    def plan_block(self, tx: Tx, account: AccountId) -> Iterable[Step]:
        """Return the steps that follow an account's being blocked or unblocked."""
        return ()


class WordlessStore(PersonalStore):
    """A store of numbers, times and ids, in which there are no words to find or forget."""

    def find(self, tx: Tx, person: Person, phrase: Phrase) -> Iterable[Match]:
        return []

    def forget(self, deletion: Deletion, footprint: Footprint, phrase: Phrase) -> None:
        """Do nothing."""


def iso_time(at: float) -> str:
    """Return a time as the export writes it."""
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")
