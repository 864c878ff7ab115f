"""Finds which segments an edit, a deletion or a block has changed, and starts their removal."""

from dataclasses import replace

from agent_core.archive import honcho_segments
from agent_core.archive.honcho_segments import (
    CONCLUSIONS_UNANSWERED,
    Rewrite,
    Segment,
)
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.honcho.ledger import removals
from agent_core.honcho.mirror import parts
from agent_core.honcho.mirror.conclusions import prune_conclusions
from agent_core.honcho.mirror.context import MirrorContext
from agent_core.honcho.mirror.segment import SegmentMirror


async def act_on_rewrites(context: MirrorContext) -> None:
    """Start a removal for each of a place's rewritten sessions. Until then it is not read."""
    place = context.place
    for rewrite in await context.archive.read(honcho_segments.new_rewrites_in, place):
        outdated = await context.archive.read(_find_outdated, place, rewrite)
        if not any(segment.is_first for segment in outdated):
            first = await context.archive.read(honcho_segments.first_of, place, rewrite.session)
            await prune_conclusions(context, SegmentMirror(context, first))
        await context.write(_start_removal, place, rewrite, outdated)


def _find_outdated(tx: Tx, place: Place, rewrite: Rewrite) -> list[Segment]:
    return [
        segment
        for segment in honcho_segments.all_of(tx, place, rewrite.session)
        if _may_still_receive_conclusions(segment) or parts.has_changed(tx, segment)
    ]


def _may_still_receive_conclusions(segment: Segment) -> bool:
    """Say whether a removed note could arrive after the pruning, which only a refill prevents."""
    is_unanswered = segment.conclusions_hash == CONCLUSIONS_UNANSWERED
    return segment.is_first and (is_unanswered or segment.unconfirmed)


def _start_removal(tx: Tx, place: Place, rewrite: Rewrite, outdated: list[Segment]) -> None:
    for segment in outdated:
        if segment.exists_in_honcho:
            removals.schedule_refill(tx, segment)
        else:  # an unblock can bring messages into a stretch that had none
            honcho_segments.save(tx, replace(segment, complete=False))
    first = honcho_segments.first_of(tx, place, rewrite.session)
    honcho_segments.save(tx, replace(first, rewrites=rewrite.rewrites))
    removals.begin(tx, place)
