"""A skill's files as the JSON that the archive keeps of earlier versions and of offers."""

from dataclasses import dataclass

from agent_core.skills.types import Files
from common.stored_json import JsonFormat, UnreadableEntry

# A byte that is not UTF-8 is stored as a lone surrogate, so a binary file comes back exactly.
_LOSSLESS = "surrogateescape"


@dataclass(frozen=True, slots=True)
class _StoredFiles:
    files: dict[str, str]  # each file's content, by its path


def _upgrade_bare_object(files: object) -> object:
    """Wrap version 1, which is the bare object from path to content.

    A file named `version` is never taken for a version, since its content is not a number.
    """
    return {"files": files}


_FORMAT = JsonFormat[_StoredFiles](_StoredFiles, upgrades=[_upgrade_bare_object])


def encode(files: Files) -> str:
    """Return a skill's files as JSON."""
    texts = {path: content.decode(errors=_LOSSLESS) for path, content in files.items()}
    return _FORMAT.encode(_StoredFiles(texts))


def decode(stored: str) -> Files:
    """Return the files that some JSON holds.

    Raises:
        UnreadableEntry: The JSON is damaged, or from a newer Rapport.
    """
    try:
        texts = _FORMAT.decode(stored).files
        return {path: text.encode(errors=_LOSSLESS) for path, text in texts.items()}
    except (UnreadableEntry, UnicodeEncodeError):
        # The first message may name a file, and a path is somebody's words, unfit for a log.
        raise UnreadableEntry("it is damaged, or from a newer Rapport") from None
