"""The `zone_disclosures` table: the groups in which an account has given its time zone."""

from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from common.ids import AccountId


def exists(tx: Tx, account: AccountId, place: Place) -> bool:
    sql = "SELECT 1 FROM zone_disclosures WHERE account = ? AND place = ?"
    return tx.exists(sql, account, place)


def add(tx: Tx, account: AccountId, place: Place) -> None:
    tx.run("INSERT INTO zone_disclosures VALUES (?, ?) ON CONFLICT DO NOTHING", account, place)


def copy(tx: Tx, source: Place, place: Place) -> None:
    """Let a place know the zones that were given in another."""
    for account in tx.column("SELECT account FROM zone_disclosures WHERE place = ?", source):
        add(tx, account, place)


def clear(tx: Tx, account: AccountId) -> None:
    """Forget where an account gave its zone, as when the zone changes."""
    tx.run("DELETE FROM zone_disclosures WHERE account = ?", account)


def erase_place(tx: Tx, place: Place) -> None:
    tx.run("DELETE FROM zone_disclosures WHERE place = ?", place)
