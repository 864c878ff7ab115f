"""The `honcho_workspace` table, whose one row says which Honcho workspace holds the mirror."""

from typing import NamedTuple

from agent_core.archive.transaction import Tx


class Workspace(NamedTuple):
    """The mirrored workspace. Every field is empty until the first audit."""

    stamp: str = ""  # `archive:filling`, which the workspace's metadata has too
    target: str = ""  # the URL and the workspace's name; empty until the stamp is written there
    switches: str = ""  # the observation switches at the last audit


def get(tx: Tx) -> Workspace:
    """Return what is known of the mirrored workspace."""
    row = tx.one("SELECT stamp, target, switches FROM honcho_workspace")
    return Workspace(*row) if row else Workspace()


def reset(tx: Tx, stamp: str) -> None:
    """Forget the workspace, and record the stamp that the next one is to be given."""
    tx.run("DELETE FROM honcho_workspace")
    tx.run("INSERT INTO honcho_workspace (stamp, target, switches) VALUES (?, '', '')", stamp)


def change_stamp(tx: Tx, stamp: str) -> None:
    """Record a stamp that no workspace has yet. An archive that was never mirrored is unchanged."""
    tx.run("UPDATE honcho_workspace SET stamp = ?, target = ''", stamp)


def mark_audited(tx: Tx, *, target: str, switches: str) -> None:
    """Record that an audit found the stamp at this target, with these switches in force."""
    tx.run("UPDATE honcho_workspace SET target = ?, switches = ?", target, switches)
