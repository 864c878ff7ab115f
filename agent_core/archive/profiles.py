"""The `profiles` table: the few lines that a person has chosen to show the bot in every chat."""

from agent_core.archive import people
from agent_core.archive.transaction import Tx
from agent_core.audience import Person
from common.ids import AccountId


def of_account(tx: Tx, account: AccountId) -> str:
    """Return an account's profile, or else that of an account linked to it, or nothing."""
    for own_account in people.person_of(tx, account).accounts:
        if text := stored_for(tx, own_account):
            return text
    return ""


def stored_for(tx: Tx, account: AccountId) -> str:
    """Return the profile that was set from this very account, or nothing."""
    return tx.value("SELECT text FROM profiles WHERE account = ?", account) or ""


def put(tx: Tx, person: Person, text: str) -> None:
    """Give a person one profile for all their accounts, or clear it with an empty text."""
    for account in person.accounts:
        delete(tx, account)
    if text:
        tx.run("INSERT INTO profiles VALUES (?, ?)", person.account, text)


def delete(tx: Tx, account: AccountId) -> None:
    tx.run("DELETE FROM profiles WHERE account = ?", account)
