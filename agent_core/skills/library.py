"""Finds the skills that an audience has, says who owns one, and deletes one for its owner.

A method that takes a `Tx` and changes something must run in a write transaction, which is the lock
on the folders too. Each is safe to run again after a crash.
"""

from pathlib import Path
from typing import NamedTuple

from agent_core.archive import skill_offers, skill_writes
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.home import place_folder
from agent_core.skills import folders
from agent_core.skills.history import History
from agent_core.skills.types import Files, Skill, SkillError
from agent_core.text import strip_unstorable
from common.i18n import tr


class LocalSkill(NamedTuple):
    """A skill that was learned in a place, and that place."""

    place: Place
    skill: Skill


def find_by_name(skills: list[Skill], name: str) -> Skill | None:
    """Return the skill with this name or, failing that, with this folder, as in `category/name`."""
    wanted = name.strip().lower()
    for skill in skills:
        if skill.name.lower() == wanted:
            return skill
    wanted_folder = wanted.rpartition("/")[2]
    for skill in skills:
        if skill.folder.name.lower() == wanted_folder:
            return skill
    return None


class Skills:
    """All the skills in a home: the shared ones, which are everybody's, and each place's own."""

    def __init__(self, home: Path) -> None:
        self._home = home

    @property
    def shared_root(self) -> Path:
        """The folder that holds everybody's skills."""
        return self._home / "skills"

    def root_of(self, place: Place) -> Path:
        """Return the folder that holds a place's skills."""
        return place_folder(self._home, place) / "skills"

    def shared(self) -> list[Skill]:
        """Return everybody's skills, by name."""
        return folders.discover(self.shared_root)

    def in_place(self, place: Place) -> list[Skill]:
        """Return one place's skills, by name."""
        # Links are left out, since through one a chat could change a skill that is not its own.
        root = self.root_of(place)
        if root.is_symlink():
            return []
        return [skill for skill in folders.discover(root, depth=1) if not skill.folder.is_symlink()]

    def local(self, audience: Audience) -> list[Skill]:
        """Return the audience's own skills, by name. This place's win over a linked account's."""
        by_name: dict[str, Skill] = {}
        for place in audience.own_places:
            for skill in self.in_place(place):
                by_name.setdefault(skill.name, skill)
        return sorted(by_name.values())

    def usable(self, audience: Audience) -> list[Skill]:
        """Return everybody's skills and the audience's own, which win where a name is in both."""
        by_name = {skill.name: skill for skill in self.shared() + self.local(audience)}
        return list(by_name.values())

    def export(self, audience: Audience) -> Files:
        """Return every file of the audience's own skills, as `name/path`."""
        exported: Files = {}
        for place in audience.own_places:
            for skill in self.in_place(place):
                name = skill.folder.name
                if f"{name}/{folders.MAIN}" in exported:  # a linked account has one of that name
                    name = f"{name}.{place_folder(self._home, place).name}"
                for path, content in folders.snapshot(skill.folder).items():
                    exported[f"{name}/{path}"] = content
        return exported

    def history(self, tx: Tx, place: Place) -> History:
        """Return a place's history, for reading. Its folders may lag behind it after a crash."""
        return History(tx, place, self.root_of(place))

    def history_for_update(self, tx: Tx, place: Place) -> History:
        """Bring a place's folders up to date with its history, and return the history."""
        history = self.history(tx, place)
        history.save_pending()
        return history

    def find_local(self, audience: Audience, name: str) -> LocalSkill:
        """Return one of the audience's own skills.

        Raises:
            SkillError: It has none of that name.
        """
        for place in audience.own_places:
            skill = find_by_name(self.in_place(place), name)
            if skill:
                return LocalSkill(place, skill)
        if find_by_name(self.shared(), name):
            raise SkillError(tr("That skill is everybody's, so only the operator can change it."))
        raise SkillError(tr("This chat has no skill of that name."))

    def find_owned(self, tx: Tx, audience: Audience, name: str, *, admin: bool) -> LocalSkill:
        """Return one of the audience's own skills, in order to delete or offer it.

        Raises:
            SkillError: It has none of that name, or that is a group's and somebody else made it.
        """
        found = self.find_local(audience, name)
        history = self.history_for_update(tx, found.place)
        if admin or found.place.is_direct:
            return found
        if history.creator(found.skill.folder.name) != audience.account:
            raise SkillError(tr("Only the person who made that skill, or an admin, can do that."))
        return found

    def delete(self, tx: Tx, audience: Audience, name: str, *, admin: bool) -> None:
        """Delete one of the audience's skills. An admin may also delete one that was accepted.

        Raises:
            SkillError: There is no such skill, or the speaker may not delete it.
        """
        name = strip_unstorable(name).strip().lower()
        accepted = skill_offers.get_accepted(tx, name)
        if accepted and admin and not find_by_name(self.local(audience), name):
            folders.remove(self.shared_root / name)
            skill_offers.delete(tx, accepted)
        else:
            self.erase(tx, self.find_owned(tx, audience, name, admin=admin))

    def erase(self, tx: Tx, local: LocalSkill) -> None:
        """Delete a place's skill with its history and its waiting offer, whoever owns it."""
        folder = local.skill.folder
        folders.remove(folder)
        skill_writes.erase_skill(tx, local.place, folder.name)
        skill_offers.withdraw(tx, local.place, folder.name)
