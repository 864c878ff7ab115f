"""Erases a whole person, or a whole group's memory."""

import shutil
from collections.abc import Iterable

from agent_core.archive import withdrawals
from agent_core.audience import Person, Place
from agent_core.deletion.stores.registry import all_stores
from agent_core.deletion.transaction import Deletion
from agent_core.home import place_folder
from common.ids import MessageKey


def erase_person(deletion: Deletion, person: Person, unanswered: Iterable[MessageKey]) -> None:
    """Erase a person's direct chats, and their part in every group.

    Only their standing with the bot, their opt-out and today's cost stay.

    Args:
        unanswered: Their messages that wait in an inbox, which a turn would go on to store.
    """
    withdrawals.add(deletion.tx, unanswered)
    for place in person.places:
        erase_place(deletion, place)
        for store in all_stores(deletion.home):
            store.erase_account(deletion, place.owner)
        folder = place_folder(deletion.home, place)
        if folder.exists():
            shutil.rmtree(folder)


def erase_place(deletion: Deletion, place: Place) -> None:
    """Erase all that is remembered of one place."""
    deletion.invalidate([place])
    for store in all_stores(deletion.home):
        store.erase_place(deletion, place)
