"""Reads and writes the notes files, and takes recorded changes back out of them.

A method that takes a `Tx` must run in a write transaction, which is the lock on the files too.
Each is safe to run again after a crash, and returns the sessions whose record it changed.
"""

import logging
from collections.abc import Callable
from pathlib import Path

from agent_core.archive import note_writes
from agent_core.archive.note_writes import NoteWrite, Target
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.home import place_folder
from agent_core.notes.entries import FILE_NAMES, holds, join, split, swap
from agent_core.types import TextMatcher
from common import files
from common.ids import AccountId, SessionId, TurnId

log = logging.getLogger(__name__)

_MAX_BYTES = 200_000

NotesByFile = dict[Target, list[str]]


class Notes:
    """The notes files of every place in a home."""

    def __init__(self, home: Path) -> None:
        self._home = home

    def read(self, audience: Audience) -> NotesByFile:
        """Return the entries of the audience's own places. An unreadable file is skipped."""
        found: NotesByFile = {}
        for target in FILE_NAMES:
            entries = []
            for place in audience.own_places:
                entries += self._load_or_skip(place, target)
            found[target] = list(dict.fromkeys(entries))
        return found

    def matching(self, audience: Audience, matches: TextMatcher) -> list[str]:
        """Return those of the audience's entries that match."""
        by_file = self.read(audience).values()
        return [entry for entries in by_file for entry in entries if matches(entry)]

    def all_readable(self, audience: Audience) -> bool:
        """Say whether each of the audience's files can be read, and so could be changed."""
        try:
            for place in audience.own_places:
                for target in FILE_NAMES:
                    self.load(place, target)
        except files.UnreadableFile:
            return False
        return True

    def load(self, place: Place, target: Target) -> list[str]:
        """Return one file's entries, in order to change them.

        Raises:
            UnreadableFile: The file is there, and is not readable text.
        """
        return split(files.read_text(self._path(place, target), _MAX_BYTES) or "")

    def save(self, place: Place, target: Target, entries: list[str]) -> None:
        """Replace one file's entries. With none, the file goes."""
        path = self._path(place, target)
        self._delete_drafts(place)
        if entries:
            files.write_atomically(path, join(entries) + "\n")
        elif path.is_symlink():
            files.write_atomically(path, "")
        else:
            path.unlink(missing_ok=True)

    def revise(self, place: Place, revised: Callable[[str], str]) -> int:
        """Rewrite each of a place's entries, drop those left empty, and return how many changed."""
        changed = 0
        for target in FILE_NAMES:
            before = self._load_or_skip(place, target)
            after = [revised(entry) for entry in before]
            if after != before:
                self.save(place, target, [entry for entry in after if entry])
                changed += sum(old != new for old, new in zip(before, after, strict=True))
        return changed

    def revert_turn(self, tx: Tx, place: Place, turn: TurnId) -> set[SessionId]:
        """Undo a turn's changes, and the later ones that built on them."""
        undone = with_revisions(note_writes.touching(tx, place), lambda write: write.turn == turn)
        for write in reversed(undone):
            if write.place == write.destination:
                self._swap(write.place, write.target, old=write.new, new=write.old)
            else:
                self._swap(write.place, write.target, old=None, new=write.old)
                self._swap(write.destination, write.target, old=write.new, new=None)
        return _delete_records(tx, undone)

    def remove_matching(
        self, tx: Tx, place: Place, matches: TextMatcher, account: AccountId | None = None
    ) -> set[SessionId]:
        """Remove what matches from a place's notes and their history.

        Args:
            account: Remove only this speaker's part, as in a group.
        """
        self._delete_drafts(place)
        history = note_writes.touching(tx, place)
        if account is not None:
            history = with_revisions(history, lambda write: write.account == account)
        wrote_match = [write for write in history if write.new and matches(write.new)]
        replaced_match = [write for write in history if write.old and matches(write.old)]

        for write in wrote_match:
            if write.destination == place:
                self._swap(place, write.target, old=write.new, new=None)
        if account is None:
            for target in FILE_NAMES:
                self._remove_matching_lines(place, target, matches)

        # A record whose new text stays must stay too, since it says whose that text is.
        note_writes.clear_old_text(tx, replaced_match)
        note_writes.delete(tx, wrote_match)
        note_writes.delete(tx, [write for write in replaced_match if write.new is None])
        return {write.session for write in wrote_match + replaced_match}

    def erase_author(self, tx: Tx, account: AccountId) -> set[SessionId]:
        """Remove the entries written for an account in every place, and those built on them."""
        history = note_writes.in_places_written_by(tx, account)
        theirs = with_revisions(history, lambda write: write.account == account)
        for write in reversed(theirs):
            self._swap(write.destination, write.target, old=write.new, new=None)
        return _delete_records(tx, theirs)

    def erase_place(self, tx: Tx, place: Place) -> set[SessionId]:
        """Delete a place's notes and their history."""
        for target in FILE_NAMES:
            self.save(place, target, [])
        return _delete_records(tx, note_writes.touching(tx, place))

    def outdated_history(self, tx: Tx, place: Place, before: float) -> list[NoteWrite]:
        """Return the changes from before a time that have words to lose, without those words.

        An entry that still stands keeps its record, which says whose it is. If it was built on
        somebody else's, the records that lead to it stay too, or their erasure would miss it.
        """
        history = note_writes.touching(tx, place)
        try:
            entries = {target: self.load(place, target) for target in FILE_NAMES}
        except files.UnreadableFile:  # the turns that skip it have logged why
            return []
        whole: set[NoteWrite] = set()
        standing: set[NoteWrite] = set()
        for position, write in enumerate(history):
            is_in_use = write.at >= before or write.place != write.destination
            if is_in_use or (write.new and holds(entries[write.target], write.new)):
                standing.add(write)
                lineage = _with_origins(write, history[:position])
                if any(origin.account != write.account for origin in lineage):
                    whole.update(lineage)
            if is_in_use:
                whole.add(write)
        outdated = []
        for write in history:
            bare = write._replace(old=None, new=write.new if write in standing else None)
            if write.place == place and write not in whole and bare != write:
                outdated.append(bare)
        return outdated

    def prune_history(self, tx: Tx, place: Place, before: float) -> int:
        """Erase the words that `outdated_history` finds. Return how many changes lost some."""
        outdated = self.outdated_history(tx, place, before)
        note_writes.set_texts(tx, outdated)
        return len(outdated)

    def _path(self, place: Place, target: Target) -> Path:
        return files.find(place_folder(self._home, place) / FILE_NAMES[target])

    def _delete_drafts(self, place: Place) -> None:
        """A kill in mid-write leaves a draft, with words that the notes may never have held."""
        for draft in place_folder(self._home, place).glob(f"{files.DRAFT_PREFIX}*"):
            draft.unlink()

    def _load_or_skip(self, place: Place, target: Target) -> list[str]:
        try:
            return self.load(place, target)
        except files.UnreadableFile as error:
            log.warning("These notes are skipped and left as they are: %s", error)
            return []

    def _swap(self, place: Place, target: Target, *, old: str | None, new: str | None) -> None:
        self._delete_drafts(place)
        try:
            entries = self.load(place, target)
        except files.UnreadableFile as error:
            log.warning("These notes could not be changed: %s", error)
            return
        changed = swap(entries, old, new)
        if changed != entries:
            self.save(place, target, changed)

    def _remove_matching_lines(self, place: Place, target: Target, matches: TextMatcher) -> None:
        """Text typed by hand may be one long entry, so only its matching lines go."""
        entries = self._load_or_skip(place, target)
        kept = []
        for entry in entries:
            if matches(entry):
                entry = "\n".join(line for line in entry.split("\n") if not matches(line))
            if not matches(entry):  # the words may be spread over several lines
                kept.append(entry)
        kept = split(join(kept))
        if kept != entries:
            self.save(place, target, kept)


def with_revisions(
    history: list[NoteWrite], chosen: Callable[[NoteWrite], bool]
) -> list[NoteWrite]:
    """Return the chosen changes, and each later one that built on them and may have their words."""
    found: list[NoteWrite] = []
    for write in history:
        if chosen(write) or any(_builds_on(write, earlier) for earlier in found):
            found.append(write)
    return found


def _with_origins(write: NoteWrite, earlier: list[NoteWrite]) -> list[NoteWrite]:
    """Return a change, and each earlier one that it was built on."""
    found = [write]
    for origin in reversed(earlier):
        if any(_builds_on(later, origin) for later in found):
            found.append(origin)
    return found


def _builds_on(write: NoteWrite, earlier: NoteWrite) -> bool:
    same_file = earlier.destination == write.place and earlier.target == write.target
    return bool(same_file and earlier.new and write.old and holds([write.old], earlier.new))


def _delete_records(tx: Tx, writes: list[NoteWrite]) -> set[SessionId]:
    note_writes.delete(tx, writes)
    return {write.session for write in writes}
