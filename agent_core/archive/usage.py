"""Tokens and cost, by account and by day (UTC)."""

from datetime import UTC, datetime
from typing import NamedTuple

from agent_core.archive.database import Tx
from agent_core.audience import marks

BACKGROUND, TOTAL = "", "*"


class Spend(NamedTuple):
    calls: int = 0
    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0

    @property
    def prompt_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens


_SUMS = ", ".join(f"COALESCE(SUM({name}), 0)" for name in Spend._fields)


def day(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d}"


def record(tx: Tx, account: str, spend: Spend, at: float) -> None:
    growth = ", ".join(f"{name} = usage.{name} + excluded.{name}" for name in Spend._fields)
    tx.many(
        f"INSERT INTO usage VALUES (?, ?, {marks(spend)})"
        f" ON CONFLICT (account, day) DO UPDATE SET {growth}",
        [(day(at), payer, *spend) for payer in (account, TOTAL)],
    )


def since(tx: Tx, accounts: tuple[str, ...], at: float) -> Spend:
    """From the start of the day that holds `at`."""
    sql = f"SELECT {_SUMS} FROM usage WHERE account IN ({marks(accounts)}) AND day >= ?"
    *counts, cost = tx.all(sql, *accounts, day(at))[0]
    return Spend._make([*map(int, counts), float(cost)])


def dearest(tx: Tx, at: float, limit: int) -> list[tuple[str, float]]:
    sql = "SELECT account, cost FROM usage WHERE day = ? AND account <> ? ORDER BY 2 DESC LIMIT ?"
    return [(account, cost) for account, cost in tx.all(sql, day(at), TOTAL, limit)]


def erase_account(tx: Tx, account: str, now: float) -> None:
    """Today's row stays, or erasing oneself would lift the daily limit."""
    tx.run("DELETE FROM usage WHERE account = ? AND day < ?", account, day(now))
