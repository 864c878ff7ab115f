"""`rapport people`: list, allow, block, export and erase, whether or not the bot runs."""

import argparse
import json
import sys

from adapters.messages import Chat, Sender
from agent_core.archive import people
from agent_core.archive.database import Database, Tx
from agent_core.archive.people import Standing
from agent_core.audience import Audience
from agent_core.memory import portrait
from gateway.access import erasing, pairing, roles
from gateway.cli.status import stores
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import load_config
from gateway.config.schema import Config
from gateway.config.secrets import load_secrets
from gateway.stores import honcho_of

_STANDINGS: dict[str, Standing] = {"allow": "allowed", "block": "blocked", "admin": "admin"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = ["list", *_STANDINGS, "export", "erase"]
    parser.add_argument("action", nargs="?", default="list", choices=actions)
    parser.add_argument("account", nargs="?", default="", help="such as telegram:101")
    parser.add_argument("--yes", action="store_true", help="confirm an erasure")
    parser.add_argument("--json", action="store_true", help="print JSON")


async def run(home: Home, arguments: argparse.Namespace) -> int:
    config, action = load_config(home), arguments.action
    async with stores(home, config) as (archive, shared):
        if action == "list":
            _show(await archive.read(_rows, config), arguments.json)
            return 0
        try:
            account = await archive.read(pairing.resolve, arguments.account)
            if standing := _STANDINGS.get(action):
                waited = await archive.write(pairing.settle, account, standing, config)
        except pairing.NoSuchAccount as error:
            raise ConfigError(str(error)) from None
        if standing:
            if waited and standing != "blocked":
                await pairing.welcome(shared, account)
            return _done(account, standing, arguments.json)
        if not await archive.read(people.get, account):
            raise ConfigError(f"Rapport knows no {account}. `rapport people` lists the accounts.")
        if action == "export":
            person = await archive.read(people.alone, account)
            derived = await _derived(archive, home, config, person)
            groups = await archive.read(portrait.groups, person)
            whole = await archive.read(portrait.export, home.path, person, derived, groups)
            sys.stdout.buffer.write(whole)
            return 0
        if not arguments.yes:
            raise ConfigError(f"This erases {account} and its linked accounts for good. Add --yes.")
        await erasing.erase_person(archive, shared, home, account)
        await erasing.scrub(archive, shared)
        return _done(account, "erased", arguments.json)


async def _derived(archive: Database, home: Home, config: Config, person: Audience) -> list[str]:
    honcho = honcho_of(home, lambda: config, load_secrets(home), archive)
    if honcho is None:
        return []
    try:
        return await honcho.everything(person)
    finally:
        await honcho.close()


def _rows(tx: Tx, config: Config) -> list[dict[str, str]]:
    rows = []
    for known in people.everybody(tx):
        sender = Sender.from_account(known.account)
        role = roles.role_of(sender, Chat(sender.platform, "", direct=True), config, known)
        waiting = role == roles.Role.STRANGER and known.standing == "waiting"
        shown = {"account": known.account, "role": "waiting" if waiting else role.name.lower()}
        linked = " ".join(people.linked(tx, known.account))
        rows.append(shown | {"name": known.name, "linked": linked})
    return rows


def _show(rows: list[dict[str, str]], as_json: bool) -> None:
    if as_json:
        print(json.dumps(rows, indent=1))
        return
    for row in rows:
        name = "".join(filter(str.isprintable, row["name"]))
        linked = f"  (also {row['linked']})" if row["linked"] else ""
        print(f"{row['account']:32} {row['role']:9} {name}{linked}")
    if not rows:
        print("Nobody has written to the bot yet.")


def _done(account: str, outcome: str, as_json: bool) -> int:
    print(
        json.dumps({"account": account, "outcome": outcome}) if as_json else f"{account}: {outcome}"
    )
    return 0
