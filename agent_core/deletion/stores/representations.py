"""Representations as personal data, with their earlier versions."""

from collections.abc import Iterator

from agent_core.archive import representations
from agent_core.archive.representations import Representation
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Person, Place
from agent_core.deletion.stores.base import (
    ExportRequest,
    Footprint,
    Match,
    PersonalStore,
    Phrase,
)
from agent_core.deletion.transaction import Deletion
from agent_core.types import Json
from common.ids import AccountId


class RepresentationStore(PersonalStore):
    """A group's picture of somebody is made from all that was said there, so it is the group's.

    It is removed with their words, but shown to them only in that group.
    """

    tables = ("representations",)

    def find(self, tx: Tx, person: Person, phrase: Phrase) -> Iterator[Match]:
        for text in dict.fromkeys(found.text for found in _versions(tx, person.audience)):
            if phrase.is_in(text):
                yield Match("summary", text)
        for group in representations.groups_knowing(tx, person):
            if any(phrase.is_in(found.text) for found in _versions(tx, group)):
                yield Match("summary", None, group)

    def forget(self, deletion: Deletion, footprint: Footprint, phrase: Phrase) -> None:
        for audience in map(Audience.of_place, footprint.places):
            for version in representations.all_versions(deletion.tx, audience):
                if phrase.is_in(version.representation.text):
                    representations.delete_version(deletion.tx, version)
                    deletion.redo_reflection(version.session)

    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        representations.erase_account(deletion.tx, account)

    def erase_place(self, deletion: Deletion, place: Place) -> None:
        representations.erase_place(deletion.tx, place)

    def export(self, tx: Tx, request: ExportRequest) -> Json:
        newest = representations.readable(tx, request.person.audience)
        every = _versions(tx, request.person.audience)
        for group in request.groups:
            newest += representations.newest_here(tx, group, [group.account])
            every += _versions(tx, group)
        earlier = [found for found in every if found not in newest]
        return {
            "representations": [_exported(found) for found in newest],
            "earlier_representations": [_exported(found) for found in earlier],
        }


def _versions(tx: Tx, audience: Audience) -> list[Representation]:
    """Return every version in a person's direct chats, or every one about them in a group."""
    every = [version.representation for version in representations.all_versions(tx, audience)]
    return [found for found in every if audience.is_direct or found.account == audience.account]


def _exported(found: Representation) -> Json:
    return {"place": found.place, "of": found.account or "assistant", "text": found.text}
