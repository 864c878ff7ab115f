"""Sends a session's messages to Honcho, in order and exactly once.

Honcho has no idempotency key. So a batch is recorded in the ledger before it is sent, and the
session is counted before anything is added: the count says whether an unanswered batch arrived.
A batch that arrives after it was sent again spoils a later count, and the session is then refilled.
"""

import logging
from datetime import UTC, datetime
from http import HTTPStatus
from typing import NamedTuple

from honcho.api_types import MessageCreateParams

from agent_core.archive import messages
from agent_core.archive.messages import ArchivedMessage
from agent_core.honcho.api import mapping
from agent_core.honcho.api.errors import HonchoUnavailable
from agent_core.honcho.mirror.context import MirrorContext
from agent_core.honcho.mirror.session import SessionMirror
from common.ids import AccountId

log = logging.getLogger(__name__)

# Honcho's limits on a request and on a message.
_MAX_BATCH_SIZE = 100
_MAX_CHARACTERS = 25_000

_SERVER_ERRORS_BEFORE_PROBING = 3
_PROBE_ID = "probe"  # of the session and the peer that take the test writes


class MirrorDiverged(Exception):
    """Honcho holds other messages of a session than the ledger says."""


class MessagePart(NamedTuple):
    """As much of a message as fits in one of Honcho's."""

    position: int
    author: AccountId | None  # None for the assistant
    text: str
    at: float


class MessageSender:
    """Sends the messages of one session that Honcho does not have yet."""

    def __init__(self, context: MirrorContext, session: SessionMirror) -> None:
        self._context = context
        self._client = context.client
        self._session = session
        self._batch_size = _MAX_BATCH_SIZE
        self._has_probed = False

    async def send_all(self) -> None:
        """Send batches until none is left. A message that Honcho refuses is logged and skipped.

        Raises:
            MirrorDiverged: The session must be refilled.
        """
        if self._session.record.exists_in_honcho:
            await self._reconcile()
            await self._session.ensure_members()
        while batch := await self._read_batch():
            await self._send_batch(batch)
        if self._session.record.server_errors:
            await self._session.update(server_errors=0)

    async def _read_batch(self) -> list[MessagePart]:
        record = self._session.record
        # The last message may have been sent only in part, so it is read again.
        last_id = mapping.message_id_at(record.last_position)
        archived = await self._context.archive.read(
            messages.in_session,
            self._context.audience,
            record.session,
            after=last_id - 1,
            limit=self._batch_size + 1,
        )
        parts: list[MessagePart] = []
        for message in archived:
            parts += _split_message(message)
        unsent = [part for part in parts if part.position > record.last_position]
        return unsent[: self._batch_size]

    async def _send_batch(self, batch: list[MessagePart]) -> None:
        if not self._session.record.exists_in_honcho:
            await self._reconcile()  # a restored ledger may not know that Honcho has the session
        await self._session.ensure_members({part.author for part in batch if part.author})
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
        await self._session.update(parts_in_flight=len(batch))
        with self._client.translate_errors():
            await self._client.session(self._session.name).aio.add_messages(body)
        await self._session.update(
            parts_in_flight=0,
            parts_stored=self._session.record.parts_stored + len(batch),
            last_position=batch[-1].position,
        )

    async def _handle_server_error(
        self, batch: list[MessagePart], error: HonchoUnavailable
    ) -> None:
        """Tell an outage from content that Honcho fails on, since it answers both with a 500.

        The content is blamed only if it fails again just after a test write that worked.
        """
        server_errors = self._session.record.server_errors + 1
        await self._session.update(server_errors=server_errors)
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
            await self._session.update(parts_in_flight=0)
            return
        position = batch[0].position
        message_id = mapping.message_id_at(position)
        log.warning("Honcho refused message %d (%d), so it is left out", message_id, error.status)
        self._batch_size = _MAX_BATCH_SIZE
        await self._session.update(parts_in_flight=0, last_position=position)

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
        session = self._session
        record = session.record
        total, last_position = await self._client.count_messages(session.name)
        if total == record.parts_stored:
            if record.parts_in_flight:
                await session.mark_unconfirmed()
                await session.update(parts_in_flight=0)
            return False
        if (
            total == record.parts_stored + record.parts_in_flight
            and last_position is not None
            and last_position > record.last_position
        ):
            await session.update(parts_stored=total, last_position=last_position, parts_in_flight=0)
            return True
        log.warning(
            "Honcho holds %d messages of %s, not %d", total, session.name, record.parts_stored
        )
        raise MirrorDiverged


def _split_message(message: ArchivedMessage) -> list[MessagePart]:
    """Return a message's parts. An empty message has one, which is empty too."""
    text = mapping.sanitise(message.text)
    starts = range(0, len(text) or 1, _MAX_CHARACTERS)
    first_position = mapping.first_position(message.id)
    return [
        MessagePart(
            position=first_position + index,
            author=message.author,
            text=text[start : start + _MAX_CHARACTERS],
            at=message.at,
        )
        for index, start in enumerate(starts)
    ]
