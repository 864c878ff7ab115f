"""`rapport doctor`: run every check, and name each fix."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from agent_core.archive.errors import ArchiveUnavailable, ArchiveUnusable
from common.console import say
from common.i18n import error_text, join, tr
from gateway.access import roles
from gateway.cli.checks import (
    dashboard,
    knowledge,
    model,
    permissions,
    profiles,
    prompt_conflicts,
    prompt_files,
    proxies,
    redis,
    services,
)
from gateway.cli.checks.finding import Finding
from gateway.cli.checks.prompt_conflicts import ChatVoices
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.proxies import export_proxies
from gateway.config.reading import has_model, load_config, missing_model_error, warnings_of
from gateway.config.schema import Config
from gateway.config.secrets import Secrets, load_secrets
from gateway.queues import embedded
from gateway.stores import create_honcho, open_archive


class _ArchiveResult(NamedTuple):
    findings: list[Finding]
    chat_voices: ChatVoices  # for the prompt's checks


async def run(home: Home, *, as_json: bool) -> int:
    """Print the findings, and return the exit code: 1 if anything has to be put right."""
    findings = await examine(home)
    failures = sum(finding.failed for finding in findings)
    if as_json:
        report = {"ok": not failures, "findings": [finding._asdict() for finding in findings]}
        print(json.dumps(report, indent=2))
    else:
        for finding in findings:
            say(finding.describe())
        print()
        say(tr("{count} to put right.", count=failures) if failures else tr("All is well."))
    return 1 if failures else 0


async def examine(home: Home) -> list[Finding]:
    """Run every check, and leave the home as it was."""
    findings = permissions.check(home)
    try:
        config = load_config(home)
        secrets = load_secrets(home)
        export_proxies(home)
    except ConfigError as error:
        message = join("\n", [error_text(error), tr("The other checks need this.")])
        return [*findings, Finding("config", "wrong", message)]

    findings += _check_config(config)
    findings += await proxies.check(config, secrets)
    findings += await _check_model(home, config, secrets)
    with _home_or_scratch(home, store=home.path / embedded.FOLDER_NAME) as redis_home:
        findings.append(await redis.check(redis_home, config))
    with _home_or_scratch(home, store=home.archive_file) as archive_home:
        archive = await _check_archive(archive_home, config, secrets)
    findings += archive.findings
    findings += await _check_platforms(config, secrets)
    findings += await dashboard.check(home, config.dashboard)

    prompt = prompt_files.read(home, config)
    findings += prompt_files.check(home, config, prompt)
    findings += prompt_conflicts.check(home, config, prompt.layers, archive.chat_voices)
    findings += profiles.check(home, secrets)
    return findings


@contextlib.contextmanager
def _home_or_scratch(home: Home, *, store: Path) -> Iterator[Home]:
    """Yield the home if the store is there, or else a temporary one in which to try creating it."""
    if os.path.lexists(store):
        yield home
        return
    with tempfile.TemporaryDirectory() as scratch:
        yield Home(Path(scratch), home.profile)


def _check_config(config: Config) -> list[Finding]:
    if warnings := warnings_of(config):
        return [Finding("config", "wrong", warning) for warning in warnings]
    return [Finding("config", "ok", tr("The settings and secrets can be read."))]


async def _check_model(home: Home, config: Config, secrets: Secrets) -> list[Finding]:
    if not has_model(home, secrets):
        return [Finding(model.MODEL, "wrong", error_text(missing_model_error(home)))]
    faults = await model.find_faults(config, secrets)
    return [
        *model.describe(config, secrets, faults),
        *model.check_prices(config.model),
        *model.check_budget(config),
    ]


async def _check_platforms(config: Config, secrets: Secrets) -> list[Finding]:
    if findings := await services.check_platforms(config, secrets):
        return findings
    return [Finding("platforms", "note", tr("None is on. `rapport setup` takes a bot token."))]


async def _check_archive(home: Home, config: Config, secrets: Secrets) -> _ArchiveResult:
    """Check the archive and its admins. Honcho is checked too, as the mirror of this archive."""
    findings = [Finding("archive", "ok", tr("It can be read and written."))]
    try:
        async with open_archive(home, config.database.url) as archive:
            chat_voices = await archive.read(prompt_conflicts.read_chat_voices)
            admins = await archive.read(roles.admins, config)
            findings += await archive.read(knowledge.check, config)
            if honcho := create_honcho(home, lambda: config, secrets, archive):
                try:
                    findings.append(await services.check_honcho(honcho))
                finally:
                    await honcho.close()
    except ArchiveUnavailable as error:
        return _ArchiveResult([Finding("archive", "down", error_text(error))], ChatVoices())
    except ArchiveUnusable as error:
        return _ArchiveResult([Finding("archive", "wrong", error_text(error))], ChatVoices())

    if secrets.has_bot and not admins:
        message = tr(
            "There is none yet. Start the bot, and send it the code that the console shows."
        )
        findings.append(Finding("admins", "note", message))
    return _ArchiveResult(findings, chat_voices)
