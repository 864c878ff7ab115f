"""Records what must be taken out of Honcho. `mirror.removal` then carries it out."""

import secrets
import time
from dataclasses import replace

from agent_core.archive import (
    honcho_erasures,
    honcho_people,
    honcho_places,
    honcho_retired,
    honcho_sessions,
    sessions,
)
from agent_core.archive.honcho_sessions import MirroredSession
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.honcho.api import mapping
from common.ids import AccountId

_EDITION_BYTES = 4


def is_pending(tx: Tx, place: Place) -> bool:
    """Say whether Honcho may still hold something that was taken out of a place."""
    if honcho_places.get(tx, place).removing_since is not None:
        return True
    return honcho_sessions.any_new_rewrite_in(tx, place)


def begin(tx: Tx, place: Place) -> None:
    """Start a removal in a place. Nothing is read from there until it is finished."""
    honcho_places.begin_removal(tx, place, time.time())


def erase_account(tx: Tx, account: AccountId) -> None:
    """Have all that Honcho concluded about an account removed, in every place."""
    peer = mapping.person_peer(account)
    places = {Place.direct(account), *honcho_people.places_of(tx, peer)}
    honcho_people.delete(tx, peer)
    for place in places:
        honcho_erasures.add(tx, place, peer)
        begin(tx, place)


def schedule_delete(tx: Tx, place: Place, session_name: str) -> None:
    """Have one of a place's sessions deleted from Honcho."""
    honcho_retired.add(tx, place, session_name)
    begin(tx, place)


def schedule_refill(tx: Tx, mirrored: MirroredSession) -> None:
    """Have a session deleted from Honcho, and then sent again as the archive has it."""
    schedule_delete(tx, mirrored.place, mapping.session_name(mirrored.session, mirrored.edition))
    honcho_sessions.save(tx, make_new_edition(mirrored))
    sessions.mark_changed(tx, mirrored.session)


def schedule_for_rewrites(tx: Tx, place: Place) -> None:
    """Start a removal for each of a place's sessions in which something was edited or deleted."""
    for rewrite in honcho_sessions.new_rewrites_in(tx, place):
        mirrored = honcho_sessions.get(tx, place, rewrite.session)
        mirrored = replace(mirrored, rewrites=rewrite.rewrites)
        if mirrored.exists_in_honcho:
            schedule_refill(tx, mirrored)
        else:
            honcho_sessions.save(tx, mirrored)
        begin(tx, place)


def make_new_edition(mirrored: MirroredSession) -> MirroredSession:
    """Return an empty record of the same session, with a new id in Honcho.

    The new id is out of reach of any request or derivation still on its way to the old one.
    """
    return MirroredSession(
        session=mirrored.session,
        place=mirrored.place,
        rewrites=mirrored.rewrites,
        edition=secrets.token_hex(_EDITION_BYTES),
    )
