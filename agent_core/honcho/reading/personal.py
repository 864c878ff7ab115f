"""Lists and deletes what Honcho has concluded about one person, in every place."""

from dataclasses import dataclass

import honcho

from agent_core.archive import honcho_places
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.audience import Person, Place
from agent_core.honcho.api import mapping
from agent_core.honcho.api.client import Filters, HonchoClient
from agent_core.honcho.ledger import viewpoints
from agent_core.honcho.ledger.viewpoints import Viewpoint
from agent_core.honcho.peer_names import PeerNames
from agent_core.honcho.recollection import HeldConclusion
from agent_core.types import TextMatcher


@dataclass(frozen=True, slots=True)
class PersonalConclusions:
    """Honcho's own conclusions about a person. Either method may raise `HonchoUnavailable`."""

    archive: Database
    client: HonchoClient
    person: Person

    async def list_all(self) -> list[HeldConclusion]:
        """Return what each place's assistant holds, but for places with a removal under way."""
        before = await self.archive.read(self._find_readable)
        if not before:
            return []
        observers = sorted({viewpoint.observer for viewpoint in before})
        listed = await self.client.list_conclusions(
            {"observer_id": {"in": observers}, "observed_id": {"in": self._peers}}
        )
        return await self.archive.read(self._describe, listed, before)

    async def remove(self, matches: TextMatcher) -> list[Place]:
        """Delete the conclusions that match, and return the places whose assistants held one."""
        known = await self.archive.read(viewpoints.all_on, self.person)
        places = {viewpoint.observer: viewpoint.place for viewpoint in known}

        async def find() -> list[honcho.Conclusion]:
            listed = await self.client.list_conclusions(self._make_filters(known))
            theirs = [found for found in listed if self._is_about_person(found, known)]
            return await self.archive.read(self._select, theirs, matches, places)

        try:
            deleted = await self.client.delete_until_none(find)
        finally:  # some may be gone even though it failed
            await self.archive.write(honcho_places.count_retraction, places.values())
        holders = {conclusion.observer_id for conclusion in deleted}
        return sorted({place for observer, place in places.items() if observer in holders})

    @property
    def _peers(self) -> list[str]:
        return [mapping.person_peer(account) for account in self.person.accounts]

    def _find_readable(self, tx: Tx) -> viewpoints.Revisions:
        known = viewpoints.all_on(tx, self.person)
        return viewpoints.readable_among(tx, known, self.client.target)

    def _describe(
        self, tx: Tx, listed: list[honcho.Conclusion], before: viewpoints.Revisions
    ) -> list[HeldConclusion]:
        # Honcho's filters fail open, so each conclusion's pair is looked up again.
        places = {
            (viewpoint.observer, viewpoint.observed): viewpoint.place
            for viewpoint, revision in self._find_readable(tx).items()
            if before.get(viewpoint) == revision
        }
        names = {place: PeerNames(tx, [place]) for place in places.values()}
        held = []
        for conclusion in listed:
            place = places.get((conclusion.observer_id, conclusion.observed_id))
            if place and not mapping.is_own_conclusion(conclusion.content):
                held.append(HeldConclusion(place, _as_shown(conclusion, names[place])))
        return list(dict.fromkeys(held))

    def _make_filters(self, known: list[Viewpoint]) -> Filters:
        return {
            "OR": [
                {"observed_id": {"in": self._peers}},
                {"observer_id": {"in": self._private_observers(known)}},
                *({"content": {"contains": peer}} for peer in self._peers),
            ]
        }

    def _private_observers(self, known: list[Viewpoint]) -> list[str]:
        assistants = [viewpoint.observer for viewpoint in known if viewpoint.place.is_direct]
        return self._peers + assistants

    def _is_about_person(self, conclusion: honcho.Conclusion, known: list[Viewpoint]) -> bool:
        """Say whether it is about them, or about what an assistant has said to or of them."""
        if mapping.is_own_conclusion(conclusion.content):
            return False  # it mirrors a note or a summary, and goes when that does
        if conclusion.observed_id in self._peers:
            return True
        if not conclusion.observed_id.startswith(mapping.ASSISTANT_PREFIX):
            return False
        names_them = any(peer in conclusion.content for peer in self._peers)
        return names_them or conclusion.observer_id in self._private_observers(known)

    def _select(
        self,
        tx: Tx,
        conclusions: list[honcho.Conclusion],
        matches: TextMatcher,
        places: dict[str, Place],
    ) -> list[honcho.Conclusion]:
        """Return those that match as they are shown, with every copy of them."""
        names = {observer: PeerNames(tx, [place]) for observer, place in places.items()}
        own_names = PeerNames(tx, self.person.places)
        matching = {
            _text_of(conclusion)
            for conclusion in conclusions
            if matches(_as_shown(conclusion, names.get(conclusion.observer_id, own_names)))
        }
        return [conclusion for conclusion in conclusions if _text_of(conclusion) in matching]


def _as_shown(conclusion: honcho.Conclusion, names: PeerNames) -> str:
    return names.replace_ids(_text_of(conclusion))


def _text_of(conclusion: honcho.Conclusion) -> str:
    return mapping.strip_date(mapping.one_line(conclusion.content))
