"""The `rapport` program: runs one command, and turns its errors into exit codes.

A command's modules are imported only when it is the one asked for, so that start-up stays quick.
"""

import argparse
import contextlib
import io
import os
import sys
from collections.abc import Sequence

from common import console
from common.i18n import error_text
from gateway.cli.arguments import parse_arguments
from gateway.config.errors import ConfigError
from gateway.config.home import Home, locate_home

EX_FAILURE = 1
EX_INTERRUPTED = 130  # what a shell reports after Ctrl-C


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, by default the process's own, and return the exit code."""
    console.choose_language()  # the locale's, until the config has been read
    if isinstance(sys.stdout, io.TextIOWrapper):
        # An ASCII locale must be able to show any text, and a log's pipe needs each line at once.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    arguments = parse_arguments(sys.argv[1:] if argv is None else argv)
    if arguments.version:
        _print_version()
        return 0
    os.umask(0o077)  # all that Rapport writes is somebody's private business
    return _run_and_report_errors(arguments)


def _print_version() -> None:
    from importlib.metadata import version

    print(f"rapport {version('rapport-gateway')}")


def _run_and_report_errors(arguments: argparse.Namespace) -> int:
    from agent_core.archive.errors import ArchiveUnavailable, ArchiveUnusable
    from common.files import UnreadableFile
    from gateway.access.errors import Refusal
    from gateway.backup import BackupError

    try:
        if arguments.command == "demo":  # it must not so much as read the home
            from gateway.cli import demo

            return demo.run()
        home = locate_home(arguments.profile)
        home.refuse_root()
        if arguments.command not in (None, "run", "chat"):  # these read the config only once
            _use_configured_language(home)
        _export_proxies(home, arguments)
        return _run_command(home, arguments)
    except (ConfigError, Refusal, UnreadableFile, ArchiveUnusable) as error:
        return _fail(error, os.EX_CONFIG)  # on which the systemd unit does not restart
    except ArchiveUnavailable as error:
        return _fail(error, os.EX_UNAVAILABLE)
    except BackupError as error:
        return _fail(error, EX_FAILURE)
    except KeyboardInterrupt:
        print(file=sys.stderr)  # ends the line that shows ^C
        return EX_INTERRUPTED
    except BrokenPipeError:  # as in `rapport prompt | head`
        # Python flushes standard output as it exits, and that would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def _use_configured_language(home: Home) -> None:
    from gateway.config.reading import load_config

    # A command that needs the config reports its fault, and the others must work in spite of it.
    with contextlib.suppress(ConfigError):
        console.choose_language(load_config(home).display.language)


def _export_proxies(home: Home, arguments: argparse.Namespace) -> None:
    stays_inside = arguments.command in ("backup", "prompt", "restore", "status")
    reports_faults_itself = arguments.command == "doctor" and not arguments.live
    if not (stays_inside or reports_faults_itself):
        from gateway.config.proxies import export_proxies

        export_proxies(home)


def _fail(error: Exception, exit_code: int) -> int:
    console.say(error_text(error), file=sys.stderr)
    return exit_code


def _run_command(home: Home, arguments: argparse.Namespace) -> int:
    import asyncio

    match arguments.command:
        case None:
            from gateway.cli import serve

            return serve.run_default(home)
        case "run":
            from gateway.cli import serve

            return serve.run_service(home)
        case "chat":
            from gateway.cli import serve

            return serve.run_chat(home)
        case "setup":
            from gateway.cli import setup

            return setup.run(home)
        case "doctor" if arguments.live:
            from gateway.cli.live import command

            return command.run(home, as_json=arguments.json, agreed=arguments.yes)
        case "doctor":
            from gateway.cli import doctor

            return asyncio.run(doctor.run(home, as_json=arguments.json))
        case "prompt":
            from gateway.cli import prompt

            return asyncio.run(prompt.run(home, arguments.place, as_json=arguments.json))
        case "status":
            from gateway.cli import status

            return asyncio.run(status.run(home, as_json=arguments.json))
        case "dashboard":
            from gateway.cli import dashboard

            return asyncio.run(dashboard.run(home))
        case "people":
            from gateway.cli import people

            return asyncio.run(people.run(home, arguments))
        case "knowledge":
            from gateway.cli import knowledge

            return asyncio.run(knowledge.run(home, arguments))
        case "import":
            from gateway.cli import importing

            return importing.run_command(home, arguments)
        case "backup":
            from gateway.cli.backup import backup

            return asyncio.run(backup(home, arguments.file, arguments.json))
        case _:  # "restore": the parser lets no other through
            from gateway.cli.backup import restore

            return asyncio.run(restore(home, arguments.file, arguments.force, arguments.json))
