"""`/forget WORDS`: finds some words in all of a person's data, and removes what has them."""

from pathlib import Path

from agent_core.archive.transaction import Tx
from agent_core.audience import Person
from agent_core.deletion.stores.base import Footprint, Match, Phrase
from agent_core.deletion.stores.registry import all_stores
from agent_core.deletion.transaction import Deletion


def find(tx: Tx, home: Path, person: Person, words: str) -> list[Match]:
    """Return everything of the person's that has all the words."""
    phrase = Phrase(words)
    return [match for store in all_stores(home) for match in store.find(tx, person, phrase)]


def forget(deletion: Deletion, person: Person, words: str) -> None:
    """Remove all that `find` finds, and have what was made from it written again."""
    matches = find(deletion.tx, deletion.home, person, words)
    # What others said in a group is theirs, so a group is touched only if this person had a part.
    groups = {match.group for match in matches if match.group}
    footprint = Footprint(person, frozenset(groups))
    deletion.invalidate(footprint.places)
    for store in all_stores(deletion.home):
        store.forget(deletion, footprint, Phrase(words))
