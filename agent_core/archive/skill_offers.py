"""The `skill_offers` table: skills that people have offered to everybody.

While an offer waits, its row holds a copy of the skill as JSON, which is what an admin reviews.
An accepted one loses the copy and stays, as the record of where that shared skill came from.
"""

from collections.abc import Sequence
from typing import NamedTuple

from agent_core.archive import filters
from agent_core.archive.transaction import Tx, placeholders
from agent_core.audience import Place
from common.ids import AccountId


class SkillOffer(NamedTuple):
    """An offer, without its copy of the skill."""

    id: str
    name: str
    description: str  # empty once it is accepted
    account: AccountId  # who gave it
    place: Place  # where the skill was learned
    at: float


_COLUMNS = ", ".join(SkillOffer._fields)
_WAITING = "files IS NOT NULL"
_ACCEPTED = "files IS NULL"


def _select(tx: Tx, condition: str, *parameters: object) -> list[SkillOffer]:
    sql = f"SELECT {_COLUMNS} FROM skill_offers WHERE {condition} ORDER BY at, id"
    offers = [SkillOffer(*row) for row in tx.all(sql, *parameters)]
    return [offer._replace(place=Place(offer.place)) for offer in offers]


def add(tx: Tx, offer: SkillOffer, files_json: str) -> None:
    """Store an offer that waits for an admin."""
    row = [*offer, files_json]
    tx.run(f"INSERT INTO skill_offers ({_COLUMNS}, files) VALUES ({placeholders(row)})", *row)


def all_waiting(tx: Tx) -> list[SkillOffer]:
    """Return every offer that waits for an admin, oldest first."""
    return _select(tx, _WAITING)


def get_waiting(tx: Tx, offer_id: str) -> SkillOffer | None:
    """Return the offer with this id, if it is still waiting."""
    found = _select(tx, f"id = ? AND {_WAITING}", offer_id)
    return found[0] if found else None


def waiting_from(tx: Tx, place: Place) -> list[SkillOffer]:
    """Return the waiting offers of a place's skills, oldest first."""
    return _select(tx, f"place = ? AND {_WAITING}", place)


def waiting_by(tx: Tx, accounts: Sequence[AccountId]) -> list[SkillOffer]:
    """Return the waiting offers that these accounts made, in any place, oldest first."""
    theirs = filters.one_of("account", accounts)
    return _select(tx, f"{theirs.sql} AND {_WAITING}", *theirs.parameters)


def all_from(tx: Tx, place: Place) -> list[SkillOffer]:
    """Return the offers of a place's skills, waiting or accepted, oldest first."""
    return _select(tx, "place = ?", place)


def get_accepted(tx: Tx, name: str) -> SkillOffer | None:
    """Return the offer by which a shared skill came, if it came by one."""
    found = _select(tx, f"name = ? AND {_ACCEPTED}", name)
    return found[0] if found else None


def files_json(tx: Tx, offer: SkillOffer) -> str | None:
    """Return an offer's copy of the skill, or None once it is accepted."""
    stored: str | None = tx.value("SELECT files FROM skill_offers WHERE id = ?", offer.id)
    return stored


def mark_accepted(tx: Tx, offer: SkillOffer) -> None:
    """Record that an offer was accepted, in place of any earlier one of that name."""
    tx.run(f"DELETE FROM skill_offers WHERE name = ? AND {_ACCEPTED}", offer.name)
    tx.run("UPDATE skill_offers SET files = NULL, description = '' WHERE id = ?", offer.id)


def delete(tx: Tx, offer: SkillOffer) -> None:
    tx.run("DELETE FROM skill_offers WHERE id = ?", offer.id)


def withdraw(tx: Tx, place: Place, name: str) -> None:
    """Delete the waiting offer of one of a place's skills, if there is one."""
    tx.run(f"DELETE FROM skill_offers WHERE place = ? AND name = ? AND {_WAITING}", place, name)


def erase_account(tx: Tx, account: AccountId) -> None:
    """Delete an account's waiting offers, and take its name off the accepted ones."""
    tx.run(f"DELETE FROM skill_offers WHERE account = ? AND {_WAITING}", account)
    tx.run("UPDATE skill_offers SET account = '', place = '' WHERE account = ?", account)


def erase_place(tx: Tx, place: Place) -> None:
    """Delete a place's waiting offers, and erase where its accepted ones came from."""
    tx.run(f"DELETE FROM skill_offers WHERE place = ? AND {_WAITING}", place)
    tx.run("UPDATE skill_offers SET account = '', place = '' WHERE place = ?", place)
