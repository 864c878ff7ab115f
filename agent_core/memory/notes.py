"""Each place's MEMORY.md and USER.md, and the record of who wrote what in them.

The files are the truth, since an operator may edit them. Whatever takes a `Tx` must run in a write
transaction, which is the lock on the files too, and is safe to run again after a crash.
"""

import logging
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from agent_core.archive import sessions
from agent_core.archive.database import Tx
from agent_core.audience import Audience, direct_place, is_direct, marks
from agent_core.home import place_folder
from common import files

log = logging.getLogger(__name__)

FILES = {"memory": "MEMORY.md", "user": "USER.md"}
LIMITS = {"memory": 2200, "user": 1375}  # characters; they bind the model, not the operator
_MAX_BYTES = 200_000
_SEPARATOR = re.compile(r"^[^\S\n]*§[^\S\n]*$", re.MULTILINE)

Test = Callable[[str], bool]


def split(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, _SEPARATOR.split(text)))))


def join(entries: list[str]) -> str:
    return "\n§\n".join(entries)


def holds(entries: list[str], text: str) -> bool:
    """Whether `text` is an entry or, since people add lines by hand, whole lines of one."""
    return any(f"\n{text}\n" in f"\n{entry}\n" for entry in entries)


def swap(entries: list[str], old: str | None, new: str | None) -> list[str]:
    """With `new` in place of `old`. Doing it twice changes nothing more."""
    if old is None:
        return entries if new is None or new in entries else [*entries, new]
    if old in entries:
        return split(join([new or "" if entry == old else entry for entry in entries]))
    if new and holds([new], old) and holds(entries, new):
        return entries
    lines = f"\n{new}\n" if new else "\n"
    return split(f"\n{join(entries)}\n".replace(f"\n{old}\n", lines, 1))


class Write(NamedTuple):
    """A row of `note_writes`."""

    call: str
    place: str  # where `old` stood
    session: str
    turn: str
    account: str
    target: str
    old: str | None
    new: str | None

    @property
    def destination(self) -> str:
        """Where `new` went: a linked account's entry is revised into the speaker's own notes."""
        return direct_place(self.account) if is_direct(self.place) else self.place


def writes(tx: Tx, condition: str, *parameters: object) -> list[Write]:
    sql = f"SELECT {', '.join(Write._fields)} FROM note_writes WHERE {condition} ORDER BY id"
    return [Write(*row) for row in tx.all(sql, *parameters)]


def record(tx: Tx, write: Write) -> None:
    row = (*write, time.time())
    tx.run(f"INSERT INTO note_writes ({', '.join(Write._fields)}, at) VALUES ({marks(row)})", *row)
    sessions.changed(tx, write.session)


def _touching(tx: Tx, place: str) -> list[Write]:
    own_sessions = "SELECT id FROM sessions WHERE place = ?"
    both = f"SELECT id FROM note_writes WHERE session IN ({own_sessions})"
    both += " UNION SELECT id FROM note_writes WHERE place = ?"
    return writes(tx, f"id IN ({both})", place, place)


def _with_revisions(history: list[Write], chosen: Callable[[Write], bool]) -> list[Write]:
    """The chosen writes and every later one that built on them, and so may carry their words."""
    found: list[Write] = []
    for write in history:
        if chosen(write) or any(
            (earlier.destination, earlier.target) == (write.place, write.target)
            and earlier.new
            and write.old
            and holds([write.old], earlier.new)
            for earlier in found
        ):
            found.append(write)
    return found


def _delete(tx: Tx, doomed: list[Write]) -> set[str]:
    tx.many("DELETE FROM note_writes WHERE call = ?", [(write.call,) for write in doomed])
    return {write.session for write in doomed}


