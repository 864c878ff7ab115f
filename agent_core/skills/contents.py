"""The text in a skill's files: reading it, searching it and comparing two versions of it."""

from agent_core.skills.folders import MAIN
from agent_core.skills.types import Files
from agent_core.types import TextMatcher
from common.files import decode, normalise_text


def as_text(content: bytes) -> str | None:
    """Return a file's text as `skill_view` reads it, or None if it does not read as text."""
    try:
        return decode(content)
    except UnicodeError:
        return None


def as_utf8(content: bytes) -> str | None:
    """Return a file's text if it is UTF-8. Unlike `as_text`, this involves no guess."""
    try:
        return normalise_text(content.decode())
    except UnicodeDecodeError:
        return None


def has_match(files: Files, matches: TextMatcher) -> bool:
    """Say whether the text of any file matches, or the path of a support file."""
    if any(matches(path) for path in files if path != MAIN):
        return True
    return any(matches(_searchable_text(content)) for content in files.values())


def changed_files(before: Files, after: Files) -> Files:
    """Return the files of `after` that are new or different."""
    return {path: content for path, content in after.items() if before.get(path) != content}


def added_lines(before: Files, after: Files) -> Files:
    """Return the files of `after`, each cut down to the lines that it lacked in `before`."""
    added: Files = {}
    for path, content in changed_files(before, after).items():
        if path not in before:
            added[path] = content
            continue
        old_lines = set(_searchable_text(before[path]).split("\n"))
        lines = _searchable_text(content).split("\n")
        new_lines = [line for line in lines if line not in old_lines]
        if new_lines:
            added[path] = "\n".join(new_lines).encode()
    return added


def _searchable_text(content: bytes) -> str:
    # Words must be found even in a text that starts like a picture, and so does not read as one.
    return as_text(content) or as_utf8(content) or ""
