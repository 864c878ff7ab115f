"""The `rapport` program. A command's modules are imported only when it is the one asked for."""

import argparse
import contextlib
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from gateway.config.errors import ConfigError
from gateway.config.home import Home, locate_home

EX_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse(sys.argv[1:] if argv is None else argv)
    if arguments.version:
        from importlib.metadata import version

        print(f"rapport {version('rapport-gateway')}")
        return 0
    from agent_core.archive.errors import ArchiveUnavailable, ArchiveUnusable
    from common.files import UnreadableFile
    from gateway.backup import BackupError

    if isinstance(sys.stdout, io.TextIOWrapper):  # for an ASCII locale, and for a log's pipe
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    os.umask(0o077)  # all that Rapport writes is somebody's private business
    try:
        return _dispatch(locate_home(arguments.profile), arguments)
    except (ConfigError, UnreadableFile, ArchiveUnusable) as error:
        print(error, file=sys.stderr)
        return os.EX_CONFIG  # on which the systemd unit does not restart
    except ArchiveUnavailable as error:
        print(error, file=sys.stderr)
        return os.EX_UNAVAILABLE
    except BackupError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(file=sys.stderr)
        return EX_INTERRUPTED
    except BrokenPipeError:  # `rapport prompt | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def parse(argv: Sequence[str]) -> argparse.Namespace:
    anywhere = argparse.ArgumentParser("rapport", add_help=False, allow_abbrev=False)
    anywhere.add_argument("-p", "--profile", metavar="NAME", help="a separate bot of this name")
    parser = argparse.ArgumentParser(
        "rapport",
        parents=[anywhere],
        allow_abbrev=False,
        description="One Claude assistant for a whole community on Telegram, Discord and Slack. "
        "With no command, it sets itself up if need be and runs.",
        epilog="The bot lives in RAPPORT_HOME, by default ~/.rapport.",
    )
    parser.add_argument("--version", action="store_true", help="show the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, does: str, *, report: bool = False) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=does, description=does, parents=[anywhere])
        if report:
            added.add_argument("--json", action="store_true", help="print JSON")
        return added

    command("run", "run the bot, asking nothing")
    command("chat", "talk to the bot in this terminal, as an admin")
    command("setup", "check and save the API key and bot tokens")
    command("doctor", "check the set-up, and name each fix", report=True)
    command("prompt", "show each layer of the system prompt", report=True).add_argument(
        "--place", help="with this place's notes, skills and personality, such as dm:telegram:101"
    )
    command("status", "show the platforms, workers and queues", report=True)
    people = command("people", "list, allow, block, export and erase people")
    if "people" in argv:
        from gateway.cli.people import add_arguments

        add_arguments(people)
    move = command("import", "move a Hermes Agent home in", report=True)
    move.add_argument("program", choices=["hermes"])
    move.add_argument("source", nargs="?", type=_path, help="default: HERMES_HOME or ~/.hermes")
    move.add_argument("--owner", metavar="ACCOUNT", help="whose the shared notes are: telegram:101")
    move.add_argument("--dry-run", action="store_true", help="report, and change nothing")
    backup = command("backup", "save the whole bot to a file, also while it runs", report=True)
    backup.add_argument("file", nargs="?", type=_path, help="a new file, or a folder for it")
    restore = command("restore", "bring a bot back from a backup", report=True)
    restore.add_argument("file", type=_path)
    restore.add_argument("--force", action="store_true", help="replace the bot that is there")

    chosen, rest = anywhere.parse_known_args(argv)
    arguments = parser.parse_args(rest)
    arguments.profile = chosen.profile
    return arguments


def _path(typed: str) -> Path:
    return Path(os.path.expanduser(typed))  # noqa: PTH111  Path's own raises for an unknown user


def _dispatch(home: Home, arguments: argparse.Namespace) -> int:
    import asyncio

    home.refuse_root()
    match arguments.command:
        case None | "run" | "chat":
            return _serve(home, arguments.command)
        case "setup":
            from gateway.cli import setup

            return setup.run(home)
        case "doctor":
            from gateway.cli import doctor

            return asyncio.run(doctor.run(home, arguments.json))
        case "prompt":
            from gateway.cli import prompt

            return asyncio.run(prompt.run(home, arguments.place, arguments.json))
        case "status":
            from gateway.cli import status

            return asyncio.run(status.run(home, as_json=arguments.json))
        case "people":
            from gateway.cli import people

            return asyncio.run(people.run(home, arguments))
        case "import":
            from gateway.cli import importing

            options = {"owner": arguments.owner, "dry_run": arguments.dry_run}
            return asyncio.run(
                importing.run(home, arguments.source, as_json=arguments.json, **options)
            )
        case "backup":
            from gateway.cli.backup import backup

            return asyncio.run(backup(home, arguments.file, arguments.json))
        case _:
            from gateway.cli.backup import restore

            return asyncio.run(restore(home, arguments.file, arguments.force, arguments.json))


def _serve(home: Home, command: str | None) -> int:
    from gateway.config.reading import has_model, missing_model_error
    from gateway.config.secrets import load_secrets

    with home.occupied():
        secrets = load_secrets(home)
        if command != "run" and not (home.env_file.exists() and has_model(home, secrets)):
            from gateway.cli import setup

            # A piped chat's output is its replies alone.
            with contextlib.redirect_stdout(sys.stderr if command == "chat" else sys.stdout):
                setup.first_run(home, with_bots=command is None)
            secrets = load_secrets(home)
        if not has_model(home, secrets):
            raise missing_model_error(home)
        if command == "run" and not secrets.has_bot:
            raise ConfigError(
                "No platform is on. Give a bot token with `rapport setup` or in the environment, "
                "such as TELEGRAM_BOT_TOKEN. `rapport chat` needs none."
            )
        if command is None and not secrets.has_bot:
            print("There is no bot token, so this is the terminal chat. `rapport setup` adds one.")
        # Until the bot has its own handler: a container's PID 1 would ignore the signal.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        gc.disable()  # the imports make no garbage, and looking for it would slow the start
        from gateway.process import serve

        return serve(home, terminal=command == "chat" or not secrets.has_bot)