class Notes:
    """Each method that removes something returns the sessions whose record it changed."""

    def __init__(self, home: Path) -> None:
        self._home = home

    def read(self, audience: Audience) -> dict[str, list[str]]:
        def entries(target: str) -> list[str]:
            found = (entry for place in audience.places for entry in self._legible(place, target))
            return list(dict.fromkeys(found))

        return {target: entries(target) for target in FILES}

    def matching(self, audience: Audience, test: Test) -> list[str]:
        return [entry for found in self.read(audience).values() for entry in found if test(entry)]

    def load(self, place: str, target: str) -> list[str]:
        """One file, for a change to it. Raises UnreadableFile."""
        return split(files.read_text(self._path(place, target), _MAX_BYTES) or "")

    def save(self, place: str, target: str, entries: list[str]) -> None:
        path = self._path(place, target)
        self._sweep(place)
        if entries:
            files.write_atomically(path, join(entries) + "\n")
        elif path.is_symlink():
            files.write_atomically(path, "")
        else:
            path.unlink(missing_ok=True)

    def revert_turn(self, tx: Tx, place: str, turn: str) -> set[str]:
        undone = _with_revisions(_touching(tx, place), lambda write: write.turn == turn)
        for write in reversed(undone):
            if write.place == write.destination:
                self._swap(write.place, write.target, write.new, write.old)
            else:
                self._swap(write.place, write.target, None, write.old)
                self._swap(write.destination, write.target, write.new, None)
        return _delete(tx, undone)

    def remove_matching(
        self, tx: Tx, place: str, test: Test, account: str | None = None
    ) -> set[str]:
        self._sweep(place)
        history = _touching(tx, place)
        if account is not None:
            history = _with_revisions(history, lambda write: write.account == account)
        doomed = [write for write in history if write.new and test(write.new)]
        for write in doomed:
            if write.destination == place:
                self._swap(place, write.target, write.new, None)
        if account is None:
            for target in FILES:
                self._remove_lines(place, target, test)
        stained = [write for write in history if write.old and test(write.old)]
        # A write whose new text stays must stay too: it says whose that text is.
        tx.many("UPDATE note_writes SET old = NULL WHERE call = ?", [(w.call,) for w in stained])
        _delete(tx, doomed + [write for write in stained if write.new is None])
        return {write.session for write in doomed + stained}

    def erase_author(self, tx: Tx, account: str) -> set[str]:
        history = writes(tx, "place IN (SELECT place FROM note_writes WHERE account = ?)", account)
        theirs = _with_revisions(history, lambda write: write.account == account)
        for write in reversed(theirs):
            self._swap(write.destination, write.target, write.new, None)
        return _delete(tx, theirs)

    def erase_place(self, tx: Tx, place: str) -> set[str]:
        for target in FILES:
            self.save(place, target, [])
        return _delete(tx, _touching(tx, place))

    def _path(self, place: str, target: str) -> Path:
        return files.find(place_folder(self._home, place) / FILES[target])

    def _sweep(self, place: str) -> None:
        """A kill in mid-write leaves a draft, with words that the notes may never have held."""
        for draft in place_folder(self._home, place).glob(".draft-*"):
            draft.unlink()

    def _legible(self, place: str, target: str) -> list[str]:
        try:
            return self.load(place, target)
        except files.UnreadableFile as error:
            log.warning("These notes are skipped and left as they are: %s", error)
            return []

    def _swap(self, place: str, target: str, old: str | None, new: str | None) -> None:
        self._sweep(place)
        try:
            entries = self.load(place, target)
        except files.UnreadableFile as error:
            log.warning("These notes could not be changed: %s", error)
            return
        if (changed := swap(entries, old, new)) != entries:
            self.save(place, target, changed)

    def _remove_lines(self, place: str, target: str, test: Test) -> None:
        """From text written by hand, which may be one long entry, only the matching lines go."""
        entries = self._legible(place, target)
        rest = (
            "\n".join(line for line in entry.split("\n") if not test(line))
            if test(entry)
            else entry
            for entry in entries
        )
        if (kept := split(join([entry for entry in rest if not test(entry)]))) != entries:
            self.save(place, target, kept)
