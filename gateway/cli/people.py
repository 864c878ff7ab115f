"""`rapport people`: list, allow, block, export and erase, whether or not the bot runs."""

import argparse
import contextlib
import json
import sys
from collections.abc import AsyncIterator
from typing import NamedTuple

from agent_core.archive.people import Standing
from common.console import localize, say
from common.i18n import tr
from common.ids import AccountId
from gateway.access.actor import OPERATOR
from gateway.access.errors import Refusal
from gateway.cleanup import Cleanup
from gateway.cli.stores import open_stores
from gateway.communities.directory import Directory
from gateway.communities.surveys import Surveys
from gateway.config.home import Home
from gateway.config.live import LiveConfig
from gateway.config.secrets import load_secrets
from gateway.services.members import Member, MemberService
from gateway.services.privacy import PrivacyService
from gateway.stores import create_honcho

_STANDINGS: dict[str, Standing] = {"allow": "allowed", "block": "blocked", "admin": "admin"}


class _Services(NamedTuple):
    members: MemberService
    privacy: PrivacyService


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = ["list", *_STANDINGS, "export", "erase"]
    parser.add_argument("action", nargs="?", default="list", choices=actions)
    parser.add_argument("account", nargs="?", default="", help=tr("such as telegram:101"))
    parser.add_argument("--yes", action="store_true", help=tr("confirm an erasure"))
    parser.add_argument("--json", action="store_true", help=tr("print JSON"))


async def run(home: Home, arguments: argparse.Namespace) -> int:
    """Carry out the action, and return the exit code."""
    async with _open_services(home) as services:
        await _act(services, arguments)
    return 0


@contextlib.asynccontextmanager
async def _open_services(home: Home) -> AsyncIterator[_Services]:
    live = LiveConfig(home)
    async with open_stores(home, live.current) as (archive, state):
        honcho = create_honcho(home, lambda: live.current, load_secrets(home), archive)
        cleanup = Cleanup(home.path, archive, state)
        directory = Directory(archive, live, Surveys(archive, state, live, cleanup))
        try:
            yield _Services(
                members=MemberService(archive, state, live, cleanup),
                privacy=PrivacyService(home.path, archive, state, cleanup, honcho, directory),
            )
        finally:
            if honcho:
                await honcho.close()


async def _act(services: _Services, arguments: argparse.Namespace) -> None:
    if arguments.action == "list":
        _print_members(await services.members.list_all(OPERATOR), as_json=arguments.json)
        return

    account = await services.members.resolve(OPERATOR, arguments.account)
    if arguments.action == "export":
        sys.stdout.buffer.write(await services.privacy.export_account(OPERATOR, account))
    elif arguments.action == "erase":
        if not arguments.yes:
            raise Refusal(
                tr(
                    "This erases {account} and its linked accounts for good. Add --yes.",
                    account=account,
                )
            )
        await services.privacy.erase_account(OPERATOR, account)
        _print_outcome(account, "erased", as_json=arguments.json)
    else:
        standing = _STANDINGS[arguments.action]
        await services.members.set_standing(OPERATOR, account, standing)
        _print_outcome(account, standing, as_json=arguments.json)


def _print_members(members: list[Member], *, as_json: bool) -> None:
    rows = [
        {
            "account": member.account,
            "role": "waiting" if member.is_waiting else member.role.name.lower(),
            "name": member.name,
            "linked": " ".join(member.linked),
        }
        for member in members
    ]
    if as_json:
        print(json.dumps(rows, indent=1))
        return
    for row in rows:
        name = "".join(filter(str.isprintable, row["name"]))  # it must not steer the terminal
        linked = tr("(also {accounts})", accounts=row["linked"]) if row["linked"] else ""
        print(f"{row['account']:32} {row['role']:9} {name}  {localize(linked)}".rstrip())
    if not rows:
        say(tr("Nobody has written to the bot yet."))


def _print_outcome(account: AccountId, outcome: str, *, as_json: bool) -> None:
    if as_json:
        print(json.dumps({"account": account, "outcome": outcome}))
    else:
        print(f"{account}: {outcome}")
