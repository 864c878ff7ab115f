"""Profiles as personal data, with any that the bot has offered."""

from collections.abc import Iterator

from agent_core.archive import profile_offers, profiles
from agent_core.archive.transaction import Tx
from agent_core.audience import Person, Place
from agent_core.deletion.stores.base import ExportRequest, Footprint, Match, PersonalStore, Phrase
from agent_core.deletion.transaction import Deletion
from agent_core.text import without_sentences
from agent_core.types import Json
from common.ids import AccountId, TurnId


class ProfileStore(PersonalStore):
    """A profile is its person's, and belongs to no place."""

    tables = ("profile_offers", "profiles")

    def find(self, tx: Tx, person: Person, phrase: Phrase) -> Iterator[Match]:
        for account in person.accounts:
            for text in (profiles.stored_for(tx, account), _offered_to(tx, account)):
                if phrase.is_in(text):
                    yield Match("profile", text)

    def forget(self, deletion: Deletion, footprint: Footprint, phrase: Phrase) -> None:
        tx = deletion.tx
        for account in footprint.person.accounts:
            text = profiles.stored_for(tx, account)
            if phrase.is_in(text):
                profiles.put(tx, Person(account), without_sentences(text, phrase.is_in))
            if phrase.is_in(_offered_to(tx, account)):
                profile_offers.delete(tx, account)

    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        profiles.delete(deletion.tx, account)
        profile_offers.delete(deletion.tx, account)

    def erase_place(self, deletion: Deletion, place: Place) -> None:
        """Do nothing, since a profile is not a place's."""

    def revert_turn(self, deletion: Deletion, place: Place, turn: TurnId) -> None:
        """Drop the turn's offer. A profile that was accepted stays, since that was a later act."""
        profile_offers.delete_made_in_turn(deletion.tx, turn)

    def export(self, tx: Tx, request: ExportRequest) -> Json:
        offers = [_offered_to(tx, account) for account in request.person.accounts]
        return {
            "profile": profiles.of_account(tx, request.person.account),
            "profile_offers": [offer for offer in offers if offer],
        }


def _offered_to(tx: Tx, account: AccountId) -> str:
    offer = profile_offers.get(tx, account)
    return offer.text if offer else ""
