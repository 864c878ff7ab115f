"""The `rapport` program's commands and flags. They are public, and stay as they are."""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from common.console import localize
from common.i18n import tr


class _HelpFormatter(argparse.HelpFormatter):
    """Writes the help in the operator's language."""

    def add_text(self, text: str | None) -> None:
        super().add_text(text and localize(text))

    def _get_help_string(self, action: argparse.Action) -> str | None:
        return action.help and localize(action.help)


class _Parser(argparse.ArgumentParser):
    """A parser with that help. Those of its commands are of the same class."""

    def __init__(self, prog: str, **options: Any) -> None:
        super().__init__(prog, formatter_class=_HelpFormatter, **options)


class _Commands:
    """Adds commands to a parser, each with the flags that all commands have."""

    def __init__(self, parser: argparse.ArgumentParser) -> None:
        self._subparsers = parser.add_subparsers(dest="command", metavar="COMMAND")

    def add(self, name: str, summary: str, *, has_json: bool = False) -> argparse.ArgumentParser:
        command = self._subparsers.add_parser(
            name, help=summary, description=summary, parents=[_profile_parser()]
        )
        if has_json:
            command.add_argument("--json", action="store_true", help=tr("print JSON"))
        return command


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    """Read a command line. On `--help` or a mistake, print the usage and exit."""
    # `--profile` may stand before or after the command, so it is taken out first.
    profile_flag, rest = _profile_parser().parse_known_args(argv)
    arguments = _main_parser(argv).parse_args(rest)
    arguments.profile = profile_flag.profile
    return arguments


def _profile_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("rapport", add_help=False, allow_abbrev=False)
    parser.add_argument("-p", "--profile", metavar="NAME", help=tr("a separate bot of this name"))
    return parser


def _main_parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser = _Parser(
        "rapport",
        parents=[_profile_parser()],
        allow_abbrev=False,
        description=tr(
            "One Claude assistant for a whole community on Telegram, Discord and Slack. "
            "With no command, it sets itself up if need be and runs."
        ),
        epilog=tr("The bot lives in RAPPORT_HOME, by default ~/.rapport."),
    )
    parser.add_argument("--version", action="store_true", help=tr("show the version"))

    commands = _Commands(parser)
    commands.add("run", tr("run the bot, asking nothing"))
    commands.add("chat", tr("talk to the bot in this terminal, as an admin"))
    commands.add("setup", tr("choose the model and a budget, and save the key and bot tokens"))
    _add_doctor(commands)
    _add_prompt(commands)
    commands.add("status", tr("show the platforms, workers and queues"), has_json=True)
    commands.add("dashboard", tr("print a link that signs you in to the dashboard"))
    commands.add("demo", tr("try the dashboard on invented sample data, with no key"))
    _add_people(commands, argv)
    _add_knowledge(commands)
    _add_import(commands)
    _add_backup(commands)
    _add_restore(commands)
    return parser


def _add_doctor(commands: _Commands) -> None:
    command = commands.add("doctor", tr("check the set-up, and name each fix"), has_json=True)
    command.add_argument(
        "--live",
        action="store_true",
        help=tr("instead, try a short conversation with the model, after showing the cost"),
    )
    command.add_argument("--yes", action="store_true", help=tr("agree to that cost unasked"))


def _add_prompt(commands: _Commands) -> None:
    command = commands.add("prompt", tr("show each layer of the system prompt"), has_json=True)
    command.add_argument(
        "--place",
        help=tr("with this place's notes, skills and personality, such as dm:telegram:101"),
    )


def _add_people(commands: _Commands, argv: Sequence[str]) -> None:
    command = commands.add("people", tr("list, allow, block, export and erase people"))
    if "people" in argv:  # its module is slow to import, and no other command needs it
        from gateway.cli import people

        people.add_arguments(command)


def _add_knowledge(commands: _Commands) -> None:
    summary = tr("add, list, remove and search the documents that the bot answers from")
    actions = commands.add("knowledge", summary, has_json=True).add_subparsers(dest="action")

    def add_action(name: str, summary: str) -> argparse.ArgumentParser:
        action = actions.add_parser(name, help=summary, description=summary)
        # With no default of its own, it keeps a `--json` that stands before the action.
        action.add_argument(
            "--json", action="store_true", default=argparse.SUPPRESS, help=tr("print JSON")
        )
        return action

    add = add_action("add", tr("index a folder, a file or a site, or look at one again"))
    add.add_argument("location", metavar="PATH|URL")
    readers = add.add_mutually_exclusive_group()
    readers.add_argument("--community", metavar="NAME", help=tr("for this community alone"))
    readers.add_argument("--everybody", action="store_true", help=tr("for all, as it is at first"))
    add.add_argument("--base-url", metavar="URL", help=tr("where a folder's pages are published"))

    add_action("list", tr("show what has been added, and what cannot be read"))
    remove = add_action("remove", tr("take a folder, a file or a site out"))
    remove.add_argument("location", metavar="PATH|URL|NUMBER")

    search = add_action("search", tr("show the ten passages that match best"))
    search.add_argument("query", nargs="+")
    search.add_argument("--community", metavar="NAME", help=tr("only what this community reads"))


def _add_import(commands: _Commands) -> None:
    summary = tr("bring in a chat export's history, or a Hermes Agent home")
    command = commands.add("import", summary, has_json=True)
    command.add_argument("program", choices=["slack", "discord", "telegram", "hermes"])
    command.add_argument(
        "source",
        nargs="?",
        type=_expand_path,
        help=tr("a zip, a folder or a file; for hermes, by default HERMES_HOME or ~/.hermes"),
    )
    command.add_argument(
        "--owner", metavar="ACCOUNT", help=tr("hermes: whose the shared notes are: telegram:101")
    )
    command.add_argument("--dry-run", action="store_true", help=tr("report, and change nothing"))
    command.add_argument(
        "--workspace", metavar="ID", help=tr("slack: the workspace, if the export misleads")
    )
    command.add_argument(
        "--learn",
        action="store_true",
        help=tr("also summarise the history and send it to Honcho, after showing the cost"),
    )
    command.add_argument("--yes", action="store_true", help=tr("agree to that cost unasked"))


def _add_backup(commands: _Commands) -> None:
    summary = tr("save the whole bot to a file, also while it runs")
    command = commands.add("backup", summary, has_json=True)
    # Not a Path, which would drop the slash that marks a folder.
    command.add_argument(
        "file", nargs="?", type=os.path.expanduser, help=tr("a new file, or a folder for it")
    )


def _add_restore(commands: _Commands) -> None:
    command = commands.add("restore", tr("bring a bot back from a backup"), has_json=True)
    command.add_argument("file", type=_expand_path)
    command.add_argument("--force", action="store_true", help=tr("replace the bot that is there"))


def _expand_path(typed: str) -> Path:
    return Path(os.path.expanduser(typed))  # noqa: PTH111  Path's own raises for an unknown user
