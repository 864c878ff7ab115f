"""The files that admins upload. Those for the same readers are one folder in the home.

Each folder is a collection like any other, so it is indexed and backed up in the same way.
"""

import unicodedata
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from agent_core.archive.collections import Collection
from agent_core.archive.sources import fingerprint
from agent_core.audience import Place
from agent_core.knowledge import folders, formats
from agent_core.knowledge.errors import UnreadablePage
from common import files
from common.i18n import tr

MAX_NAME_BYTES = 255  # the most that common file systems take

_NAME_THAT_FITS = 60  # characters, in any script


def location_for(place: Place) -> str:
    """Return the folder, within the home, of the uploads for everybody or for a community."""
    if not place.is_community:
        return f"{folders.UPLOADS_FOLDER}/everybody"
    # A file system may take the names of two communities, such as Garden and garden, for one.
    return f"{folders.UPLOADS_FOLDER}/{place.community_name}-{fingerprint(place)}"


def is_uploaded(collection: Collection) -> bool:
    return collection.location == location_for(collection.place)


def stored_name(given: str) -> str:
    """Return a name without its folders, and without characters that cannot be seen."""
    last_part = given.replace("\\", "/").rpartition("/")[2]
    last_part = last_part.replace("%22", '"')  # as a browser posts a quotation mark
    words = ["".join(filter(str.isprintable, word)) for word in last_part.split()]
    name = " ".join(filter(None, words)).rstrip(". ")
    return unicodedata.normalize("NFC", name)  # a Mac sends accents apart from their letters


def check(name: str, size: int) -> None:
    """Raise UnreadablePage for a file that would not be read, going by its stored name and size."""
    if not name or folders.is_ignored(name):
        raise UnreadablePage(
            tr("It has the name of a hidden or temporary file. Rename it, if it is a document.")
        )
    if len(name.encode()) > MAX_NAME_BYTES:
        raise UnreadablePage(
            tr("Its name is too long. Shorten it to {limit} characters.", limit=_NAME_THAT_FITS)
        )
    if not formats.is_document(PurePosixPath(name).suffix):
        raise UnreadablePage(formats.NOT_A_DOCUMENT)
    if size == 0:
        raise UnreadablePage(formats.NO_TEXT)
    formats.check_size(size)


def make_folder(home: Path, place: Place) -> Path:
    """Create a place's folder if it is missing, and return it."""
    folder = home / location_for(place)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def names_in(home: Path, place: Place) -> list[str]:
    """Return the names of a place's files, less any that are still being written."""
    found = (home / location_for(place)).glob("*")
    return [file.name for file in found if file.is_file() and not folders.is_ignored(file.name)]


def store(folder: Path, name: str, content: BinaryIO) -> None:
    """Write a file whole or not at all. It replaces one of that name in any letter case."""
    content.seek(0)
    files.write_atomically(folder / name, content.read())


def delete(home: Path, place: Place, name: str) -> bool:
    """Delete a file, and say whether it was there. A name that is not listed is never opened."""
    if name not in names_in(home, place):
        return False
    (home / location_for(place) / name).unlink(missing_ok=True)
    return True
