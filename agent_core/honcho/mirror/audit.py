"""Notices a Honcho that is new, moved or emptied, and has the mirror send what it lacks.

The audit compares the workspace's stamp with the ledger's, as `ledger.stamps` describes.
"""

import logging
from typing import NamedTuple

from honcho.api_types import PeerCardConfiguration, SummaryConfiguration, WorkspaceConfiguration

from agent_core.archive import (
    honcho_cards,
    honcho_dialectics,
    honcho_places,
    honcho_segments,
    honcho_workspace,
    sessions,
)
from agent_core.archive.database import Database
from agent_core.archive.honcho_workspace import Workspace
from agent_core.archive.transaction import Tx
from agent_core.honcho.api.client import INFERRED_LEVELS, HonchoClient
from agent_core.honcho.api.errors import HonchoUnavailable
from agent_core.honcho.ledger import removals, stamps
from common.i18n import tr

log = logging.getLogger(__name__)

_STAMP_KEY = "rapport"  # in the workspace's metadata


class _Expected(NamedTuple):
    """What the ledger says that Honcho has."""

    workspace: Workspace
    session_count: int


async def check_workspace(archive: Database, client: HonchoClient) -> dict[str, object]:
    """Check that the workspace may be used, and return its metadata.

    Raises:
        HonchoUnavailable: Honcho is down, refuses the key, or mirrors another archive there.
    """
    with client.translate_errors():
        metadata = await client.sdk.aio.get_metadata()
    mirrored_archive = stamps.archive_id_in(str(metadata.get(_STAMP_KEY, "")))
    known = await archive.read(honcho_workspace.get)
    if mirrored_archive and mirrored_archive != stamps.archive_id_in(known.stamp):
        raise HonchoUnavailable(
            tr(
                "The workspace {workspace} of Honcho at {url} mirrors another archive. Give this"
                " bot its own with honcho.workspace, or delete that one in Honcho.",
                workspace=client.workspace,
                url=client.display_url,
            )
        )
    return metadata


async def audit_workspace(archive: Database, client: HonchoClient, switches: str) -> None:
    """Compare the workspace with the ledger, and mark whatever it lacks as due.

    Args:
        switches: The observation switches that are configured now.
    """
    expected = await archive.read(_read_expected)
    metadata = await check_workspace(archive, client)
    session_count = await _count_sessions(client)
    await _configure_workspace(client)

    stamp = expected.workspace.stamp
    if metadata.get(_STAMP_KEY) != stamp:
        stamp = await archive.write(
            _start_over, expected.workspace, has_old_sessions=session_count > 0
        )
        log.info("Filling the Honcho workspace %s from the archive", client.workspace)
        if session_count:  # the last filling's communities had other peers, which no removal knows
            await client.delete_matching(level=INFERRED_LEVELS)
        with client.translate_errors():
            await client.sdk.aio.set_metadata(metadata | {_STAMP_KEY: stamp})

    audited = Workspace(stamp=stamp, target=client.target, switches=switches)
    lacks_sessions = session_count < expected.session_count
    await archive.write(_finish_audit, audited, lacks_sessions=lacks_sessions)


async def _count_sessions(client: HonchoClient) -> int:
    with client.translate_errors():
        page = await client.sdk.aio.sessions(size=1)
    return page.total or 0


async def _configure_workspace(client: HonchoClient) -> None:
    wanted = WorkspaceConfiguration(
        # Honcho's consolidation would otherwise overwrite the cards that the mirror writes.
        peer_card=PeerCardConfiguration(create=False),
        # Nothing reads Honcho's own summaries, and each is a call to its model.
        summary=SummaryConfiguration(enabled=False),
    )
    with client.translate_errors():
        current = await client.sdk.aio.get_configuration()
        if (current.peer_card, current.summary) != (wanted.peer_card, wanted.summary):
            await client.sdk.aio.set_configuration(wanted)


def _read_expected(tx: Tx) -> _Expected:
    return _Expected(honcho_workspace.get(tx), honcho_segments.count_with_messages(tx))


def _start_over(tx: Tx, known: Workspace, *, has_old_sessions: bool) -> str:
    """Have everything sent again, and return the stamp to give the workspace."""
    current = honcho_workspace.get(tx)
    if current.stamp != known.stamp:  # another worker got here first
        return current.stamp

    # Workers that finish an interrupted start must all write the same stamp.
    was_interrupted = bool(known.stamp) and not known.target
    stamp = known.stamp if was_interrupted else stamps.make_next_stamp(known.stamp)
    honcho_workspace.reset(tx, stamp)
    sessions.mark_mirror_lost(tx)
    honcho_segments.delete_all(tx)
    honcho_places.finish_all_sharing(tx)
    honcho_cards.mark_all_stale(tx)
    if has_old_sessions:  # they are from an earlier filling, which has missed every removal since
        for place in sessions.all_places(tx):
            removals.begin(tx, place)
    return stamp


def _finish_audit(tx: Tx, audited: Workspace, *, lacks_sessions: bool) -> None:
    known = honcho_workspace.get(tx)
    if known.stamp != audited.stamp:  # another worker has started over meanwhile
        return
    if lacks_sessions:
        # The mirror counts a segment's messages before it adds any, and so finds which are gone.
        honcho_segments.mark_all_incomplete(tx)
        sessions.mark_all_changed(tx, honcho_segments.existing_session_ids(tx))
    elif known.switches != audited.switches:
        sessions.mark_all_changed(tx, honcho_segments.existing_open_session_ids(tx))
    honcho_workspace.mark_audited(tx, target=audited.target, switches=audited.switches)
    honcho_dialectics.delete_for_closed_sessions(tx)
