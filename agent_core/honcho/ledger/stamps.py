"""The stamp that ties a Honcho workspace to one filling from one archive.

A stamp reads `archive:filling`, and is kept in both the ledger and the workspace's metadata. The
first half names the archive for good. The second changes whenever the mirror starts over.
"""

import secrets

from agent_core.archive import honcho_workspace
from agent_core.archive.transaction import Tx

_RANDOM_BYTES = 8


def archive_id_in(stamp: str) -> str:
    """Return the half of a stamp that names the archive. It is empty if the stamp is."""
    return stamp.partition(":")[0]


def make_next_stamp(stamp: str) -> str:
    """Return a stamp for a new filling from the same archive."""
    archive_id = archive_id_in(stamp) or secrets.token_hex(_RANDOM_BYTES)
    filling_id = secrets.token_hex(_RANDOM_BYTES)
    return f"{archive_id}:{filling_id}"


def start_new_filling(tx: Tx) -> None:
    """Have Honcho emptied and filled again, by taking a stamp that its workspace lacks.

    A restored archive needs this, because Honcho may hold what was said after the backup.
    """
    stamp = make_next_stamp(honcho_workspace.get(tx).stamp)
    honcho_workspace.change_stamp(tx, stamp)
