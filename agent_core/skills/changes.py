"""Works out what a change that the model asks for does to a skill's files.

The errors here are advice for the model, so they are not translated.
"""

from typing import Literal, NamedTuple

from agent_core.skills import contents, document, folders
from agent_core.skills.folders import MAIN
from agent_core.skills.types import Files, SkillError
from agent_core.text import as_saved

Action = Literal["create", "edit", "patch", "delete", "write_file", "remove_file"]

_TOO_LARGE = "A file may have 1 MiB at most."


class SkillChange(NamedTuple):
    """A change that the model asks for. The fields are the arguments of `skill_manage`."""

    action: Action
    name: str
    content: str  # a whole SKILL.md, for `create` and `edit`
    file_path: str  # empty for SKILL.md
    file_content: str
    old_string: str
    new_string: str | None  # None if it was not given, since an empty one deletes `old_string`
    replace_all: bool


def apply(change: SkillChange, folder_name: str, before: Files) -> Files:
    """Return a skill's files as they will be after a change.

    Raises:
        SkillError: The change cannot be made, and the message says what to do instead.
    """
    if change.action == "delete":
        return {}
    path = _target_path(change, before)
    if change.action == "remove_file":
        return {other: content for other, content in before.items() if other != path}

    text = _new_text(change, path, before)
    if path == MAIN:
        text = document.conform(folder_name, text)
    return before | {path: _encode(as_saved(text))}


def _target_path(change: SkillChange, before: Files) -> str:
    """Return the path of the file to change, in the letter case that it has on the disk."""
    if change.action in ("create", "edit"):
        return MAIN
    asked = folders.normalise_path(change.file_path or MAIN)
    path = next((known for known in before if known.lower() == asked.lower()), asked)
    if path == MAIN and change.action in ("write_file", "remove_file"):
        raise SkillError(f"Give the file_path of a support file. Use edit or delete for {MAIN}.")
    if path not in before and change.action in ("patch", "remove_file"):
        raise SkillError(f"The skill has no file {path}.")
    return path


def _new_text(change: SkillChange, path: str, before: Files) -> str:
    if change.action == "patch":
        return _patch(_text_to_patch(path, before[path]), change)
    if change.action == "write_file":
        return _require_text(change.file_content, argument="file_content")
    return _require_text(change.content, argument="content")


def _require_text(given: str, *, argument: str) -> str:
    text = as_saved(given)
    if not text:
        raise SkillError(f"Give {argument}.")
    return text


def _text_to_patch(path: str, content: bytes) -> str:
    """Return a file's text, if writing that back cannot garble the file."""
    text = contents.as_text(content)
    # A few binary bytes can pass for text in an old encoding. Only SKILL.md is known to be text.
    if text is None or (path != MAIN and text != contents.as_utf8(content)):
        raise SkillError(
            f"{path} is not UTF-8 text, so a patch could garble it. If it is text, replace it"
            " whole with write_file."
        )
    return text


def _patch(text: str, change: SkillChange) -> str:
    if change.new_string is None:
        raise SkillError("Give new_string, which may be empty.")
    old = as_saved(change.old_string)
    new = as_saved(change.new_string)
    count = text.count(old) if old else 0
    if count == 0:
        raise SkillError("old_string is not in the file. Read it with skill_view and copy exactly.")
    if count > 1 and not change.replace_all:
        raise SkillError(f"old_string is there {count} times. Give more of it, or replace_all.")
    if count * (len(new) - len(old)) > folders.MAX_FILE_BYTES:  # before it fills the memory
        raise SkillError(_TOO_LARGE)
    return text.replace(old, new)


def _encode(text: str) -> bytes:
    """Return the bytes to save, if they will read back as this text."""
    content = text.encode()
    if len(content) > folders.MAX_FILE_BYTES:
        raise SkillError(_TOO_LARGE)
    if contents.as_text(content) != text:
        raise SkillError(
            "That would not read back as the same text, so it was not saved. Leave out control"
            " characters, and start with a line of ordinary words."
        )
    return content
