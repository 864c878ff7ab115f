"""Representations as personal data, with their earlier versions."""

from collections.abc import Iterable, Iterator
from functools import partial

from agent_core.archive import people, representations, sessions
from agent_core.archive.representations import Representation
from agent_core.archive.sessions import Session
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Person, Place
from agent_core.deletion.stores.base import (
    ExportRequest,
    Footprint,
    Match,
    PersonalStore,
    Phrase,
)
from agent_core.deletion.transaction import Deletion, Step
from agent_core.text import without_sentences
from agent_core.types import Json, TextMatcher
from common.ids import AccountId, SessionId

_REDONE_FOR_BLOCK = 10  # of each group's newest sessions, which bounds what a block costs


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
        """Leave it to `plan_striking`."""

    def plan_striking(
        self, tx: Tx, place: Place, matches: TextMatcher, since: float
    ) -> Iterable[Step]:
        audience = Audience.of_place(place)
        return [
            partial(_strike, audience, version.id, matches)
            for version in tx.paced(representations.all_versions(tx, audience))
            if version.representation.through >= since and matches(version.representation.text)
        ]

    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        """Leave empty rows, which tell the removal of their messages where they were known."""
        representations.blank_account(deletion.tx, account)

    def erase_place(self, deletion: Deletion, place: Place) -> None:
        representations.erase_place(deletion.tx, place)

    def plan_block(self, tx: Tx, account: AccountId) -> Iterator[Step]:
        """Drop what a group has made of a blocked person's words, and write some of it again.

        Each reflection builds on the one before, so later sessions may have them at second hand.
        """
        theirs = [one for one in sessions.with_account(tx, account) if not one.is_open]
        for place in {session.place for session in theirs if session.place.is_group}:
            if not people.is_hidden_in(tx, account, place):
                continue
            here = [session for session in theirs if session.place == place]
            yield from (partial(_drop_drawing_on, session) for session in here)
            since_then = sessions.closed_since(tx, place, here[0].closed_at or 0)
            yield from (partial(_redo, session) for session in since_then[-_REDONE_FOR_BLOCK:])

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


def _strike(audience: Audience, version_id: int, matches: TextMatcher, deletion: Deletion) -> None:
    """Delete a version. If it is the newest, keep the sentences that lack the words.

    It is not written again, since the same messages would lead the model to the same conclusion.
    """
    version = representations.version_with_id(deletion.tx, audience, version_id)
    if version is None:
        return
    old = version.representation
    is_newest = representations.newest_here(deletion.tx, audience, [old.account]) == [old]
    representations.delete_version(deletion.tx, version)
    if is_newest:
        rest = old._replace(text=without_sentences(old.text, matches))
        representations.add(deletion.tx, version.session, rest)
    deletion.mark_rewritten([version.session])


def _drop_drawing_on(session: Session, deletion: Deletion) -> None:
    representations.delete_drawing_on(deletion.tx, session)


def _redo(session_id: SessionId, deletion: Deletion) -> None:
    sessions.drop_running_summary(deletion.tx, session_id)
    deletion.redo_reflection(session_id)


def _versions(tx: Tx, audience: Audience) -> list[Representation]:
    """Return every version in a person's direct chats, or every one about them in a group."""
    if audience.is_direct:
        versions = representations.all_versions(tx, audience)
    else:
        versions = representations.versions_about(tx, audience, audience.account)
    return [version.representation for version in versions if version.representation.text]


def _exported(found: Representation) -> Json:
    return {"place": found.place, "of": found.account or "assistant", "text": found.text}
