"""`rapport doctor`: every check, each with its fix."""

import json
import logging
import os
import tempfile
from logging.handlers import BufferingHandler
from pathlib import Path

from agent_core.archive.errors import ArchiveUnavailable, ArchiveUnusable
from agent_core.prompt import layers, personality
from agent_core.skills.library import Skills
from gateway.access import roles
from gateway.cli.checks import Finding, permissions, puzzles, services
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import has_model, load_config, missing_model_error, warnings_of
from gateway.config.schema import Config
from gateway.config.secrets import Secrets, load_secrets
from gateway.stores import create_honcho, open_archive


async def run(home: Home, as_json: bool) -> int:
    findings = await examine(home)
    failed = sum(finding.failed for finding in findings)
    if as_json:
        print(json.dumps({"ok": not failed, "findings": [f._asdict() for f in findings]}, indent=2))
    else:
        print(*findings, f"\n{failed} to put right." if failed else "\nAll is well.", sep="\n")
    return 1 if failed else 0


async def examine(home: Home) -> list[Finding]:
    findings = permissions.check(home)
    try:
        config, secrets = load_config(home), load_secrets(home)
    except ConfigError as error:
        return [*findings, Finding("config", "wrong", f"{error}\nThe other checks need this.")]
    findings += [Finding("config", "wrong", warning) for warning in warnings_of(config)]
    findings.append(Finding("config", "ok", "The settings and secrets can be read."))
    # A store that is not there yet is tried elsewhere, so that a check adds nothing to the home.
    with tempfile.TemporaryDirectory() as scratch:
        elsewhere = Home(Path(scratch), home.profile)
        archive_home = home if os.path.lexists(home.archive_file) else elsewhere
        redis_home = home if os.path.lexists(home.path / "redis") else elsewhere
        answers = [await _model(home, config, secrets), await services.redis(redis_home, config)]
        archive, chats = await _archive(archive_home, config, secrets)
    no_platform = Finding("platforms", "note", "None is on. `rapport setup` takes a bot token.")
    findings += [*answers, *archive, *(await services.platforms(config, secrets) or [no_platform])]
    shared, complaints = _prompt(home, config)
    findings += [*complaints, *puzzles.voice(home, config, shared, chats)]
    return [*findings, *puzzles.profiles(home, secrets)]


async def _model(home: Home, config: Config, secrets: Secrets) -> Finding:
    if not has_model(home, secrets):
        return Finding("model", "wrong", str(missing_model_error(home)))
    return await services.model(config, secrets)


async def _archive(
    home: Home, config: Config, secrets: Secrets
) -> tuple[list[Finding], puzzles.Chats]:
    """Honcho is checked here too, since it must be the mirror of this archive."""
    findings = [Finding("archive", "ok", "It can be read and written.")]
    try:
        async with open_archive(home, config.database.url) as archive:
            chats = await archive.read(puzzles.chats)
            admins = await archive.read(roles.admins, config)
            if honcho := create_honcho(home, lambda: config, secrets, archive):
                findings.append(await services.honcho(honcho))
    except ArchiveUnavailable as error:
        return [Finding("archive", "down", str(error))], puzzles.Chats()
    except ArchiveUnusable as error:
        return [Finding("archive", "wrong", str(error))], puzzles.Chats()
    if secrets.has_bot and not admins:
        fix = "Start the bot, and send it the code that the console shows."
        findings.append(Finding("admins", "note", f"There is none yet. {fix}"))
    return findings, chats


def _prompt(home: Home, config: Config) -> tuple[list[layers.Layer], list[Finding]]:
    """The bot skips a file that it cannot use, and only logs why. Here that is a finding."""
    heard, log = BufferingHandler(2**31), logging.getLogger("agent_core")
    log.addHandler(heard)
    try:
        shared = layers.shared(home.path, config.agent, Skills(home.path).shared())
    finally:
        log.removeHandler(heard)
    faults = [record.getMessage() for record in heard.buffer]
    if (folder := config.agent.context_dir) and not (home.path / folder.expanduser()).is_dir():
        faults.append(f"There is no folder {folder}. Correct agent.context_dir.")
    overlay = personality.choose(config.agent, None, config.display.personality)
    fine = Finding("prompt", "ok", f"The overlay is: {overlay.name}. `rapport prompt` shows all.")
    return shared, [Finding("prompt", "wrong", fault) for fault in faults] or [fine]
