"""The `memory` tool, which adds, replaces and removes notes."""

from typing import Literal

from pydantic import BaseModel

from agent_core.notes import entries
from agent_core.notes.view import NoteChange
from agent_core.text import as_saved
from agent_core.tools.base import ToolCall, ToolError, TypedTool
from common.i18n import tr


class MemoryArguments(BaseModel):
    action: Literal["add", "replace", "remove"]
    target: Literal["memory", "user"] = "memory"
    content: str = ""
    old_text: str = ""


class MemoryTool(TypedTool[MemoryArguments]):
    """Lets the model keep notes for the place's later sessions."""

    name = "memory"
    description = (
        "Keep short lasting notes for this chat's later sessions. Save preferences, corrections"
        " and stable facts unasked; not passing details. target: user for who people are (name"
        " them in a group), memory for the rest. old_text: a unique part of the entry to replace"
        " or remove."
    )
    activity = tr("Updating notes")
    arguments_model = MemoryArguments
    writes = True

    async def use(self, arguments: MemoryArguments, call: ToolCall) -> str:
        change = NoteChange(
            target=arguments.target,
            new=None if arguments.action == "remove" else _new_entry(arguments.content),
            old_part=None if arguments.action == "add" else _old_part(arguments.old_text),
        )
        if not await call.memory.notes.change(change, call.permit):
            return "The notes say that already."
        return "Removed." if arguments.action == "remove" else "Saved."


def _new_entry(content: str) -> str:
    entry = as_saved(content).strip()
    if entries.split(entry) != [entry]:
        raise ToolError("Give content: one entry, with no line that is only §.")
    return entry


def _old_part(old_text: str) -> str:
    part = as_saved(old_text).strip()
    if not part:
        raise ToolError("Give old_text: a unique part of the entry.")
    return part
