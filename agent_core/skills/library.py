"""Which skills an audience has, and how one passes from a place to everybody.

Whatever takes a `Tx` and changes something must run in a write transaction, which is the lock on
the folders too, and is safe to run again after a crash.
"""

import secrets
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.home import place_folder
from agent_core.skills import document, folders
from agent_core.skills.document import SkillError
from agent_core.skills.folders import MAIN, Files, Skill
from agent_core.skills.history import History
from agent_core.text import strip_unstorable

__all__ = ["Offer", "Skill", "SkillError", "Skills"]

MAX_OFFERS = 5  # waiting, for each account
Test = Callable[[str], bool]


class Offer(NamedTuple):
    id: str
    name: str
    description: str
    account: str


def _matches(content: Files, test: Test) -> bool:
    texts = (folders.as_text(raw) or "" for raw in content.values())
    return any(map(test, content.keys() - {MAIN})) or any(map(test, texts))


def named(skills: list[Skill], name: str) -> Skill | None:
    """By its own name or, failing that, by its folder's, as in `category/name`."""
    wanted = name.strip().lower()
    by_name = [skill for skill in skills if skill.name.lower() == wanted]
    by_folder = [s for s in skills if s.folder.name.lower() == wanted.rpartition("/")[2]]
    return next(iter(by_name + by_folder), None)


