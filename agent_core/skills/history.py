"""Who changed a place's skills, and what they were before.

A change is recorded in one transaction and put on the disk by `save_pending` in the next, so a
crash can neither repeat it nor leave it without an author. Two kinds of version are kept for each
person: the one from before they first touched a skill, for erasure, and those from before their
latest turns, for /undo.
"""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from agent_core.archive import skill_writes
from agent_core.archive.skill_writes import NewSkillWrite, SkillWrite
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.permit import WritePermit
from agent_core.skills import folders, stored_files
from agent_core.skills.types import Files, SkillError
from common.ids import AccountId, TurnId
from common.stored_json import UnreadableEntry

log = logging.getLogger(__name__)

UNDO_TURNS = 10


class Revision(NamedTuple):
    """The step from one kept version of a skill to the next, and the changes that made it."""

    writes: list[SkillWrite]
    before: Files
    after: Files

    @property
    def authors(self) -> set[AccountId]:
        return {write.account for write in self.writes}


@dataclass(frozen=True, slots=True)
class History:
    """The recorded changes to one place's skills, within one transaction.

    A skill is named here by its folder.

    Attributes:
        root: The folder that holds the place's skills.
    """

    tx: Tx
    place: Place
    root: Path

    def writes(self) -> list[SkillWrite]:
        """Return every recorded change, oldest first."""
        return skill_writes.in_place(self.tx, self.place)

    def first_writes_by(self, account: AccountId) -> dict[str, SkillWrite]:
        """Return an account's first change to each skill, by the skill's name."""
        return _first_of_each_skill(write for write in self.writes() if write.account == account)

    def first_writes_in(self, turn: TurnId) -> dict[str, SkillWrite]:
        """Return a turn's first change to each skill, by the skill's name."""
        return _first_of_each_skill(write for write in self.writes() if write.turn == turn)

    def creator(self, name: str) -> AccountId | None:
        """Return who made a skill, or None for one that the operator put there."""
        writes = skill_writes.of_skill(self.tx, self.place, name)
        if writes and self.version_before(writes[0]) == {}:
            return writes[0].account
        return None

    def is_deleted(self, name: str) -> bool:
        """Say whether a skill's folder is gone, so that only its history is left."""
        return not (self.root / name).exists()

    def may_have_pruned(self, account: AccountId) -> bool:
        """Say whether an account has made so many changes that some may be off the record."""
        turns = {write.turn for write in self.writes() if write.account == account}
        return len(turns) >= UNDO_TURNS

    def version_before(self, write: SkillWrite) -> Files | None:
        """Return a skill as it was before a change, or None if that is not kept or not readable."""
        return self._decode_or_skip(write, skill_writes.earlier_json(self.tx, write))

    def latest_version(self, name: str) -> Files:
        """Return a skill as it is now, counting a change that has yet to reach the disk."""
        for write in reversed(skill_writes.pending_in(self.tx, self.place)):
            pending = self._pending_version(write) if write.name == name else None
            if pending is not None:
                return pending
        return folders.snapshot(self.root / name)

    def revisions(self, name: str) -> Iterator[Revision]:
        """Yield the steps between a skill's kept versions, oldest first, up to its latest."""
        writes: list[SkillWrite] = []
        before: Files = {}
        for write in skill_writes.of_skill(self.tx, self.place, name):
            kept = self.version_before(write)
            if kept is not None:
                if writes:
                    yield Revision(writes, before, after=kept)
                writes = []
                before = kept
            writes.append(write)
        if writes:
            yield Revision(writes, before, after=self.latest_version(name))

    def record(
        self, permit: WritePermit, account: AccountId, name: str, *, before: Files, after: Files
    ) -> None:
        """Record a change, for `save_pending` to put on the disk."""
        is_first_in_turn = name not in self.first_writes_in(permit.turn)
        if is_first_in_turn and not before:
            # A new skill owes nothing to a deleted one of the same name.
            skill_writes.erase_skill(self.tx, self.place, name)
        write = NewSkillWrite(
            call=permit.call_id,
            place=self.place,
            session=permit.session,
            turn=permit.turn,
            account=account,
            name=name,
            earlier=stored_files.encode(before) if is_first_in_turn else None,
            pending=stored_files.encode(after),
        )
        skill_writes.add(self.tx, write)
        self._prune(account)

    def save_pending(self) -> None:
        """Put recorded changes on the disk. One that cannot be made is struck from the record."""
        for write in skill_writes.pending_in(self.tx, self.place):
            pending = self._pending_version(write)
            if pending is not None and self._try_to_save(write.name, pending):
                skill_writes.mark_saved(self.tx, write)
            else:
                skill_writes.delete(self.tx, write)

    def roll_back(self, write: SkillWrite) -> None:
        """Take back a change, and the later ones to that skill, which may carry its words.

        If the version from before it is gone, the skill goes.
        """
        folders.restore(self.root / write.name, self.version_before(write) or {})
        skill_writes.delete_from(self.tx, self.place, write)

    def _pending_version(self, write: SkillWrite) -> Files | None:
        return self._decode_or_skip(write, skill_writes.pending_json(self.tx, write))

    def _decode_or_skip(self, write: SkillWrite, stored: str | None) -> Files | None:
        if stored is None:
            return None
        try:
            return stored_files.decode(stored)
        except UnreadableEntry as error:
            log.warning("Skipped a version of a skill in %s (%d): %s", self.place, write.id, error)
            return None

    def _try_to_save(self, name: str, files: Files) -> bool:
        # An error's own text has the skill's name and paths, which are people's words.
        try:
            folders.restore(self.root / name, files)
        except OSError as error:
            cause = error.strerror
        except SkillError:
            cause = "a link or file is in its way"
        else:
            return True
        log.warning("A skill in %s was not saved: %s", self.root, cause)
        return False

    def _prune(self, account: AccountId) -> None:
        """Drop an account's changes that /undo can no longer reach and erasure does not need."""
        newest_first = [write for write in reversed(self.writes()) if write.account == account]
        turns = list(dict.fromkeys(write.turn for write in newest_first))
        first_writes = self.first_writes_by(account)
        for write in newest_first:
            if write.turn in turns[:UNDO_TURNS]:
                continue
            if self.is_deleted(write.name) and self._is_last_to_its_skill(write):
                skill_writes.erase_skill(self.tx, self.place, write.name)
            elif write != first_writes[write.name]:
                skill_writes.delete(self.tx, write)

    def _is_last_to_its_skill(self, write: SkillWrite) -> bool:
        return skill_writes.of_skill(self.tx, self.place, write.name)[-1:] == [write]


def _first_of_each_skill(writes: Iterable[SkillWrite]) -> dict[str, SkillWrite]:
    first: dict[str, SkillWrite] = {}
    for write in writes:
        first.setdefault(write.name, write)
    return first
