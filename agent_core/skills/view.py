"""The skills as one audience may read and change them.

A change is recorded in one transaction and written to the folder in the next. So a crash never
leaves words in a skill that the archive cannot trace to their author, and a call that resumes
finishes what it began.
"""

import logging
from pathlib import Path

from agent_core.archive import skill_writes
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.permit import WritePermit, WriteRefused
from agent_core.skills import changes, contents, document, folders
from agent_core.skills.changes import SkillChange
from agent_core.skills.library import Skills, find_by_name
from agent_core.skills.types import Files, Skill, SkillError
from agent_core.text import as_saved
from common.tasks import finish_if_cancelled

log = logging.getLogger(__name__)

MAX_SKILLS = 40  # for each place; every description is paid for in its prompts
MAX_PLACE_BYTES = 10 * 2**20
_MAX_SHOWN_CHARACTERS = 200_000
_MAX_LISTED_FILES = 100


class SkillsView:
    """Everybody's skills, to read, and those of an audience's own places, to read and change.

    The methods that are not coroutines block on the disk.
    """

    def __init__(self, archive: Database, skills: Skills, audience: Audience) -> None:
        self._archive = archive
        self._skills = skills
        self._audience = audience

    def shared(self) -> list[Skill]:
        """Return everybody's skills."""
        return self._skills.shared()

    def local(self) -> list[Skill]:
        """Return the skills that were learned in the audience's own places."""
        return self._skills.local(self._audience)

    def usable(self) -> list[Skill]:
        """Return everybody's skills and the audience's own, which win where a name is in both."""
        return self._skills.usable(self._audience)

    def read_instructions(self, name: str) -> str:
        """Return a skill's SKILL.md, followed by the paths of its support files.

        Raises:
            SkillError: There is no such skill, or it cannot be read.
        """
        folder = self._find(name).folder
        text = _shorten(folders.read(folder, folders.MAIN))
        support_files = [path for path in folders.list_files(folder) if path != folders.MAIN]
        if not support_files:
            return text
        return as_saved(f"{text}\n\nFiles: {', '.join(support_files[:_MAX_LISTED_FILES])}")

    def read_file(self, name: str, path: str) -> str:
        """Return the text of one of a skill's files.

        Raises:
            SkillError: There is no such skill or file, or it cannot be read.
        """
        return _shorten(folders.read(self._find(name).folder, path))

    async def change(self, change: SkillChange, permit: WritePermit, *, admin: bool) -> None:
        """Create, change or delete one of this place's skills.

        Args:
            admin: The speaker may delete a group's skill that somebody else made.

        Raises:
            WriteRefused: Nothing was changed, and the message says why.
        """
        # A /stop must not fall between the record and the files.
        await finish_if_cancelled(self._record_and_write(change, permit, admin=admin))

    def _find(self, name: str) -> Skill:
        skill = find_by_name(self.usable(), name)
        if skill is None:
            raise SkillError("There is no skill of that name. skills_list has the names.")
        return skill

    async def _record_and_write(
        self, change: SkillChange, permit: WritePermit, *, admin: bool
    ) -> None:
        try:
            await self._archive.write(self._record, change, permit, admin=admin)
        except SkillError as error:
            raise WriteRefused(as_saved(str(error))) from None
        except OSError as error:
            log.warning("A skill of %s could not be read: %s", self._audience.place, error.strerror)
        if not await self._archive.write(self._write_files, permit.call_id):
            raise WriteRefused("The skill could not be saved. The operator's log says why.")

    def _record(self, tx: Tx, change: SkillChange, permit: WritePermit, *, admin: bool) -> None:
        permit.check_place_edit(tx)
        history = self._skills.history_for_update(tx, self._audience.place)
        if skill_writes.has_call(tx, permit.call_id):
            return
        if change.action == "create":
            folder = self._new_folder(change.name)
        else:
            folder = self._existing_folder(tx, change, admin=admin)
        before = folders.snapshot(folder)
        after = changes.apply(change, folder.name, before)
        for path in contents.changed_files(before, after):
            folders.check_writable(folder, path)
        _check_room(history.root, before=before, after=after)
        history.record(permit, self._audience.account, folder.name, before=before, after=after)

    def _write_files(self, tx: Tx, call_id: str) -> bool:
        """Put a recorded change on the disk, and say whether it got there."""
        self._skills.history(tx, self._audience.place).save_pending()
        return skill_writes.has_call(tx, call_id)

    def _new_folder(self, name: str) -> Path:
        """Return the folder for a new skill, if this place may have one of that name."""
        document.check_name(name)
        root = self._skills.root_of(self._audience.place)
        if find_by_name(self.usable(), name) or (root / name).exists():
            raise SkillError("A skill has that name already. Mend it, or choose another name.")
        if root.is_symlink():
            raise SkillError("This chat's skills folder is a link, so it cannot be changed.")
        if len(folders.discover(root, depth=1)) >= MAX_SKILLS:
            raise SkillError(f"A chat may have {MAX_SKILLS} skills. Merge or delete some.")
        return root / name

    def _existing_folder(self, tx: Tx, change: SkillChange, *, admin: bool) -> Path:
        """Return the folder of the skill to change, if the speaker may change it so."""
        found = self._skills.find_local(self._audience, change.name)
        if found.place != self._audience.place:
            raise SkillError("That skill was learned in a linked account's chat. Change it there.")
        if change.action == "delete":
            found = self._skills.find_owned(tx, self._audience, change.name, admin=admin)
        return found.skill.folder


def _shorten(text: str) -> str:
    limit = _MAX_SHOWN_CHARACTERS
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n[Cut at {limit:,} of {len(text):,} characters.]"


def _check_room(root: Path, *, before: Files, after: Files) -> None:
    """Refuse a change that grows a skill or its place past a limit. One may always shrink."""
    growth = folders.total_size(after) - folders.total_size(before)
    if growth <= 0 and len(after) <= len(before):
        return
    folders.check_size(after)
    used = sum(file.stat().st_size for file in folders.list_files(root).values())
    if used + growth > MAX_PLACE_BYTES:
        raise SkillError("This chat's skills may take 10 MiB in all. Delete some first.")
