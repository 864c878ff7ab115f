"""Sends a segment's messages to Honcho, in order and exactly once.

Honcho has no idempotency key. So a batch is recorded in the ledger before it is sent, and the
segment is counted before anything is added: the count says whether an unanswered batch arrived.
A batch that arrives after it was sent again spoils a later count, and the segment is then refilled.
"""

import logging
from datetime import UTC, datetime
from http import HTTPStatus

from honcho.api_types import MessageCreateParams

from agent_core.archive import honcho_segments
from agent_core.archive.transaction import Tx
from agent_core.honcho.api import mapping
from agent_core.honcho.api.errors import HonchoUnavailable
from agent_core.honcho.mirror import parts
from agent_core.honcho.mirror.context import MirrorContext
from agent_core.honcho.mirror.parts import MessagePart
from agent_core.honcho.mirror.segment import SegmentMirror

log = logging.getLogger(__name__)

_SERVER_ERRORS_BEFORE_PROBING = 3
_PROBE_ID = "probe"  # of the session and the peer that take the test writes


class MirrorDiverged(Exception):
    """Honcho holds other messages of a segment than the ledger says."""


class SessionRewritten(Exception):
    """Something in the session has just been edited or removed, which must be acted on first."""


class MessageSender:
    """Sends the messages of one segment that Honcho does not have yet."""

    def __init__(self, context: MirrorContext, segment: SegmentMirror) -> None:
        self._context = context
        self._client = context.client
        self._segment = segment
        self._batch_size = parts.PARTS_PER_SEGMENT
        self._has_probed = False

    async def send_all(self) -> bool:
        """Send all that the segment takes, and say whether messages are left for another.

        A message that Honcho refuses is logged and skipped.

        Raises:
            MirrorDiverged: The segment must be refilled.
            SessionRewritten: Nothing more may be sent in this run.
        """
        segment = self._segment
        if segment.record.exists_in_honcho:
            await self._reconcile()
            await segment.ensure_members()
        while True:
            fitting, goes_on = await self._context.archive.read(self._read_parts)
            unsent = [part for part in fitting if part.position > segment.record.last_position]
            if not unsent or segment.predates_opening:
                break
            batch = unsent[: self._batch_size]
            through = max(segment.record.hashed_through, batch[-1].position)
            await segment.update(
                hashed_through=through, parts_hash=parts.hash_parts(fitting, through=through)
            )
            await self._send_batch(batch)
        if segment.record.server_errors:
            await segment.update(server_errors=0)
        return goes_on and segment.record.last_position > 0

    def _read_parts(self, tx: Tx) -> tuple[list[MessagePart], bool]:
        """Return the parts that fit in the segment, and whether any follow what was sent."""
        record = self._segment.record
        # Read first, so that a message that comes in between is not taken for one that is left.
        goes_on = parts.has_unsent_parts(tx, record)
        fitting = parts.read_parts(
            tx, record, after=record.starts_after, limit=parts.PARTS_PER_SEGMENT
        )
        # Hashing the new words in place of those that were sent would hide the change.
        if honcho_segments.has_new_rewrite(tx, record.session):
            raise SessionRewritten
        return fitting, goes_on

    async def _send_batch(self, batch: list[MessagePart]) -> None:
        if not self._segment.record.exists_in_honcho:
            await self._reconcile()  # a restored ledger may not know that Honcho has the segment
        await self._segment.ensure_members({part.author for part in batch if part.author})
        try:
            await self._post(batch)
        except HonchoUnavailable as error:
            if error.status == HTTPStatus.INTERNAL_SERVER_ERROR:
                await self._handle_server_error(batch, error)
            elif error.is_content_refused:
                await self._handle_refusal(batch, error)
            else:
                raise

    async def _post(self, batch: list[MessagePart]) -> None:
        assistant = self._context.assistant
        body = [
            MessageCreateParams(
                peer_id=mapping.person_peer(part.author) if part.author else assistant,
                content=part.text,
                created_at=datetime.fromtimestamp(part.at, UTC),
                metadata={"place": assistant, "position": part.position},
            )
            for part in batch
        ]
        await self._segment.update(parts_in_flight=len(batch))
        with self._client.translate_errors():
            await self._client.session(self._segment.name).aio.add_messages(body)
        await self._segment.update(
            parts_in_flight=0,
            parts_stored=self._segment.record.parts_stored + len(batch),
            last_position=batch[-1].position,
        )

    async def _handle_server_error(
        self, batch: list[MessagePart], error: HonchoUnavailable
    ) -> None:
        """Tell an outage from content that Honcho fails on, since it answers both with a 500.

        The content is blamed only if it fails again just after a test write that worked.
        """
        server_errors = self._segment.record.server_errors + 1
        await self._segment.update(server_errors=server_errors)
        if server_errors < _SERVER_ERRORS_BEFORE_PROBING:
            raise error
        arrived = await self._reconcile()
        if arrived:
            return
        if self._has_probed:
            self._has_probed = False
            await self._handle_refusal(batch, error)
        else:
            await self._probe()
            self._has_probed = True

    async def _handle_refusal(self, batch: list[MessagePart], error: HonchoUnavailable) -> None:
        """Halve the next batch until the refused part is alone, and then skip it."""
        if len(batch) > 1:
            self._batch_size = len(batch) // 2
            await self._segment.update(parts_in_flight=0)
            return
        position = batch[0].position
        message_id = mapping.message_id_at(position)
        log.warning("Honcho refused message %d (%d), so it is left out", message_id, error.status)
        self._batch_size = parts.PARTS_PER_SEGMENT
        await self._segment.update(parts_in_flight=0, last_position=position)

    async def _probe(self) -> None:
        """Write an empty message, to see whether Honcho can store anything at all."""
        with self._client.translate_errors():
            empty = MessageCreateParams(peer_id=_PROBE_ID, content="")
            await self._client.session(_PROBE_ID).aio.add_messages(empty)

    async def _reconcile(self) -> bool:
        """Compare Honcho's count with the ledger, and say whether an unanswered batch arrived.

        Raises:
            MirrorDiverged: The count fits neither with that batch nor without it.
        """
        segment = self._segment
        record = segment.record
        total, last_position = await self._client.count_messages(segment.name)
        if total == record.parts_stored:
            if record.parts_in_flight:
                await segment.mark_unconfirmed()
                await segment.update(parts_in_flight=0)
            return False
        if (
            total == record.parts_stored + record.parts_in_flight
            and last_position is not None
            and last_position > record.last_position
        ):
            await segment.update(parts_stored=total, last_position=last_position, parts_in_flight=0)
            return True
        log.warning(
            "Honcho holds %d messages of %s, not %d", total, segment.name, record.parts_stored
        )
        raise MirrorDiverged
