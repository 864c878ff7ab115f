"""Community representations as personal data."""

from collections.abc import Iterator

from agent_core.archive import chats, community_representations
from agent_core.archive.transaction import Tx
from agent_core.audience import Person, Place
from agent_core.deletion.stores.base import ExportRequest, Footprint, Match, PersonalStore, Phrase
from agent_core.deletion.transaction import Deletion
from agent_core.text import without_sentences
from agent_core.types import Json
from common.ids import AccountId


class CommunityRepresentationStore(PersonalStore):
    """Each is made from its person's own messages, so it is theirs even after they have left."""

    tables = ("community_representations",)

    def find(self, tx: Tx, person: Person, phrase: Phrase) -> Iterator[Match]:
        for found in community_representations.of_person(tx, person):
            yield from (Match("summary", text) for text in found.texts if phrase.is_in(text))

    def forget(self, deletion: Deletion, footprint: Footprint, phrase: Phrase) -> None:
        for old in community_representations.of_person(deletion.tx, footprint.person):
            if any(map(phrase.is_in, old.texts)):
                rest = old._replace(
                    who=without_sentences(old.who, phrase.is_in),
                    behaviour=without_sentences(old.behaviour, phrase.is_in),
                )
                community_representations.save_as_new_edition(deletion.tx, rest)

    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        community_representations.erase_account(deletion.tx, account)

    def erase_place(self, deletion: Deletion, place: Place) -> None:
        if community := chats.community_reading(deletion.tx, place):
            self.stop_sharing(deletion, community, place)

    def stop_sharing(self, deletion: Deletion, community: Place, place: Place) -> None:
        community_representations.discard_drawing_on_place(deletion.tx, community, place)

    def export(self, tx: Tx, request: ExportRequest) -> Json:
        exported = [
            {
                "community": found.community.community_name,
                "account": found.account,
                "user": found.who,
                "assistant": found.behaviour,
            }
            for found in community_representations.of_person(tx, request.person)
            if found.texts
        ]
        return {"community_representations": exported}
