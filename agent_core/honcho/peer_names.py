"""Replaces the peer ids in Honcho's text with the labels that the prompt gives people."""

from agent_core import tags
from agent_core.archive import honcho_people
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.honcho.api import mapping


def replace_peer_ids(tx: Tx, audience: Audience, text: str) -> str:
    """Return a text with a label in place of each peer id.

    Only those who have written in one of the audience's own places are named.
    """
    peers = set(mapping.PEER_ID.findall(text))
    labels = {peer: _label_for(tx, audience, peer.lower()) for peer in peers}
    return mapping.PEER_ID.sub(lambda match: labels[match[0]], text)


def _label_for(tx: Tx, audience: Audience, peer: str) -> str:
    if peer.startswith(mapping.ASSISTANT_PREFIX):
        return "the assistant"
    person = honcho_people.identify(tx, audience, peer)
    if person is None:
        return "somebody"
    return mapping.one_line(tags.speaker_label(person.name, person.account))
