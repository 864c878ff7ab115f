"""The newest representations, as the cards that a place's assistant keeps."""

import logging

from agent_core.archive import representations
from agent_core.archive.transaction import Tx
from agent_core.honcho import HonchoUnavailable, ledger, mapping
from agent_core.honcho.client import REFUSED
from agent_core.honcho.writing.visit import Visit

log = logging.getLogger(__name__)


async def send(visit: Visit) -> None:
    for peer, version, text in await visit.archive.read(_outdated, visit.place):
        lines = list(filter(None, map(mapping.line, text.splitlines())))
        await visit.write(_begin, visit.place, peer)
        try:
            with visit.client.calling():
                await visit.client.peer(visit.assistant).aio.set_card(lines, target=peer)
        except HonchoUnavailable as error:
            if error.status not in REFUSED:
                raise
            log.warning("Honcho refused representation %d, so its card is emptied", version)
            with visit.client.calling():
                await visit.client.peer(visit.assistant).aio.set_card([], target=peer)
        await visit.write(_set_version, visit.place, peer, version)


def review_doubts(tx: Tx, place: str) -> None:
    tx.run(
        "UPDATE honcho_cards SET version = ?, doubted = 0 WHERE place = ? AND doubted = 1",
        *(ledger.CARD_STALE, place),
    )


def _outdated(tx: Tx, place: str) -> list[tuple[str, int, str]]:
    held: dict[str, int] = dict(
        tx.all("SELECT peer, version FROM honcho_cards WHERE place = ?", place)
    )
    wanted = dict.fromkeys(held, 0)
    newest = "SELECT account, MAX(id) FROM representations WHERE place = ? GROUP BY account"
    for account, version in tx.all(newest, place):
        is_ai = account == representations.AI
        wanted[mapping.assistant(place) if is_ai else mapping.person(account)] = version
    return [
        (peer, version, tx.value("SELECT text FROM representations WHERE id = ?", version) or "")
        for peer, version in wanted.items()
        if held.get(peer) != version
    ]


def _begin(tx: Tx, place: str, peer: str) -> None:
    # An earlier write that got no answer may yet land on top of this one.
    if tx.run(
        "UPDATE honcho_cards SET doubted = 1 WHERE place = ? AND peer = ? AND version = ?",
        *(place, peer, ledger.CARD_UNANSWERED),
    ):
        ledger.recheck_later(tx, place)
    _set_version(tx, place, peer, ledger.CARD_UNANSWERED)


def _set_version(tx: Tx, place: str, peer: str, version: int) -> None:
    tx.run(
        "INSERT INTO honcho_cards (place, peer, version) VALUES (?, ?, ?)"
        " ON CONFLICT (place, peer) DO UPDATE SET version = excluded.version",
        *(place, peer, version),
    )
