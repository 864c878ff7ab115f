"""Finds some words wherever the skills keep them, and removes them, for /forget.

Words can be in a skill itself, in its kept versions, in the name of a deleted one, or in a waiting
offer. In a direct chat all of these are its owner's. In a group, only one person's part is.

A stored copy that cannot be read cannot be searched. So it is never found, and it is removed along
with whatever is, since it may hold the words too.
"""

from collections.abc import Iterator

from agent_core.archive import skill_offers, skill_writes
from agent_core.archive.skill_offers import SkillOffer
from agent_core.archive.skill_writes import SkillWrite
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.skills import folders
from agent_core.skills.contents import added_lines, changed_files, has_match
from agent_core.skills.history import History
from agent_core.skills.library import LocalSkill, Skills
from agent_core.skills.offers import offered_files
from agent_core.skills.types import Files, Skill
from agent_core.types import TextMatcher
from common.ids import AccountId


class SkillSearch:
    """One search of the skills for some words.

    The methods that remove must run in a write transaction, which is the lock on the folders too.
    Each is safe to run again after a crash.
    """

    def __init__(self, skills: Skills, matches: TextMatcher) -> None:
        self._skills = skills
        self._matches = matches

    def find_current(self, audience: Audience) -> list[str]:
        """Return the names of the audience's own skills that have the words now."""
        names = []
        for place in audience.own_places:
            names += [skill.name for skill in self._matching_skills(place)]
        return names

    def find_in_history(self, tx: Tx, place: Place) -> list[str]:
        """Return the names of a direct chat's skills whose history has the words."""
        history = self._skills.history(tx, place)
        names = self._matching_deleted_names(history, history.writes())
        for write in history.writes():
            if self._is_in(history.version_before(write)):
                names.append(write.name)
        for write in skill_writes.pending_in(tx, place):
            if self._is_in(history.latest_version(write.name)):
                names.append(write.name)
        return list(dict.fromkeys(names))

    def find_in_offers(self, tx: Tx, place: Place) -> list[SkillOffer]:
        """Return the waiting offers of a place's skills that have the words."""
        offers = skill_offers.waiting_from(tx, place)
        return [offer for offer in offers if self._is_in_offer(offer, offered_files(tx, offer))]

    def speaker_contributed(self, tx: Tx, group: Audience) -> bool:
        """Say whether the speaker wrote the words into a group's skill, or offered them."""
        history = self._skills.history(tx, group.place)
        first_writes = list(history.first_writes_by(group.account).values())
        if self._matching_deleted_names(history, first_writes):
            return True
        for first_write in first_writes:
            if any(map(self._is_in, _additions_since(history, first_write))):
                return True
        offers = self.find_in_offers(tx, group.place)
        return any(offer.account == group.account for offer in offers)

    def remove_from_direct_chat(self, tx: Tx, place: Place) -> None:
        """Delete a direct chat's skills, kept versions and offers that have the words."""
        history = self._skills.history_for_update(tx, place)
        for skill in self._matching_skills(place):
            self._skills.erase(tx, LocalSkill(place, skill))
        self._clear_versions(history, history.writes())
        self._erase_deleted_names(history, history.writes())
        self._delete_offers(tx, skill_offers.waiting_from(tx, place))

    def remove_from_group(self, tx: Tx, group: Audience) -> None:
        """Remove the words from all that the speaker had a hand in, of a group's skills.

        A skill that still has them goes back to before the speaker first touched it.
        """
        history = self._skills.history_for_update(tx, group.place)
        touched = history.first_writes_by(group.account)
        for name, first_write in touched.items():
            original = history.version_before(first_write) or {}
            if self._is_in(changed_files(original, history.latest_version(name))):
                history.roll_back(first_write)

        self._clear_versions(history, _writes_after_first_by(history, group.account))
        self._erase_deleted_names(history, list(history.first_writes_by(group.account).values()))
        offers = [
            offer
            for offer in skill_offers.waiting_from(tx, group.place)
            if offer.account == group.account or offer.name in touched
        ]
        self._delete_offers(tx, offers)

    def _is_in(self, files: Files | None) -> bool:
        return files is not None and has_match(files, self._matches)

    def _is_in_offer(self, offer: SkillOffer, files: Files | None) -> bool:
        return self._matches(offer.name) or self._matches(offer.description) or self._is_in(files)

    def _matching_skills(self, place: Place) -> list[Skill]:
        skills = self._skills.in_place(place)
        return [skill for skill in skills if self._is_in(folders.snapshot(skill.folder))]

    def _matching_deleted_names(self, history: History, writes: list[SkillWrite]) -> list[str]:
        names = dict.fromkeys(write.name for write in writes)
        return [name for name in names if self._matches(name) and history.is_deleted(name)]

    def _erase_deleted_names(self, history: History, writes: list[SkillWrite]) -> None:
        for name in self._matching_deleted_names(history, writes):
            skill_writes.erase_skill(history.tx, history.place, name)

    def _clear_versions(self, history: History, writes: list[SkillWrite]) -> None:
        for write in writes:
            version = history.version_before(write)
            if version is None or self._is_in(version):
                skill_writes.clear_earlier(history.tx, write)

    def _delete_offers(self, tx: Tx, offers: list[SkillOffer]) -> None:
        for offer in offers:
            files = offered_files(tx, offer)
            if files is None or self._is_in_offer(offer, files):
                skill_offers.delete(tx, offer)


def _writes_after_first_by(history: History, account: AccountId) -> list[SkillWrite]:
    """Return anybody's changes to a skill that an account had changed before them."""
    first_writes = history.first_writes_by(account)
    return [
        write
        for write in history.writes()
        if write.name in first_writes and write.id > first_writes[write.name].id
    ]


def _additions_since(history: History, first_write: SkillWrite) -> Iterator[Files]:
    """Yield the lines that somebody may have added to a skill, from their first change on."""
    account = first_write.account
    original = history.version_before(first_write) or {}
    # A pruned change shows as part of the revision before it, which may be somebody else's.
    may_be_in_any = history.may_have_pruned(account)
    for revision in history.revisions(first_write.name):
        is_since = revision.writes[-1].id >= first_write.id
        if account in revision.authors or (may_be_in_any and is_since):
            added = added_lines(revision.before, revision.after)
            # What was there before they came is not theirs, even if they put it back.
            not_original = changed_files(original, revision.after)
            yield {path: lines for path, lines in added.items() if path in not_original}
