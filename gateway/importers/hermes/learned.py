"""What Hermes learned: its skills, for everybody, and its one pair of notes, for their owner."""

import functools
import hashlib
import time
from pathlib import Path

from agent_core.archive import note_writes, people, sessions
from agent_core.archive.messages import NO_TURN
from agent_core.archive.note_writes import NoteWrite, Target
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.notes import entries as notes
from agent_core.notes.store import Notes
from agent_core.skills import document, folders
from agent_core.skills.library import Skills, find_by_name
from agent_core.skills.types import Files, SkillError
from common import files
from common.ids import AccountId, ConversationId, SessionId
from gateway.importers.hermes.move import Move, digest, remember
from gateway.importers.hermes.settings import KEPT
from gateway.importers.hermes.source import dig, listed


async def bring_notes(move: Move) -> None:
    for target, name in notes.FILE_NAMES.items():
        entries = notes.split(files.read_text(move.source.path / "memories" / name) or "")
        if entries and not move.owner:
            reason = "Hermes kept one set of notes for all people. Say whose they are with --owner"
            move.leave(f"memories/{name}", reason)
        elif move.owner:
            keys = {entry: f"note {move.owner} {target} {entry}" for entry in entries}
            fresh = {entry: key for entry, key in keys.items() if await move.recall(key) is None}
            if fresh:
                await move.write(
                    functools.partial(_add_notes, move, AccountId(move.owner), target, fresh)
                )
                move.imported["notes"] += len(fresh)


def _add_notes(move: Move, owner: AccountId, target: Target, fresh: dict[str, str], tx: Tx) -> None:
    """Recorded as the `memory` tool would, so that they are mirrored and can be erased."""
    place, store = Place.direct(owner), Notes(move.home.path)
    session, now = SessionId(digest("notes", owner)), time.time()
    people.register(tx, owner)
    sessions.add_imported(
        tx, session, place, ConversationId(f"notes:{owner}"), opened_at=now, closed_at=now
    )
    for entry, key in fresh.items():
        note_writes.add(
            tx, NoteWrite(digest(key), place, session, NO_TURN, owner, target, None, entry, now)
        )
        remember(tx, key)
    entries = list(dict.fromkeys([*store.load(place, target), *fresh]))
    if not move.dry_run:
        store.save(place, target, entries)


async def bring_skills(move: Move) -> None:
    root = move.source.path / "skills"
    manifest = (files.read_text(root / ".bundled_manifest") or "").splitlines()
    bundled = {line.strip().partition(":")[2] for line in manifest}
    disabled = listed(dig(move.source.config, "skills", "disabled"))
    found, present = folders.discover(root), Skills(move.home.path).shared()
    for main in folders.find_main_files(root):
        if all(skill.folder != main.parent for skill in found):
            reason = "These lack front matter or a description, or repeat another skill's name"
            move.leave(str(main.relative_to(move.source.path)), reason)
    for skill in found:
        thing, target = (
            f"skill {skill.name}",
            move.home.path / "skills" / skill.folder.relative_to(root),
        )
        if await move.recall(thing) is not None:
            continue
        if skill.name in disabled:
            move.leave(thing, "It is switched off in Hermes")
        elif bundled and _fingerprint(skill.folder) in bundled:
            move.leave(thing, "These came with Hermes, unchanged, and are written for its tools")
        else:
            content = _content(move, skill.folder)
            twin = find_by_name(present, skill.name)
            # The same files there were left by a run that was cut short.
            clashes = not folders.snapshot(target).items() <= content.items()
            if clashes or (twin and twin.folder != target):
                move.leave(thing, KEPT)
                continue
            if not move.dry_run:
                folders.restore(target, content)
            await move.record(thing)
            move.imported["skills"] += 1
    if move.imported["skills"]:
        move.notices.append(
            f"Everybody can read the skills, as in Hermes. Look through {move.home.path}/skills "
            "for anything private."
        )


def _content(move: Move, folder: Path) -> Files:
    wanted = {
        path: file
        for path, file in folders.list_files(folder).items()
        if file.stat().st_size <= folders.MAX_FILE_BYTES
    }
    for file in sorted(set(folder.rglob("*")) - set(wanted.values())):
        if file.is_symlink() or (file.is_file() and file.stat().st_size > folders.MAX_FILE_BYTES):
            thing = str(file.relative_to(move.source.path))
            move.leave(thing, "A skill takes no links, and no file over 1 MiB")
    text = folders.read(folder, folders.MAIN)
    try:
        document.check_name(folder.name)
        if document.parse(text).text("name") in ("", folder.name):
            text = document.conform(folder.name, text)
    except SkillError as error:
        move.notices.append(f"The skill {folder.name} loads, but is not in the format: {error}")
    return {path: file.read_bytes() for path, file in wanted.items()} | {
        folders.MAIN: text.encode()
    }


def _fingerprint(folder: Path) -> str:
    """As in Hermes's manifest: MD5 over each file's path and bytes, in path order."""
    parts = (
        bytes(file.relative_to(folder)) + file.read_bytes()
        for file in sorted(folder.rglob("*"))
        if file.is_file()
    )
    return hashlib.md5(b"".join(parts), usedforsecurity=False).hexdigest()
