"""Messages as personal data: what somebody wrote, and what the bot answered them."""

import time
from collections.abc import Iterator

from agent_core.archive import messages, tombstones, unscoped, withdrawals
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.removals import Removal
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Person, Place
from agent_core.deletion.stores.base import (
    ExportRequest,
    Footprint,
    Match,
    PersonalStore,
    Phrase,
    iso_time,
)
from agent_core.deletion.transaction import Deletion, unanswered_among
from agent_core.search.matching import matching
from agent_core.types import Json
from common.ids import AccountId


class MessageStore(PersonalStore):
    """A message always goes with the rest of its exchange, since an answer repeats its question."""

    tables = (
        "deliveries",
        "messages",
        "removals",
        "removed_messages",
        "search_index",
        "search_space_index",
        "search_vectors",
        "sources",
    )

    def find(self, tx: Tx, person: Person, phrase: Phrase) -> Iterator[Match]:
        for message in tx.paced(matching(tx, person.audience, phrase.words)):
            yield Match("message", message.text, _group_of(message), message)
        # The bot may have put it in other words than theirs.
        for answer in tx.paced(unscoped.answers_in_groups(tx, person)):
            if phrase.is_in(answer.text):
                yield Match("message", None, _group_of(answer), answer)

    def forget(self, deletion: Deletion, footprint: Footprint, phrase: Phrase) -> None:
        tx = deletion.tx
        since_search = [
            message
            for account in footprint.person.accounts
            for message in unscoped.messages_of_account_after(
                tx, account, footprint.searched_through
            )
            if message.turn in footprint.turns or phrase.is_in(message.text)
        ]
        late = unscoped.whole_exchanges(tx, since_search)
        withdrawals.add(tx, [*footprint.unanswered, *unanswered_among(late)])
        removal = Removal("words", words=phrase.words, places=tuple(footprint.places))
        deletion.begin(removal, footprint.message_ids | {message.id for message in late})

    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        deletion.begin(Removal("account", account=account))
        tombstones.add_account(deletion.tx, account, time.time())

    def erase_place(self, deletion: Deletion, place: Place) -> None:
        deletion.begin(Removal("place", place=place))

    def export(self, tx: Tx, request: ExportRequest) -> Json:
        exported = [
            {
                "place": message.place,
                "at": iso_time(message.at),
                "role": message.role,
                "text": message.text,
            }
            for message in tx.paced(messages.all_readable(tx, request.person.audience))
        ]
        return {"messages": exported}


def _group_of(message: ArchivedMessage) -> Audience | None:
    return None if message.place.is_direct else Audience(message.place, message.account)
