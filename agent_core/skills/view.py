"""The skills as one audience may read and change them."""

import asyncio
import logging
from typing import Literal

from pydantic import BaseModel

from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.permit import WritePermit, WriteRefused
from agent_core.skills import document, folders
from agent_core.skills.folders import MAIN, Files, Skill
from agent_core.skills.history import History
from agent_core.skills.library import SkillError, Skills, named
from agent_core.text import as_saved

log = logging.getLogger(__name__)

MAX_SKILLS = 40  # for each place; every description is paid for in its prompts
MAX_PLACE_BYTES = 10 * 2**20
_MAX_LISTED_FILES = 100


class ManageArguments(BaseModel):
    action: Literal["create", "edit", "patch", "delete", "write_file", "remove_file"]
    name: str
    content: str = ""
    old_string: str = ""
    new_string: str = ""
    replace_all: bool = False
    file_path: str = ""
    file_content: str = ""


class SkillsView:
    def __init__(self, archive: Database, skills: Skills, audience: Audience) -> None:
        self._archive = archive
        self._skills = skills
        self._audience = audience

    def shared(self) -> list[Skill]:
        return self._skills.shared()

    def local(self) -> list[Skill]:
        return self._skills.local(self._audience)

    def usable(self) -> list[Skill]:
        return self._skills.usable(self._audience)

    def read(self, name: str, file_path: str) -> str:
        skill = named(self._skills.usable(self._audience), name)
        if skill is None:
            raise SkillError("There is no skill of that name. skills_list has the names.")
        text = folders.read(skill.folder, file_path or MAIN)
        if len(text) > (limit := document.MAX_CHARACTERS * 2):
            text = f"{text[:limit]}\n[Cut at {limit:,} of {len(text):,} characters.]"
        if file_path:
            return text or "The file is empty."
        others = [path for path in folders.listing(skill.folder) if path != MAIN]
        return (
            as_saved(f"{text}\n\nFiles: {', '.join(others[:_MAX_LISTED_FILES])}")
            if others
            else text
        )

    async def change(self, arguments: ManageArguments, permit: WritePermit, admin: bool) -> str:
        # Shielded, so that /stop cannot fall between the record and the files.
        return await asyncio.shield(self._write(arguments, permit, admin))

    async def _write(self, arguments: ManageArguments, permit: WritePermit, admin: bool) -> str:
        try:
            await self._archive.write(self._record, arguments, permit, admin)
        except SkillError as error:
            raise WriteRefused(as_saved(str(error))) from None
        except OSError as error:
            log.warning("A skill of %s could not be read: %s", self._audience.place, error.strerror)
        place = self._audience.place
        if not await self._archive.write(lambda tx: self._skills.history(tx, place).has(permit)):
            raise WriteRefused("The skill could not be saved. The operator's log says why.")
        return "Removed." if arguments.action in ("delete", "remove_file") else "Saved."

    def _record(self, tx: Tx, arguments: ManageArguments, permit: WritePermit, admin: bool) -> None:
        permit.check_place_edit(tx)
        history = self._skills.history(tx, self._audience.place)
        if history.has(permit):
            return
        folder = history.root / self._folder_name(history, arguments, permit, admin)
        before = folders.snapshot(folder)
        after = {} if arguments.action == "delete" else _changed(folder.name, before, arguments)
        for path, _ in after.items() - before.items():
            folders.check_writable(folder, path)
        growth = sum(map(len, after.values())) - sum(map(len, before.values()))
        if growth > 0 or len(after) > len(before):
            folders.check_size([len(raw) for raw in after.values()])
            used = sum(file.stat().st_size for file in folders.listing(history.root).values())
            if used + growth > MAX_PLACE_BYTES:
                raise SkillError("This chat's skills may take 10 MiB in all. Delete some first.")
        history.record(permit, self._audience.account, folder.name, before, after)

    def _folder_name(
        self, history: History, arguments: ManageArguments, permit: WritePermit, admin: bool
    ) -> str:
        """The folder to change, if this speaker may."""
        name, audience = arguments.name, self._audience
        if arguments.action == "create":
            document.check_name(name)
            if named(self._skills.usable(audience), name) or (history.root / name).exists():
                raise SkillError("A skill has that name already. Mend it, or choose another name.")
            if history.root.is_symlink():
                raise SkillError("This chat's skills folder is a link, so it cannot be changed.")
            if len(folders.discover(history.root, depth=1)) >= MAX_SKILLS:
                raise SkillError(f"A chat may have {MAX_SKILLS} skills. Merge or delete some.")
            return name
        place, skill = self._skills.locate(audience, name)
        if place != audience.place:
            raise SkillError("That skill was learned in a linked account's chat. Change it there.")
        if arguments.action == "delete":
            self._skills.owned(history.tx, audience, name, admin=admin)
        return skill.folder.name


def _changed(name: str, before: Files, arguments: ManageArguments) -> Files:
    whole = arguments.action in ("create", "edit")
    path = MAIN if whole else folders.relative(arguments.file_path or MAIN)
    path = next((known for known in before if known.lower() == path.lower()), path)
    if path == MAIN and arguments.action in ("write_file", "remove_file"):
        raise SkillError(f"Give the file_path of a support file. Use edit or delete for {MAIN}.")
    if path not in before and arguments.action in ("patch", "remove_file"):
        raise SkillError(f"The skill has no file {path}.")
    if arguments.action == "remove_file":
        return {other: raw for other, raw in before.items() if other != path}
    if arguments.action == "patch":
        text = _patched(folders.as_text(before[path]) or "", arguments)
    elif not (text := as_saved(arguments.content if whole else arguments.file_content)):
        raise SkillError(f"Give {'content' if whole else 'file_content'}.")
    content = as_saved(document.conform(name, text) if path == MAIN else text).encode()
    if len(content) > folders.MAX_FILE_BYTES:
        raise SkillError("A file may have 1 MiB at most.")
    return before | {path: content}


def _patched(text: str, arguments: ManageArguments) -> str:
    old, new = as_saved(arguments.old_string), as_saved(arguments.new_string)
    if "new_string" not in arguments.model_fields_set:
        raise SkillError("Give new_string, which may be empty.")
    count = text.count(old) if old else 0
    if count == 0:
        raise SkillError("old_string is not in the file. Read it with skill_view and copy exactly.")
    if count > 1 and not arguments.replace_all:
        raise SkillError(f"old_string is there {count} times. Give more of it, or replace_all.")
    if count * (len(new) - len(old)) > folders.MAX_FILE_BYTES:
        raise SkillError("A file may have 1 MiB at most.")
    return text.replace(old, new)