class Skills:
    def __init__(self, home: Path) -> None:
        self._home = home

    def shared(self) -> list[Skill]:
        return folders.discover(self._home / "skills")

    def local(self, audience: Audience) -> list[Skill]:
        found = (skill for place in reversed(audience.own_places) for skill in self._of(place))
        return sorted({skill.name: skill for skill in found}.values())

    def usable(self, audience: Audience) -> list[Skill]:
        """Everybody's and the audience's own, which win where a name is in both."""
        return list({skill.name: skill for skill in self.shared() + self.local(audience)}.values())

    def locate(self, audience: Audience, name: str) -> tuple[str, Skill]:
        """One of the audience's own skills, and its place."""
        for place in audience.own_places:
            if skill := named(self._of(place), name):
                return place, skill
        if named(self.shared(), name):
            raise SkillError("That skill is everybody's, so only the operator can change it.")
        raise SkillError("This chat has no skill of that name.")

    def history(self, tx: Tx, place: str) -> History:
        """The place's record, once its folders agree with it."""
        history = History(tx, place, self._root(place))
        history.settle()
        return history

    def owned(self, tx: Tx, audience: Audience, name: str, *, admin: bool) -> tuple[History, Skill]:
        place, skill = self.locate(audience, name)
        history = self.history(tx, place)
        if not (
            admin
            or Place(place).is_direct
            or history.creator(skill.folder.name) == audience.account
        ):
            raise SkillError("Only the person who made that skill, or an admin, can do that.")
        return history, skill

    def delete(self, tx: Tx, audience: Audience, name: str, *, admin: bool) -> None:
        """Delete one of the audience's skills. An admin may also withdraw an accepted one."""
        accepted = "FROM skill_offers WHERE name = ? AND files IS NULL"
        name = strip_unstorable(name).strip().lower()
        if admin and not named(self.local(audience), name) and tx.one(f"SELECT 1 {accepted}", name):
            folders.restore(self._home / "skills" / name, {})
            tx.run(f"DELETE {accepted}", name)
        else:
            history, skill = self.owned(tx, audience, name, admin=admin)
            self._remove(history, skill.folder.name)

    def export(self, audience: Audience) -> dict[str, bytes]:
        """Every file of the audience's own skills, as `name/path`."""
        exported: Files = {}
        for place in audience.own_places:
            for skill in self._of(place):
                name = skill.folder.name
                if f"{name}/{MAIN}" in exported:
                    name = f"{name}.{self._root(place).parent.name}"
                exported |= {
                    f"{name}/{p}": raw for p, raw in folders.snapshot(skill.folder).items()
                }
        return exported

    def offer(self, tx: Tx, audience: Audience, name: str, *, admin: bool) -> str:
        """Offer a skill as it is now. Later edits do not reach what the admin reviews."""
        history, skill = self.owned(tx, audience, name, admin=admin)
        document.check_name(skill.name)
        content = folders.snapshot(skill.folder)
        folders.check_size([len(raw) for raw in content.values()])
        self._check_room(tx, skill.name, history.place, content)
        self._withdraw(history, skill.name)
        waiting = "SELECT COUNT(*) FROM skill_offers WHERE account = ? AND files IS NOT NULL"
        if tx.value(waiting, audience.account) >= MAX_OFFERS:
            raise SkillError(f"You have {MAX_OFFERS} offers waiting for an admin already.")
        offer = Offer(secrets.token_hex(4), skill.name, skill.description, audience.account)
        row = (*offer, history.place, folders.pack(content), time.time())
        tx.run("INSERT INTO skill_offers VALUES (?, ?, ?, ?, ?, ?, ?)", *row)
        return offer.id

    def offers(self, tx: Tx) -> list[Offer]:
        sql = f"SELECT {', '.join(Offer._fields)} FROM skill_offers WHERE files IS NOT NULL"
        return [Offer(*row) for row in tx.all(f"{sql} ORDER BY at, id")]

    def offered_text(self, tx: Tx, id: str) -> str:
        content = self._waiting(tx, id)[3]
        parts = []
        for path in sorted(content, key=lambda path: path != MAIN):
            text = folders.as_text(content[path])
            shown = f"({len(content[path]):,} bytes, not text)" if text is None else text
            parts.append(f"=== {path} ===\n{shown}")
        return "\n\n".join(parts)

    def accept(self, tx: Tx, id: str) -> None:
        id, name, place, content = self._waiting(tx, id)
        self._check_room(tx, name, place, content)
        try:
            folders.restore(self._home / "skills" / name, content)
        except OSError as error:
            raise SkillError(f"The skills folder cannot be written: {error.strerror}.") from error
        tx.run("DELETE FROM skill_offers WHERE name = ? AND files IS NULL", name)
        tx.run("UPDATE skill_offers SET files = NULL, description = '' WHERE id = ?", id)

    def decline(self, tx: Tx, id: str) -> None:
        tx.run("DELETE FROM skill_offers WHERE id = ?", self._waiting(tx, id)[0])

    def revert_turn(self, tx: Tx, place: str, turn: str) -> None:
        history = self.history(tx, place)
        for name, change in history.changed_in(turn).items():
            if history.before(change) is not None:
                history.roll_back(name, change)
                self._withdraw(history, name)

    def matching(self, audience: Audience, test: Test) -> list[str]:
        """The names of the audience's own skills in which some file matches."""
        found = (skill for place in audience.own_places for skill in self._of(place))
        return [skill.name for skill in found if _matches(folders.snapshot(skill.folder), test)]

    def remove_matching(self, tx: Tx, place: str, test: Test, account: str | None = None) -> None:
        """Remove the skills that match or, with `account`, that person's part in them."""
        history = self.history(tx, place)
        if account is None:
            for skill in self._of(place):
                if _matches(folders.snapshot(skill.folder), test):
                    self._remove(history, skill.folder.name)
        theirs = {} if account is None else history.changed_by(account)
        for name, change in theirs.items():
            now, before = folders.snapshot(history.root / name), history.before(change) or {}
            if _matches(dict(now.items() - before.items()), test):
                history.roll_back(name, change)
        history.drop_versions(lambda content: _matches(content, test), account)
        history.drop_names(test, account)
        sql = "SELECT id, name, account, files FROM skill_offers WHERE place = ?"
        for id, name, giver, packed in tx.all(f"{sql} AND files IS NOT NULL", place):
            in_reach = account in (None, giver) or name in theirs
            if in_reach and _matches(folders.unpack(packed), test):
                self.decline(tx, id)

    def erase_author(self, tx: Tx, account: str) -> set[str]:
        """Put each skill back as it was before the person touched it, and return the places.
        A skill that an admin accepted stays everybody's, without its giver's name."""
        places = set(tx.column("SELECT place FROM skill_writes WHERE account = ?", account))
        for place in places:
            history = self.history(tx, place)
            for name, change in history.changed_by(account).items():
                history.roll_back(name, change)
                self._withdraw(history, name)
        self._disown(tx, "account", account)
        return places

    def erase_place(self, tx: Tx, place: str) -> None:
        if self._root(place).is_symlink():
            self._root(place).unlink()
        elif self._root(place).exists():
            shutil.rmtree(self._root(place))
        tx.run("DELETE FROM skill_writes WHERE place = ?", place)
        self._disown(tx, "place", place)

    def _root(self, place: str) -> Path:
        return place_folder(self._home, Place(place)) / "skills"

    def _of(self, place: str) -> list[Skill]:
        # Through a link, a chat could change a skill that is not its own.
        root = self._root(place)
        found = [] if root.is_symlink() else folders.discover(root, depth=1)
        return [skill for skill in found if not skill.folder.is_symlink()]

    def _remove(self, history: History, name: str) -> None:
        folders.restore(history.root / name, {})
        history.forget(name)
        self._withdraw(history, name)

    def _withdraw(self, history: History, name: str) -> None:
        sql = "DELETE FROM skill_offers WHERE place = ? AND name = ? AND files IS NOT NULL"
        history.tx.run(sql, history.place, name)

    def _disown(self, tx: Tx, column: str, value: str) -> None:
        tx.run(f"DELETE FROM skill_offers WHERE {column} = ? AND files IS NOT NULL", value)
        tx.run(f"UPDATE skill_offers SET account = '', place = '' WHERE {column} = ?", value)

    def _waiting(self, tx: Tx, id: str) -> tuple[str, str, str, Files]:
        sql = "SELECT id, name, place, files FROM skill_offers WHERE id = ? AND files IS NOT NULL"
        if row := tx.one(sql, strip_unstorable(id).strip().lower()):
            return row[0], row[1], row[2], folders.unpack(row[3])
        raise SkillError("No offer with that id is waiting.")

    def _check_room(self, tx: Tx, name: str, place: str, content: Files) -> None:
        """An offer may replace only an earlier one from the same place."""
        folder, taken = self._home / "skills" / name, named(self.shared(), name)
        sql = "SELECT 1 FROM skill_offers WHERE name = ? AND place = ? AND files IS NULL"
        # Files that are the offer's own were left by an acceptance that a crash cut short.
        if (taken and taken.folder != folder) or not (
            tx.one(sql, name, place) or folders.snapshot(folder).items() <= content.items()
        ):
            raise SkillError(f"Everybody's skills have the name {name} already. Choose another.")
