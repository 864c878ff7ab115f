"""Notices a Honcho that is new, moved or emptied, and marks what it lacks as due.

The workspace carries a stamp, `archive:filling`. The first half names our archive for good, and
the second changes whenever the ledger starts over.
"""

import logging

from honcho.api_types import PeerCardConfiguration, WorkspaceConfiguration

from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx
from agent_core.honcho import HonchoUnavailable, ledger
from agent_core.honcho.client import Client

log = logging.getLogger(__name__)

_KEY = "rapport"
_MARK_DUE = "UPDATE sessions SET changes = changes + 1 WHERE"
_HELD = "id IN (SELECT session FROM honcho_sessions WHERE members <> '')"


async def check(archive: Database, client: Client) -> dict[str, object]:
    """The workspace's metadata, if Honcho takes the key and mirrors no other archive there."""
    with client.calling():
        metadata = await client.sdk.aio.get_metadata()
    owner = ledger.stamp_owner(str(metadata.get(_KEY, "")))
    if owner and owner != ledger.stamp_owner((await archive.read(ledger.workspace)).stamp):
        raise HonchoUnavailable(
            f"The workspace {client.workspace} of Honcho at {client.shown} mirrors another archive."
            " Give this bot its own with honcho.workspace, or delete that one in Honcho."
        )
    return metadata


async def audit(archive: Database, client: Client, switches: str) -> None:
    known, held = await archive.read(lambda tx: (ledger.workspace(tx), _count_held(tx)))
    metadata = await check(archive, client)
    with client.calling():
        found = (await client.sdk.aio.sessions(size=1)).total or 0
    stamp = known.stamp
    if metadata.get(_KEY) != stamp:
        stamp = await archive.write(_start_over, known, leftovers=found > 0)
        log.info("Filling the Honcho workspace %s from the archive", client.workspace)
        # Honcho's consolidation would overwrite our cards.
        configuration = WorkspaceConfiguration(peer_card=PeerCardConfiguration(create=False))
        with client.calling():
            await client.sdk.aio.set_configuration(configuration)
            await client.sdk.aio.set_metadata(metadata | {_KEY: stamp})
    audited = ledger.Workspace(stamp, client.target, switches)
    await archive.write(_finish, audited, lacking=found < held)


def _count_held(tx: Tx) -> int:
    return int(tx.value("SELECT COUNT(*) FROM honcho_sessions WHERE pieces > 0"))


def _start_over(tx: Tx, known: ledger.Workspace, leftovers: bool) -> str:
    current = ledger.workspace(tx)
    if current.stamp != known.stamp:  # another worker got here first
        return current.stamp
    # Workers that finish an interrupted start must all write the same stamp.
    stamp = known.stamp
    if known.target or not stamp:
        stamp = ledger.next_stamp(stamp)
    tx.run("DELETE FROM honcho_workspace")
    tx.run("INSERT INTO honcho_workspace VALUES (?, '', '')", stamp)
    tx.run(f"{_MARK_DUE} mirrored > 0")
    tx.run("DELETE FROM honcho_sessions")
    tx.run("UPDATE honcho_cards SET version = ?", ledger.CARD_STALE)
    if leftovers:  # of an earlier filling, which has missed every removal since
        for place in tx.column("SELECT DISTINCT place FROM sessions"):
            ledger.begin_removal(tx, place)
    return stamp


def _finish(tx: Tx, audited: ledger.Workspace, lacking: bool) -> None:
    known = ledger.workspace(tx)
    if known.stamp != audited.stamp:
        return
    if lacking:  # the mirror counts a session before it adds to it, and so finds which
        tx.run(f"{_MARK_DUE} {_HELD}")
    elif known.switches != audited.switches:
        tx.run(f"{_MARK_DUE} closed_at IS NULL AND {_HELD}")
    tx.run("UPDATE honcho_workspace SET target = ?, switches = ?", audited.target, audited.switches)
    tx.run(
        "DELETE FROM honcho_dialectics"
        " WHERE session NOT IN (SELECT id FROM sessions WHERE closed_at IS NULL)"
    )
