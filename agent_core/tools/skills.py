"""The tools that list, read and change skills."""

import asyncio
import logging
from typing import Literal

from pydantic import BaseModel

from agent_core.archive.database import Database, Tx
from agent_core.prompt.markers import inert
from agent_core.skills import document, folders
from agent_core.skills.folders import MAIN, Files
from agent_core.skills.history import History
from agent_core.skills.library import SkillError, Skills, named
from agent_core.tools.base import Call, Tool, ToolError, TypedTool
from agent_core.tools.memory import clean

log = logging.getLogger(__name__)

MAX_SKILLS = 40  # for each place; every description is paid for in its prompts
MAX_PLACE_BYTES = 10 * 2**20
_MAX_LISTED_FILES = 100


class ListArguments(BaseModel):
    category: str = ""


class ViewArguments(BaseModel):
    name: str
    file_path: str = ""


class ManageArguments(BaseModel):
    action: Literal["create", "edit", "patch", "delete", "write_file", "remove_file"]
    name: str
    content: str = ""
    old_string: str = ""
    new_string: str = ""
    replace_all: bool = False
    file_path: str = ""
    file_content: str = ""


class ListTool(TypedTool[ListArguments]):
    name = "skills_list"
    description = "List skills and their descriptions."
    activity = "Looking through skills"
    takes = ListArguments

    def __init__(self, skills: Skills) -> None:
        self._skills = skills

    async def use(self, arguments: ListArguments, call: Call) -> str:
        found = await asyncio.to_thread(self._skills.usable, call.audience)
        chosen = [skill for skill in found if skill.folder.parent.name == arguments.category]
        lines = (f"{s.name}: {' '.join(s.description.split())}" for s in chosen or found)
        return inert("\n".join(lines)) or "There are no skills yet."


class ViewTool(TypedTool[ViewArguments]):
    name = "skill_view"
    description = "Read a skill before a task that it fits, or one of its files."
    activity = "Reading a skill"
    takes = ViewArguments

    def __init__(self, skills: Skills) -> None:
        self._skills = skills

    async def use(self, arguments: ViewArguments, call: Call) -> str:
        try:
            return inert(await asyncio.to_thread(self._view, arguments, call))
        except SkillError as error:
            raise ToolError(inert(clean(str(error)))) from None

    def _view(self, arguments: ViewArguments, call: Call) -> str:
        skill = named(self._skills.usable(call.audience), arguments.name)
        if skill is None:
            raise SkillError("There is no skill of that name. skills_list has the names.")
        text = folders.read(skill.folder, arguments.file_path or MAIN)
        if len(text) > (limit := document.MAX_CHARACTERS * 2):
            text = f"{text[:limit]}\n[Cut at {limit:,} of {len(text):,} characters.]"
        if arguments.file_path:
            return text or "The file is empty."
        others = [path for path in folders.listing(skill.folder) if path != MAIN]
        return (
            clean(f"{text}\n\nFiles: {', '.join(others[:_MAX_LISTED_FILES])}") if others else text
        )


class ManageTool(TypedTool[ManageArguments]):
    name = "skill_manage"
    description = (
        "Save or mend a reusable procedure for this chat. create and edit take content: a whole"
        " SKILL.md, with name (lower-case, hyphens) and description (when to use it) in YAML front"
        " matter, then the steps. patch swaps old_string for new_string, in file_path if given."
    )
    activity = "Saving a skill"
    takes = ManageArguments

    def __init__(self, archive: Database, skills: Skills) -> None:
        self._archive, self._skills = archive, skills

    async def use(self, arguments: ManageArguments, call: Call) -> str:
        # Shielded, so that /stop cannot fall between the record and the files.
        return await asyncio.shield(self._write(arguments, call))

    async def _write(self, arguments: ManageArguments, call: Call) -> str:
        try:
            await self._archive.write(self._record, arguments, call)
        except SkillError as error:
            raise ToolError(inert(clean(str(error)))) from None
        except OSError as error:
            log.warning("A skill of %s could not be read: %s", call.audience.place, error.strerror)
        place = call.audience.place
        if not await self._archive.write(lambda tx: self._skills.history(tx, place).has(call)):
            raise ToolError("The skill could not be saved. The operator's log says why.")
        return "Removed." if arguments.action in ("delete", "remove_file") else "Saved."

    def _record(self, tx: Tx, arguments: ManageArguments, call: Call) -> None:
        call.require_writing(tx)
        history = self._skills.history(tx, call.audience.place)
        if history.has(call):
            return
        folder = history.root / self._folder_name(history, arguments, call)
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
        history.record(call, folder.name, before, after)

    def _folder_name(self, history: History, arguments: ManageArguments, call: Call) -> str:
        """The folder to change, if this speaker may."""
        name, audience = arguments.name, call.audience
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
            self._skills.owned(history.tx, audience, name, admin=call.rights.admin)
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
    elif not (text := clean(arguments.content if whole else arguments.file_content)):
        raise SkillError(f"Give {'content' if whole else 'file_content'}.")
    content = clean(document.conform(name, text) if path == MAIN else text).encode()
    if len(content) > folders.MAX_FILE_BYTES:
        raise SkillError("A file may have 1 MiB at most.")
    return before | {path: content}


def _patched(text: str, arguments: ManageArguments) -> str:
    old, new = clean(arguments.old_string), clean(arguments.new_string)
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


def skill_tools(archive: Database, skills: Skills) -> list[Tool]:
    return [ListTool(skills), ViewTool(skills), ManageTool(archive, skills)]
