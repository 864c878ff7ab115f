"""Keeps track of what a turn is given, and checks later that it may still be shown.

An epoch covers a session's own exchanges and its place's notes. All else is checked item by item,
so that an edit or a deletion disturbs only the windows that hold that item.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from agent_core.archive import (
    chats,
    community_representations,
    documents,
    epochs,
    messages,
    people,
    profiles,
    representations,
    sessions,
)
from agent_core.archive.documents import Document
from agent_core.archive.passages import document_of
from agent_core.archive.sources import Source, fingerprint
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from common.ids import AccountId, SessionId


class SourceLog:
    """All that a view of memory has handed out. Each of its reads adds to it."""

    def __init__(self) -> None:
        self._sources: list[Source] = []

    def add(self, sources: Iterable[Source]) -> None:
        self._sources += sources

    def take_back(self, sources: Iterable[Source]) -> None:
        """Undo one `add` of each source, for a read whose result was then not used."""
        self._sources = list((Counter(self._sources) - Counter(sources)).elements())

    def take(self) -> list[Source]:
        """Return what was handed out since the last call."""
        taken = list(dict.fromkeys(self._sources))
        self._sources = []
        return taken


def to_check(sources: Iterable[Source]) -> list[Source]:
    """Return those of the sources that no epoch covers."""
    return [source for source in dict.fromkeys(sources) if source.kind not in ("notes", "session")]


def all_hold(tx: Tx, audience: Audience, sources: Sequence[Source]) -> bool:
    """Say whether the audience may read each source, and each is still as it was when given."""
    message_ids = [int(source.item) for source in sources if source.kind == "message"]
    session_ids = [SessionId(source.item) for source in sources if source.kind == "summary"]
    version_ids = {int(source.item) for source in sources if source.kind == "representation"}
    if version_ids and representations.existing_among(tx, version_ids) != version_ids:
        return False
    current = set(map(Source.of_message, messages.by_ids(tx, audience, message_ids)))
    if session_ids:
        current.update(map(Source.of_summary, sessions.recallable_among(tx, audience, session_ids)))
    current.update(current_passages(tx, audience, sources))
    return all(source in current or _holds(tx, audience, source) for source in sources)


def current_passages(
    tx: Tx, audience: Audience, sources: Sequence[Source]
) -> dict[Source, Document]:
    """Return the passages among the sources that are readable and unchanged, with their pages."""
    ids = [int(source.item) for source in sources if source.kind == "passage"]
    if not ids:
        return {}
    found = documents.readable_among(tx, audience.knowledge_places, set(map(document_of, ids)))
    pages = {id: found[document_of(id)] for id in ids if document_of(id) in found}
    now = {Source.of_passage(page, id): page for id, page in pages.items()}
    return {source: now[source] for source in sources if source in now}


def none_removed(tx: Tx, place: Place, sources: Sequence[Source]) -> bool:
    """Say whether all that a place's window was given is still there, whoever may read it."""
    lenders = {Place(source.place) for source in sources}
    communities = tuple(lender for lender in lenders if lender.is_community)
    groups = [lender for lender in lenders if lender.is_group]
    for community in communities:
        groups += chats.open_places(tx, community)
    own = people.audience_of(tx, place, place.owner)
    widest = replace(own, shared=tuple(groups), communities=communities)
    return all_hold(tx, widest, to_check(sources))


def _holds(tx: Tx, audience: Audience, source: Source) -> bool:
    place = Place(source.place)
    account = AccountId(source.item)
    match source.kind:
        case "profile":
            return fingerprint(profiles.of_account(tx, account)) == source.version
        case "community_representation":
            found = community_representations.get(tx, audience, place, account)
            edition = source.version.partition(" ")[0]  # a plain revision takes nothing back
            return found is not None and found.edition == edition
        case "honcho" | "place":
            is_readable = place in audience.readable_places or place in audience.communities
            return is_readable and str(epochs.revision(tx, place)) == source.version
        case "message" | "summary" | "passage":
            return False  # `all_hold` has looked for these, all at once
        case _:
            return True  # `all_hold` has found each representation, and an epoch covers the rest
