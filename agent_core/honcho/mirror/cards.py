"""Sends a place's newest representations to Honcho, as the cards that its assistant keeps."""

import logging
from typing import NamedTuple

from agent_core.archive import honcho_cards, representations
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.honcho.api import mapping
from agent_core.honcho.api.errors import HonchoUnavailable
from agent_core.honcho.ledger import places
from agent_core.honcho.mirror.context import MirrorContext

log = logging.getLogger(__name__)


class Card(NamedTuple):
    """What a place's assistant should have on record about one peer."""

    peer: str
    version: int
    lines: list[str]


async def send_cards(context: MirrorContext) -> None:
    """Send each card that is out of date. One that Honcho refuses is emptied instead."""
    if context.place.is_community:  # its assistant keeps none
        return
    for card in await context.archive.read(_find_outdated, context.audience):
        await context.write(_mark_sending, context.place, card.peer)
        try:
            await _set_card(context, card.peer, card.lines)
        except HonchoUnavailable as error:
            if not error.is_content_refused:
                raise
            log.warning("Honcho refused representation %d, so its card is emptied", card.version)
            await _set_card(context, card.peer, [])
        await context.write(honcho_cards.set_version, context.place, card.peer, card.version)


async def _set_card(context: MirrorContext, peer: str, lines: list[str]) -> None:
    with context.client.translate_errors():
        await context.client.peer(context.assistant).aio.set_card(lines, target=peer)


def _find_outdated(tx: Tx, audience: Audience) -> list[Card]:
    place = audience.place
    sent = honcho_cards.sent_versions(tx, place)
    # A card whose representation has been deleted is emptied.
    wanted = dict.fromkeys(sent, honcho_cards.EMPTY)
    for subject, version in honcho_cards.newest_versions(tx, place).items():
        if subject == representations.AI:
            wanted[mapping.assistant_peer(place)] = version
        else:
            wanted[mapping.person_peer(subject)] = version

    outdated = []
    for peer, version in wanted.items():
        if sent.get(peer) != version:
            text = honcho_cards.text_of_version(tx, audience, version)
            outdated.append(Card(peer, version, _split_lines(text)))
    return outdated


def _split_lines(text: str) -> list[str]:
    lines = [mapping.one_line(line) for line in text.splitlines()]
    return [line for line in lines if line]


def _mark_sending(tx: Tx, place: Place, peer: str) -> None:
    # An earlier write that got no answer may yet arrive on top of this one.
    if honcho_cards.is_unanswered(tx, place, peer):
        honcho_cards.mark_unconfirmed(tx, place, peer)
        places.schedule_recheck(tx, place)
    honcho_cards.set_version(tx, place, peer, honcho_cards.UNANSWERED)
