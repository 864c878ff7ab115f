"""The `pruning_start` table: since when this archive has been run by a Rapport that prunes it."""

from agent_core.archive.transaction import Tx


def get_or_set(tx: Tx, now: float) -> float:
    """Return when pruning first ran, which is now if it never has."""
    tx.run("INSERT INTO pruning_start SELECT ? WHERE NOT EXISTS (SELECT 1 FROM pruning_start)", now)
    return float(tx.value("SELECT at FROM pruning_start"))
