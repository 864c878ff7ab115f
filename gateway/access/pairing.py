"""How strangers get in: the first admin by a code, everybody else by an admin's word."""

import re
from typing import TYPE_CHECKING

from adapters.messages import Message, Sender
from agent_core.archive import people
from agent_core.archive.database import Tx
from agent_core.archive.people import Standing
from gateway.access import roles
from gateway.access.places import settings_of
from gateway.config.schema import Config
from gateway.queues.shared import Shared

if TYPE_CHECKING:  # `rapport people` uses this module, and has no need of the SDK
    from gateway.bot import Bot

_ALERT_GAP = 60  # seconds between two strangers that the admins are told of one by one
_ACCOUNT = re.compile(r"(telegram|discord):\d{1,20}|slack:[A-Z0-9]{2,20}:[UW][A-Z0-9]{2,20}")
PAIRING = (
    "Hello! I talk only with people whom an admin has let in. I've passed on your request, with "
    "your id `{}`, and I'll write when it is granted."
)


class NoSuchAccount(Exception):
    """The message says how to name one."""


def plain(name: str) -> str:
    """Somebody's chosen name, unable to pass for the bot's own words or a link."""
    return "`" + (" ".join(name.replace("`", "'").split())[:64] or "no name") + "`"


async def claim(bot: "Bot", message: Message) -> bool:
    typed = (message.command.arguments if message.command else message.text).strip().upper()
    if not re.fullmatch(roles.CODE, typed):
        return False
    return await bot.archive.write(roles.claim_admin, message.sender, typed, bot.config)


async def greet(bot: "Bot", sender: Sender) -> str:
    """The one reply that a stranger gets."""
    account = sender.account
    news = f"{plain(sender.name)} asks to talk to me: `/allow {account}` or `/block {account}`."
    for slot in range(5):
        if await bot.shared.first(f"pairing-slot:{slot}", _ALERT_GAP):
            await bot.alert(f"pairing:{account}", news, 86400)
            break
    else:
        await bot.alert("pairing-rush", "More people are asking. `/allow` lists them all.", 3600)
    await bot.archive.write(people.set_standing, account, "waiting", sender.name)
    return PAIRING.format(account)


def resolve(tx: Tx, typed: str, beside: Sender | None = None) -> str:
    """An account from `telegram:101`, a mention, or a bare id on the platform of `beside`."""
    platform, colon, rest = typed.strip().partition(":")
    typed = (
        f"{platform.lower()}:{rest}" if colon else re.sub(r"^<@!?(\w+)(\|.*)?>$", r"\1", platform)
    )
    if people.get(tx, typed) or _ACCOUNT.fullmatch(typed):
        return typed
    if re.fullmatch(r"\d{1,20}|[UW][A-Z0-9]{2,20}", typed):
        known = [
            each.account for each in people.everybody(tx) if each.account.endswith(f":{typed}")
        ]
        own = Sender(beside.platform, typed, "", beside.workspace).account if beside else ""
        if beside and _ACCOUNT.fullmatch(own):
            return next((account for account in known if account.startswith(beside.platform)), own)
        if len(known) == 1:
            return known[0]
    raise NoSuchAccount("Name an account by its id, such as telegram:101 or slack:T01AB:U02CD.")


def settle(tx: Tx, account: str, standing: Standing, config: Config) -> bool:
    """Returns whether they had been waiting."""
    sender, known = Sender.from_account(account), people.get(tx, account)
    if sender.id in settings_of(sender.platform, config).admins:
        raise NoSuchAccount(f"{account} is an admin. Change that in config.yaml first.")
    people.set_standing(tx, account, standing)
    return bool(known and known.standing == "waiting")


async def welcome(shared: Shared, account: str) -> None:
    text = "An admin has let you in. What's on your mind?"
    await shared.mail.tell(Sender.from_account(account), f"welcome:{account}", text)
