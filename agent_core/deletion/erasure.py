"""Erases a whole person, a whole group's memory, or a chat that has been deleted."""

import shutil
from collections.abc import Iterable

from agent_core.archive import choices, sessions, unscoped, withdrawals
from agent_core.archive.removals import Removal
from agent_core.audience import Person, Place
from agent_core.deletion.stores.registry import all_stores
from agent_core.deletion.transaction import Deletion
from agent_core.home import place_folder
from common.ids import ConversationId, MessageKey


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


def erase_chat(
    deletion: Deletion, conversation: ConversationId, own: Place, unanswered: Iterable[MessageKey]
) -> None:
    """Erase a deleted thread, or a channel with its threads.

    Args:
        own: The place that the chat has or would have by itself. It goes whole, with those within
            it. Any other, such as a pool, loses only the chat's messages.
        unanswered: Its messages that wait in an inbox.
    """
    tx = deletion.tx
    withdrawals.add(tx, unanswered)
    if former := choices.get(tx, own, choices.FORMER_PLACE):
        erase_place(deletion, Place(former))
    held = sessions.within(tx, conversation)
    for place in sorted({session.place for session in held if session.place.is_within(own)}):
        erase_place(deletion, place)
    elsewhere = [session.id for session in held if not session.place.is_within(own)]
    ids = [id for session in elsewhere for id in unscoped.ids_in_session(tx, session)]
    if ids:
        deletion.begin(Removal("chat"), ids)
