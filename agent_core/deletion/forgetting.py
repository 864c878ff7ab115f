"""`/forget WORDS`: finds some words in all of a person's data, and removes what has them."""

from pathlib import Path

from agent_core.archive import unscoped
from agent_core.archive.transaction import Tx
from agent_core.audience import Person
from agent_core.deletion.stores.base import Footprint, Match, Phrase
from agent_core.deletion.stores.registry import all_stores
from agent_core.deletion.transaction import Deletion, unanswered_among


def find(tx: Tx, home: Path, person: Person, words: str) -> list[Match]:
    """Return everything of the person's that has all the words."""
    phrase = Phrase(words)
    return [match for store in all_stores(home) for match in store.find(tx, person, phrase)]


def plan(tx: Tx, home: Path, person: Person, words: str) -> Footprint:
    """Return where the words are. This may take a while, so it is done ahead of the write."""
    newest_id = unscoped.newest_id(tx)
    matches = find(tx, home, person, words)
    exchanges = unscoped.whole_exchanges(tx, [found.message for found in matches if found.message])
    return Footprint(
        person=person,
        # What others said in a group is theirs, so it is touched only if this person had a part.
        groups=frozenset(match.group for match in tx.paced(matches) if match.group),
        message_ids=frozenset(message.id for message in exchanges),
        turns=frozenset(message.turn for message in exchanges if message.turn),
        unanswered=tuple(unanswered_among(exchanges)),
        searched_through=newest_id,
    )


def forget(deletion: Deletion, footprint: Footprint, words: str) -> None:
    """Remove all that `find` finds, and have what was made from it written again."""
    deletion.invalidate(footprint.places)
    for store in all_stores(deletion.home):
        store.forget(deletion, footprint, Phrase(words))
