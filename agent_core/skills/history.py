"""Who changed a place's skills, and what they were before.

A change is recorded in one transaction and put on the disk by `settle` in the next, so a crash can
neither repeat it nor leave it without an author. For each person, the version from before they
first touched a skill is kept for erasure, and those from before their latest turns for /undo.
"""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from agent_core.archive.transaction import Tx
from agent_core.permit import WritePermit
from agent_core.skills import folders
from agent_core.skills.document import SkillError
from agent_core.skills.folders import Files

log = logging.getLogger(__name__)

UNDO_TURNS = 10


class History(NamedTuple):
    tx: Tx
    place: str
    root: Path  # the place's folder of skills

    def has(self, permit: WritePermit) -> bool:
        return bool(self.tx.one("SELECT 1 FROM skill_writes WHERE call = ?", permit.call_id))

    def creator(self, name: str) -> str | None:
        """None for a skill that the operator put there."""
        first = self.tx.one(
            "SELECT account, earlier FROM skill_writes WHERE place = ? AND name = ?"
            " ORDER BY id LIMIT 1",
            *(self.place, name),
        )
        return first[0] if first and first[1] == folders.pack({}) else None

    def record(
        self, permit: WritePermit, account: str, name: str, before: Files, after: Files
    ) -> None:
        again = self._first("turn", permit.turn).get(name)
        if not before and not again:
            self.forget(name)  # a new skill owes nothing to a deleted namesake
        self.tx.run(
            "INSERT INTO skill_writes (call, place, session, turn, account, name, earlier, pending)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            *(permit.call_id, self.place, permit.session, permit.turn, account, name),
            *(None if again else folders.pack(before), folders.pack(after)),
        )
        self._prune(account)

    def settle(self) -> None:
        """Put recorded changes on the disk. One that the disk refuses is struck from the record."""
        sql = "SELECT id, name, pending FROM skill_writes WHERE place = ? AND pending IS NOT NULL"
        for number, name, pending in self.tx.all(f"{sql} ORDER BY id", self.place):
            try:
                folders.restore(self.root / name, folders.unpack(pending))
            except (OSError, SkillError) as error:
                # The error's own text has the skill's name and paths, which are people's words.
                cause = (
                    error.strerror if isinstance(error, OSError) else "a link or file is in its way"
                )
                log.warning("A skill in %s was not saved: %s", self.root, cause)
                self.tx.run("DELETE FROM skill_writes WHERE id = ?", number)
            else:
                self.tx.run("UPDATE skill_writes SET pending = NULL WHERE id = ?", number)

    def changed_by(self, account: str) -> dict[str, int]:
        """Each skill's name, and the account's first change to it."""
        return self._first("account", account)

    def changed_in(self, turn: str) -> dict[str, int]:
        return self._first("turn", turn)

    def before(self, change: int) -> Files | None:
        packed = self.tx.value("SELECT earlier FROM skill_writes WHERE id = ?", change)
        return None if packed is None else folders.unpack(packed)

    def roll_back(self, name: str, change: int) -> None:
        """Take back a change and the later ones, which may carry its words. If the version
        before it is gone, the skill goes."""
        folders.restore(self.root / name, self.before(change) or {})
        self.forget(name, change)

    def forget(self, name: str, since: int = 0) -> None:
        sql = "DELETE FROM skill_writes WHERE place = ? AND name = ? AND id >= ?"
        self.tx.run(sql, self.place, name, since)

    def drop_versions(self, matches: Callable[[Files], bool], account: str | None) -> None:
        """Discard the kept versions that match: all, or those that an account had a hand in."""
        theirs = None if account is None else self.changed_by(account)
        sql = "SELECT id, name FROM skill_writes WHERE place = ? AND earlier IS NOT NULL"
        for number, name in self.tx.all(sql, self.place):
            in_reach = theirs is None or theirs.get(name, number) < number
            if in_reach and matches(self.before(number) or {}):
                self.tx.run("UPDATE skill_writes SET earlier = NULL WHERE id = ?", number)

    def drop_names(self, test: Callable[[str], bool], account: str | None) -> None:
        """Forget the deleted skills whose very names match."""
        sql = "SELECT DISTINCT name, account FROM skill_writes WHERE place = ?"
        for name, author in self.tx.all(sql, self.place):
            if account in (None, author) and test(name) and not (self.root / name).exists():
                self.forget(name)

    def _first(self, column: str, value: str) -> dict[str, int]:
        sql = f"SELECT name, MIN(id) FROM skill_writes WHERE place = ? AND {column} = ?"
        return dict(self.tx.all(f"{sql} GROUP BY name", self.place, value))

    def _prune(self, account: str) -> None:
        """Drop the person's changes that /undo can no longer reach and erasure does not need."""
        sql = "SELECT id, name, turn FROM skill_writes WHERE place = ? AND account = ?"
        changes = self.tx.all(f"{sql} ORDER BY id DESC", self.place, account)
        recent = list(dict.fromkeys(turn for _, _, turn in changes))[:UNDO_TURNS]
        first = self.changed_by(account)
        for number, name, _ in (change for change in changes if change[2] not in recent):
            sql = "SELECT MAX(id) FROM skill_writes WHERE place = ? AND name = ?"
            if not (self.root / name).exists() and self.tx.value(sql, self.place, name) == number:
                self.forget(name)
            elif number != first[name]:
                self.tx.run("DELETE FROM skill_writes WHERE id = ?", number)
