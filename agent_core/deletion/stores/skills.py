"""Skills as personal data, with their earlier versions and their offers."""

import base64
from collections.abc import Iterator
from pathlib import Path

from agent_core.archive import skill_offers, skill_writes
from agent_core.archive.skill_offers import SkillOffer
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
from agent_core.deletion.transaction import Deletion
from agent_core.skills import removal
from agent_core.skills.contents import added_lines
from agent_core.skills.forgetting import SkillSearch
from agent_core.skills.history import History
from agent_core.skills.library import Skills
from agent_core.skills.offers import offered_files
from agent_core.skills.types import Files
from agent_core.types import Json
from common.i18n import tr
from common.ids import AccountId, TurnId


class SkillStore(PersonalStore):
    """A skill that an admin accepted for everybody stays, without its giver's name."""

    tables = ("skill_writes", "skill_offers")

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self._skills = Skills(home)

    def find(self, tx: Tx, person: Person, phrase: Phrase) -> Iterator[Match]:
        search = SkillSearch(self._skills, phrase.is_in)
        yield from (Match("skill", name) for name in search.find_current(person.audience))

        for place in person.places:
            current = search.find_current(Audience.of_place(place))
            for name in search.find_in_history(tx, place):
                if name not in current:
                    yield Match("skill", tr("{name} (an earlier version)", name=name))
            for offer in search.find_in_offers(tx, place):
                if offer.name not in current:
                    yield Match("skill", tr("{name} (offered to everybody)", name=offer.name))

        for group in _groups_with_a_part(tx, person):
            if search.speaker_contributed(tx, group):
                yield Match("skill", None, group)

    def forget(self, deletion: Deletion, footprint: Footprint, phrase: Phrase) -> None:
        search = SkillSearch(self._skills, phrase.is_in)
        for place in footprint.person.places:
            search.remove_from_direct_chat(deletion.tx, place)
        for group in footprint.groups:
            search.remove_from_group(deletion.tx, group)

    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        deletion.invalidate(removal.erase_author(deletion.tx, self._skills, account))

    def erase_place(self, deletion: Deletion, place: Place) -> None:
        removal.erase_place(deletion.tx, self._skills, place)

    def revert_turn(self, deletion: Deletion, place: Place, turn: TurnId) -> None:
        removal.revert_turn(deletion.tx, self._skills, place, turn)

    def export(self, tx: Tx, request: ExportRequest) -> Json:
        history: list[Json] = []
        offers: list[SkillOffer] = []
        for place in request.person.places:
            history += _export_earlier_versions(self._skills.history(tx, place))
            offers += skill_offers.all_from(tx, place)
        for group in request.groups:
            history += _export_additions(self._skills.history(tx, group.place), group.account)
            from_group = skill_offers.all_from(tx, group.place)
            offers += [offer for offer in from_group if offer.account == group.account]
        return {
            "skills": _export_files(self._skills.export(request.person.audience)),
            "skill_history": history,
            "skill_offers": [_export_offer(tx, offer) for offer in offers],
        }


def _groups_with_a_part(tx: Tx, person: Person) -> Iterator[Audience]:
    """Yield the person's audience in each group where they changed or offered a skill."""
    for account in person.accounts:
        places = skill_writes.places_written_by(tx, [account])
        places |= {offer.place for offer in skill_offers.waiting_by(tx, [account])}
        yield from (Audience(place, account) for place in sorted(places) if not place.is_direct)


def _export_earlier_versions(history: History) -> Iterator[Json]:
    """Yield the kept versions of each skill that a direct chat has or had, oldest first."""
    for name in dict.fromkeys(write.name for write in history.writes()):
        versions = [revision.before for revision in history.revisions(name) if revision.before]
        yield {
            "place": history.place,
            "name": name,
            "earlier_versions": [_export_files(version) for version in versions],
        }


def _export_additions(history: History, account: AccountId) -> Iterator[Json]:
    """Yield the lines that an account added to each of a group's skills, oldest first.

    Whole versions are left out, since they hold other people's words.
    """
    for name in history.first_writes_by(account):
        additions = [
            added_lines(revision.before, revision.after)
            for revision in history.revisions(name)
            if revision.authors == {account}
        ]
        yield {
            "place": history.place,
            "name": name,
            "added": [_export_files(added) for added in additions if added],
        }


def _export_offer(tx: Tx, offer: SkillOffer) -> Json:
    return {
        "place": offer.place,
        "at": iso_time(offer.at),
        "name": offer.name,
        "description": offer.description,
        "waiting": skill_offers.get_waiting(tx, offer.id) is not None,
        "files": _export_files(offered_files(tx, offer) or {}),
    }


def _export_files(files: Files) -> Json:
    return {path: _export_content(content) for path, content in files.items()}


def _export_content(content: bytes) -> str | Json:
    try:
        return content.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(content).decode()}
