"""Imports Hermes's skills, as skills for everybody."""

import hashlib
from pathlib import Path

from agent_core.skills import document, folders
from agent_core.skills.library import Skills, find_by_name
from agent_core.skills.types import Files, Skill, SkillError
from common import files
from common.i18n import tr
from gateway.importers.hermes import ledger
from gateway.importers.hermes.run import RAPPORT_HAS_ITS_OWN, ImportRun
from gateway.importers.hermes.values import as_list, lookup
from gateway.importers.report import SKILLS

_FOLDER = "skills"  # in both homes
_SWITCHED_OFF = tr("It is switched off in Hermes")
_BUNDLED = tr("These came with Hermes, unchanged, and are written for its tools")
_NOT_LOADABLE = tr("These lack front matter or a description, or repeat another skill's name")


async def import_skills(run: ImportRun) -> None:
    """Copy the skills that are switched on, except those that came with Hermes unchanged."""
    root = run.source.path / _FOLDER
    bundled = _read_bundled_fingerprints(root)
    disabled = as_list(lookup(run.source.config, "skills", "disabled"))
    skills = folders.discover(root)
    existing = Skills(run.home.path).shared()
    _report_unloadable(run, loaded=skills)

    for skill in skills:
        if await run.was_imported(ledger.skill_key(skill.name)):
            continue
        if skill.name in disabled:
            _skip(run, skill, _SWITCHED_OFF)
        elif bundled and _fingerprint(skill.folder) in bundled:
            _skip(run, skill, _BUNDLED)
        else:
            await _import_skill(run, skill, existing)

    if run.report.imported[SKILLS]:
        run.notify(
            tr(
                "Everybody can read the skills, as in Hermes. Look through {folder} "
                "for anything private.",
                folder=run.home.path / _FOLDER,
            )
        )


async def _import_skill(run: ImportRun, skill: Skill, existing: list[Skill]) -> None:
    destination = run.home.path / skill.folder.relative_to(run.source.path)
    content = _read_files(run, skill.folder)
    # Identical files at the destination are no clash: a run that was cut short left them.
    files_clash = not folders.snapshot(destination).items() <= content.items()
    namesake = find_by_name(existing, skill.name)
    name_clashes = namesake is not None and namesake.folder != destination
    if files_clash or name_clashes:
        _skip(run, skill, RAPPORT_HAS_ITS_OWN)
        return

    if not run.dry_run:
        folders.restore(destination, content)
    await run.mark_imported(ledger.skill_key(skill.name))
    run.count(SKILLS)


def _skip(run: ImportRun, skill: Skill, reason: str) -> None:
    run.skip(tr("skill {name}", name=skill.name), reason)


def _report_unloadable(run: ImportRun, loaded: list[Skill]) -> None:
    loaded_folders = {skill.folder for skill in loaded}
    for main_file in folders.find_main_files(run.source.path / _FOLDER):
        if main_file.parent not in loaded_folders:
            run.skip(str(main_file.relative_to(run.source.path)), _NOT_LOADABLE)


def _read_files(run: ImportRun, folder: Path) -> Files:
    """Return the files of a skill that Rapport takes, and report its links and large files."""
    listed = folders.list_files(folder)
    taken = {name: file for name, file in listed.items() if not _is_too_large(file)}
    for file in sorted(set(folder.rglob("*")) - set(taken.values())):
        if file.is_symlink() or (file.is_file() and _is_too_large(file)):
            reason = tr("A skill takes no links, and no file over 1 MiB")
            run.skip(str(file.relative_to(run.source.path)), reason)

    main_text = _read_main_file(run, folder)
    content = {name: file.read_bytes() for name, file in taken.items()}
    content[folders.MAIN] = main_text.encode()
    return content


def _is_too_large(file: Path) -> bool:
    return file.stat().st_size > folders.MAX_FILE_BYTES


def _read_main_file(run: ImportRun, folder: Path) -> str:
    """Return a skill's SKILL.md, put into the agentskills.io format where that is possible."""
    text = folders.read(folder, folders.MAIN)
    try:
        document.check_name(folder.name)
        # Conforming names a skill after its folder, so one with another name is left as it is.
        if document.parse(text).text("name") in ("", folder.name):
            return document.conform(folder.name, text)
    except SkillError as error:
        run.notify(
            tr(
                "The skill {name} loads, but is not in the format: {error}",
                name=folder.name,
                error=error,
            )
        )
    return text


def _read_bundled_fingerprints(root: Path) -> set[str]:
    """Return the fingerprints in Hermes's manifest, whose lines are `NAME:FINGERPRINT`."""
    manifest = files.read_text(root / ".bundled_manifest") or ""
    return {line.strip().partition(":")[2] for line in manifest.splitlines()}


def _fingerprint(folder: Path) -> str:
    """Hash a skill as Hermes's manifest does: MD5 over each file's path and bytes, by path."""
    md5 = hashlib.md5(usedforsecurity=False)
    for file in sorted(folder.rglob("*")):
        if file.is_file():
            md5.update(bytes(file.relative_to(folder)))
            md5.update(file.read_bytes())
    return md5.hexdigest()
