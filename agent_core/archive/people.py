"""The `accounts` table: who the bot has met, and the links that make accounts one person."""

import time
import uuid
from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from agent_core.archive import blocks, filters, zone_disclosures
from agent_core.archive.transaction import Tx, placeholders
from agent_core.audience import Audience, Person, Place
from agent_core.text import strip_unstorable
from common.ids import AccountId

# What an admin has decided about an account. It is empty while only the config decides.
Standing = Literal["", "waiting", "allowed", "admin", "blocked"]


class Account(NamedTuple):
    """A row of `accounts`."""

    account: AccountId
    name: str
    person: str | None  # shared by linked accounts
    standing: Standing
    time_zone: str | None
    overhear: int  # 0 once they have opted out of being listened to in groups
    created_at: float


_SELECT = f"SELECT {', '.join(Account._fields)} FROM accounts"


def get(tx: Tx, account: AccountId) -> Account | None:
    """Return an account, or None if the bot has not met it."""
    row = tx.one(f"{_SELECT} WHERE account = ?", account)
    return Account(*row) if row else None


def in_any_workspace(tx: Tx, platform: str, user_id: str) -> AccountId | None:
    """Return the account that has a user id, on a platform whose accounts name a workspace."""
    found: AccountId | None = tx.value(
        "SELECT MIN(account) FROM accounts WHERE account LIKE ?", f"{platform}:%:{user_id}"
    )
    return found


def among(tx: Tx, accounts: Collection[AccountId]) -> dict[AccountId, Account]:
    """Return those of the accounts that the bot has met."""
    wanted = filters.one_of("account", list(accounts))
    rows = tx.all(f"{_SELECT} WHERE {wanted.sql}", *wanted.parameters)
    return {row[0]: Account(*row) for row in rows}


def everybody(tx: Tx) -> list[Account]:
    """Return every account, oldest first."""
    return [Account(*row) for row in tx.all(f"{_SELECT} ORDER BY created_at")]


def with_standing(tx: Tx, standing: Standing) -> list[Account]:
    """Return the accounts that have one standing, oldest first."""
    rows = tx.all(f"{_SELECT} WHERE standing = ? ORDER BY created_at", standing)
    return [Account(*row) for row in rows]


def register(tx: Tx, account: AccountId, name: str = "") -> Account:
    """Create the account if it is new, bring its name up to date, and return it."""
    name = strip_unstorable(name)
    known = get(tx, account)
    if known is None:
        known = Account(
            account=account,
            name=name,
            person=None,
            standing="",
            time_zone=None,
            overhear=1,
            created_at=time.time(),
        )
        tx.run(f"INSERT INTO accounts VALUES ({placeholders(known)})", *known)
    elif name and name != known.name:
        tx.run("UPDATE accounts SET name = ? WHERE account = ?", name, account)
        known = known._replace(name=name)
    return known


def register_past(tx: Tx, names: Mapping[AccountId, str]) -> None:
    """Register the authors of past messages. A name that is known already is newer, and stays."""
    known = among(tx, names)
    for account, name in names.items():
        if account not in known or not known[account].name:
            register(tx, account, name)


def set_standing(tx: Tx, account: AccountId, standing: Standing, name: str = "") -> None:
    """Record that an account is waiting, allowed, an admin or blocked."""
    register(tx, account, name)
    tx.run("UPDATE accounts SET standing = ? WHERE account = ?", standing, account)


def set_time_zone(tx: Tx, account: AccountId, zone: str | None) -> None:
    """Save an account's IANA time zone, or clear it with None."""
    if register(tx, account).time_zone != zone:
        zone_disclosures.clear(tx, account)  # no group has heard the new one
    tx.run("UPDATE accounts SET time_zone = ? WHERE account = ?", zone, account)


def set_overhear(tx: Tx, account: AccountId, overhear: bool) -> None:
    """Record whether the bot may keep what an account says to others in groups."""
    register(tx, account)
    tx.run("UPDATE accounts SET overhear = ? WHERE account = ?", int(overhear), account)


def opted_out(tx: Tx, account: AccountId) -> bool:
    """Say whether an account has asked not to be listened to in groups."""
    return tx.exists("SELECT 1 FROM accounts WHERE account = ? AND overhear = 0", account)


def is_blocked(tx: Tx, account: AccountId | None) -> bool:
    """Say whether an admin has blocked an account. None stands for the assistant."""
    return tx.exists("SELECT 1 FROM accounts WHERE account = ? AND standing = 'blocked'", account)


def is_hidden_in(tx: Tx, account: AccountId | None, place: Place) -> bool:
    """Say whether a block, bot-wide or a moderator's, hides an account's words in a place."""
    return account is not None and (is_blocked(tx, account) or blocks.hides(tx, account, place))


def linked(tx: Tx, account: AccountId) -> tuple[AccountId, ...]:
    """Return the same person's other accounts."""
    others = tx.column(
        "SELECT other.account FROM accounts own JOIN accounts other ON other.person = own.person"
        " WHERE own.account = ? AND other.account <> own.account ORDER BY 1",
        account,
    )
    return tuple(others)


def person_of(tx: Tx, account: AccountId) -> Person:
    """Return an account together with those linked to it."""
    return Person(account, linked(tx, account))


def audience_of(tx: Tx, place: Place, account: AccountId) -> Audience:
    """Return the audience of a reply to an account in a place."""
    return Audience(place, account, linked(tx, account) if place.is_direct else ())


def zone_of(tx: Tx, account: AccountId) -> str | None:
    """Return the account's time zone, or else that of an account linked to it."""
    for own_account in person_of(tx, account).accounts:
        known = get(tx, own_account)
        if known and known.time_zone:
            return known.time_zone
    return None


def link(tx: Tx, first: AccountId, second: AccountId) -> None:
    """Make two accounts, and all those linked to either, one person."""
    person = uuid.uuid4().hex
    for account in {*person_of(tx, first).accounts, *person_of(tx, second).accounts}:
        register(tx, account)
        tx.run("UPDATE accounts SET person = ? WHERE account = ?", person, account)


def unlink(tx: Tx, account: AccountId) -> None:
    """Take one account out of its person. The others stay linked."""
    tx.run("UPDATE accounts SET person = NULL WHERE account = ?", account)


def anonymise(tx: Tx, account: AccountId) -> None:
    """Erase an account's name, links and time zone. Its standing and its opt-out still hold."""
    tx.run(
        "UPDATE accounts SET name = '', person = NULL, time_zone = NULL WHERE account = ?", account
    )
