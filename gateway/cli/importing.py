"""The `rapport import` command. It imports a Hermes home itself, and hands an export on."""

import argparse
import asyncio
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import track

from common.console import localize, say
from common.i18n import tr
from gateway.cli import import_report
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.importers.hermes.importer import import_home

Item = TypeVar("Item")

# The kinds of import that each flag goes with.
_EXPORTS = ("slack", "discord", "telegram")
_FLAGS = {"owner": ("hermes",), "workspace": ("slack",), "learn": _EXPORTS, "yes": _EXPORTS}


def run_command(home: Home, arguments: argparse.Namespace) -> int:
    """Run the import that a command line asks for, and return the exit status."""
    program = arguments.program
    for flag, programs in _FLAGS.items():
        if getattr(arguments, flag) and program not in programs:
            raise ConfigError(
                tr("--{flag} does not go with `import {program}`.", flag=flag, program=program)
            )
    if program == "hermes":
        return asyncio.run(
            run(
                home,
                arguments.source,
                owner=arguments.owner,
                dry_run=arguments.dry_run,
                as_json=arguments.json,
            )
        )
    if arguments.source is None:
        raise ConfigError(tr("Name the export: rapport import {program} PATH", program=program))

    from gateway.cli import import_export  # which loads every chat command, to know their names

    request = import_export.Request(
        platform=program,
        source=arguments.source,
        workspace=arguments.workspace or "",
        dry_run=arguments.dry_run,
        learn=arguments.learn,
        agreed=arguments.yes,
        as_json=arguments.json,
    )
    return import_export.run(home, request)


async def run(
    home: Home, source: Path | None, *, owner: str | None, dry_run: bool, as_json: bool
) -> int:
    """Import a Hermes home, and return the exit status, which is 1 if any part failed."""
    report = await import_home(
        home, source, owner=owner, dry_run=dry_run, track_progress=_show_progress
    )
    if as_json:
        print(json.dumps(import_report.to_json(report), indent=2))
    else:
        import_report.print_lines(report)
    for error in report.errors:
        say(tr("{error} Then import again.", error=error), file=sys.stderr)
    return 1 if report.errors else 0


def _show_progress(conversations: list[Item]) -> Iterable[Item]:
    return track(
        conversations,
        description=localize(tr("Conversations")),
        console=Console(stderr=True),
        disable=not sys.stderr.isatty(),
    )
