"""Accounts, their standing with the bot, and the links that make several of them one person."""

import time
import uuid
from typing import Literal, NamedTuple

from agent_core.archive.database import Tx
from agent_core.archive.messages import storable
from agent_core.audience import Audience, direct_place, is_direct

Standing = Literal["", "waiting", "allowed", "admin", "blocked"]


class Account(NamedTuple):
    account: str
    name: str
    person: str | None
    standing: Standing
    time_zone: str | None
    overhear: int
    created_at: float


_SELECT = f"SELECT {', '.join(Account._fields)} FROM accounts"


def get(tx: Tx, account: str) -> Account | None:
    row = tx.one(f"{_SELECT} WHERE account = ?", account)
    return Account(*row) if row else None


def everybody(tx: Tx) -> list[Account]:
    return [Account(*row) for row in tx.all(f"{_SELECT} ORDER BY created_at")]


def with_standing(tx: Tx, standing: Standing) -> list[Account]:
    rows = tx.all(f"{_SELECT} WHERE standing = ? ORDER BY created_at", standing)
    return [Account(*row) for row in rows]


def meet(tx: Tx, account: str, name: str = "") -> Account:
    """The account, created if it is new, with its name brought up to date."""
    name, known = storable(name), get(tx, account)
    if known is None:
        known = Account(account, name, None, "", None, 1, time.time())
        tx.run("INSERT INTO accounts VALUES (?, ?, ?, ?, ?, ?, ?)", *known)
    elif name and name != known.name:
        tx.run("UPDATE accounts SET name = ? WHERE account = ?", name, account)
        known = known._replace(name=name)
    return known


def set_standing(tx: Tx, account: str, standing: Standing, name: str = "") -> None:
    meet(tx, account, name)
    tx.run("UPDATE accounts SET standing = ? WHERE account = ?", standing, account)


def set_time_zone(tx: Tx, account: str, zone: str) -> None:
    meet(tx, account)
    tx.run("UPDATE accounts SET time_zone = ? WHERE account = ?", zone, account)


def set_overhear(tx: Tx, account: str, overhear: bool) -> None:
    meet(tx, account)
    tx.run("UPDATE accounts SET overhear = ? WHERE account = ?", int(overhear), account)


def opted_out(tx: Tx, account: str) -> bool:
    return bool(tx.one("SELECT 1 FROM accounts WHERE account = ? AND overhear = 0", account))


def linked(tx: Tx, account: str) -> tuple[str, ...]:
    """The same person's other accounts."""
    return tuple(
        tx.column(
            "SELECT other.account FROM accounts own JOIN accounts other ON other.person ="
            " own.person WHERE own.account = ? AND other.account <> own.account ORDER BY 1",
            account,
        )
    )


def accounts_of(tx: Tx, account: str) -> tuple[str, ...]:
    """All the person's accounts, this one first."""
    return (account, *linked(tx, account))


def audience_of(tx: Tx, place: str, account: str) -> Audience:
    return Audience(place, account, linked(tx, account) if is_direct(place) else ())


def alone(tx: Tx, account: str) -> Audience:
    """The audience of what only this person will read."""
    return audience_of(tx, direct_place(account), account)


def zone_of(tx: Tx, account: str) -> str | None:
    """The account's time zone, or else that of an account linked to it."""
    known = (get(tx, each) for each in accounts_of(tx, account))
    return next((each.time_zone for each in known if each and each.time_zone), None)


def link(tx: Tx, first: str, second: str) -> None:
    person = uuid.uuid4().hex
    for account in {*accounts_of(tx, first), *accounts_of(tx, second)}:
        meet(tx, account)
        tx.run("UPDATE accounts SET person = ? WHERE account = ?", person, account)


def unlink(tx: Tx, account: str) -> None:
    tx.run("UPDATE accounts SET person = NULL WHERE account = ?", account)
