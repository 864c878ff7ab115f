"""Replaces the peer ids in Honcho's text with the labels that the prompt gives people."""

from collections.abc import Sequence

from agent_core import tags
from agent_core.archive import honcho_people
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.honcho.api import mapping


class PeerNames:
    """Names those who have written in some places. The first place that knows a peer names it."""

    def __init__(self, tx: Tx, places: Sequence[Place]) -> None:
        self._tx = tx
        self._places = places
        self._labels: dict[str, str] = {}

    def replace_ids(self, text: str) -> str:
        """Return a text with a label in place of each peer id."""
        return mapping.PEER_ID.sub(lambda match: self._get_label(match[0].lower()), text)

    def _get_label(self, peer: str) -> str:
        if peer not in self._labels:
            self._labels[peer] = self._make_label(peer)
        return self._labels[peer]

    def _make_label(self, peer: str) -> str:
        if peer.startswith(mapping.ASSISTANT_PREFIX):
            return "the assistant"
        for place in self._places:
            if person := honcho_people.identify(self._tx, place, peer):
                return mapping.one_line(tags.speaker_label(person.name, person.account))
        return "somebody"
