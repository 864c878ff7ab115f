"""The tools that list, read and change skills."""

import asyncio

from pydantic import BaseModel

from agent_core.skills.library import SkillError
from agent_core.skills.view import ManageArguments
from agent_core.tags import escape_tags
from agent_core.text import as_saved
from agent_core.tools.base import Tool, ToolCall, ToolError, TypedTool


class ListArguments(BaseModel):
    category: str = ""


class ViewArguments(BaseModel):
    name: str
    file_path: str = ""


class ListTool(TypedTool[ListArguments]):
    name = "skills_list"
    description = "List skills and their descriptions."
    activity = "Looking through skills"
    arguments_model = ListArguments
    writes = False

    async def use(self, arguments: ListArguments, call: ToolCall) -> str:
        found = await asyncio.to_thread(call.memory.skills.usable)
        chosen = [skill for skill in found if skill.folder.parent.name == arguments.category]
        lines = (f"{s.name}: {' '.join(s.description.split())}" for s in chosen or found)
        return escape_tags("\n".join(lines)) or "There are no skills yet."


class ViewTool(TypedTool[ViewArguments]):
    name = "skill_view"
    description = "Read a skill before a task that it fits, or one of its files."
    activity = "Reading a skill"
    arguments_model = ViewArguments
    writes = False

    async def use(self, arguments: ViewArguments, call: ToolCall) -> str:
        try:
            return escape_tags(
                await asyncio.to_thread(
                    call.memory.skills.read, arguments.name, arguments.file_path
                )
            )
        except SkillError as error:
            raise ToolError(escape_tags(as_saved(str(error)))) from None


class ManageTool(TypedTool[ManageArguments]):
    name = "skill_manage"
    description = (
        "Save or mend a reusable procedure for this chat. create and edit take content: a whole"
        " SKILL.md, with name (lower-case, hyphens) and description (when to use it) in YAML front"
        " matter, then the steps. patch swaps old_string for new_string, in file_path if given."
    )
    activity = "Saving a skill"
    arguments_model = ManageArguments
    writes = True

    async def use(self, arguments: ManageArguments, call: ToolCall) -> str:
        return await call.memory.skills.change(arguments, call.permit, call.speaker_is_admin)


def skill_tools() -> list[Tool]:
    return [ListTool(), ViewTool(), ManageTool()]
