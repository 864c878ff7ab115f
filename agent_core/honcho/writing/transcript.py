"""A session's messages, copied in order and exactly once.

Honcho has no idempotency key. So a batch is noted before it is sent, and the session is counted
before anything is added: the count says whether an unanswered batch arrived. A batch that arrives
after it was sent again spoils a later count, and the session is then filled afresh.
"""

import logging
from datetime import UTC, datetime
from typing import Any, NamedTuple

from honcho.api_types import MessageCreateParams, SessionPeerConfig

from agent_core.archive import messages, sessions
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Place
from agent_core.honcho import HonchoUnavailable, ledger, mapping
from agent_core.honcho.client import REFUSED
from agent_core.honcho.writing.visit import Visit

log = logging.getLogger(__name__)

MAX_BATCH = 100
MAX_CHARACTERS = 25_000
_PATIENCE = 3  # 500s before a batch's content is suspected
_PROBE = "probe"


class Diverged(Exception):
    """Honcho's copy is not what the ledger says."""


class Piece(NamedTuple):
    position: int
    account: str  # empty for the assistant
    text: str
    at: float


class Transcript:
    def __init__(self, visit: Visit, held: ledger.Copy) -> None:
        self._visit, self._client = visit, visit.client
        self.held = held

    async def send(self) -> None:
        if self.held.members:
            await self._count()
            await self.join(set())
        size, probed = MAX_BATCH, False
        while batch := await self._visit.archive.read(_unsent, self.held, size):
            if not self.held.members:
                await self._count()
            await self.join({piece.account for piece in batch})
            try:
                await self._post(batch)
                continue
            except HonchoUnavailable as error:
                status = error.status
                if status == 500:
                    await self.note(failures=self.held.failures + 1)
                if status not in REFUSED and (status != 500 or self.held.failures < _PATIENCE):
                    raise
            if status == 500:
                if await self._count():
                    continue
                # It is the content's fault only if it fails again just after a write that worked.
                if probed := not probed:
                    await self._probe()
                    continue
            if len(batch) > 1:
                size = len(batch) // 2
                await self.note(in_flight=0)
            else:
                size = MAX_BATCH
                number = batch[0].position // mapping.PIECES_PER_MESSAGE
                log.warning("Honcho refused message %d (%d), so it is left out", number, status)
                await self.note(in_flight=0, through=batch[0].position)
        if self.held.failures:
            await self.note(failures=0)

    async def join(self, accounts: set[str]) -> None:
        """Have the assistant and these accounts in the session, with the switches as they are
        now. Honcho fixes a peer's flags when it joins, so it must join before it speaks."""
        switches = mapping.switches(self._visit.observation)
        people = {mapping.person(account): account for account in accounts if account}
        present = set(self.held.members.split())
        members = present | {self._visit.assistant, *people}
        outdated = present if self.held.switches != switches else set()
        if not (joining := (members - present) | outdated):
            return
        await self._visit.write(_meet, self._visit.place, people)
        await self.note(members=" ".join(sorted(members)), switches="")
        with self._client.calling():
            flags: list[Any] = [(peer, self._flags(peer)) for peer in sorted(joining)]
            session = await self._client.sdk.aio.session(self.held.name, peers=flags)
            for peer in outdated:
                await session.aio.set_peer_configuration(peer, self._flags(peer))
        await self.note(switches=switches)

    async def note(self, **changes: Any) -> None:
        self.held = self.held._replace(**changes)
        await self._visit.write(ledger.save, self.held)

    async def doubt(self) -> None:
        """A request got no answer and has not arrived, but it still may."""
        await self._visit.write(ledger.recheck_later, self._visit.place)
        await self.note(doubted=1)

    def _flags(self, peer: str) -> SessionPeerConfig:
        visit = self._visit
        ours = peer == visit.assistant
        side = visit.observation.ai if ours else visit.observation.user
        # Honcho allows ten observers a session, so a group's members are never among them.
        watching = side.observeOthers and (ours or Place(visit.place).is_direct)
        return SessionPeerConfig(observe_me=side.observeMe, observe_others=watching)

    async def _count(self) -> bool:
        """Compare Honcho's copy with the ledger. True if an unanswered batch had arrived."""
        held = self.held
        total, last = await self._client.tail(held.name)
        if total == held.pieces:
            if held.in_flight:
                await self.doubt()
                await self.note(in_flight=0)
            return False
        if total == held.pieces + held.in_flight and isinstance(last, int) and last > held.through:
            await self.note(pieces=total, through=last, in_flight=0)
            return True
        log.warning("Honcho holds %d messages of %s, not %d", total, held.name, held.pieces)
        raise Diverged

    async def _post(self, batch: list[Piece]) -> None:
        assistant = self._visit.assistant
        body = [
            MessageCreateParams(
                peer_id=mapping.person(piece.account) if piece.account else assistant,
                content=piece.text,
                created_at=datetime.fromtimestamp(piece.at, UTC),
                metadata={"place": assistant, "position": piece.position},
            )
            for piece in batch
        ]
        await self.note(in_flight=len(batch))
        with self._client.calling():
            await self._client.session(self.held.name).aio.add_messages(body)
        pieces = self.held.pieces + len(batch)
        await self.note(in_flight=0, pieces=pieces, through=batch[-1].position)

    async def _probe(self) -> None:
        with self._client.calling():
            empty = MessageCreateParams(peer_id=_PROBE, content="")
            await self._client.session(_PROBE).aio.add_messages(empty)


def _meet(tx: Tx, place: str, people: dict[str, str]) -> None:
    tx.many(
        "INSERT INTO honcho_people VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
        [(peer, place, account) for peer, account in people.items()],
    )


def _unsent(tx: Tx, held: ledger.Copy, size: int) -> list[Piece]:
    session = sessions.get(tx, held.session)
    assert session
    begun = held.through // mapping.PIECES_PER_MESSAGE
    found = []
    for message in messages.in_session(
        tx, Audience.of_place(session.place), session.id, after=begun - 1, limit=size + 1
    ):
        text = mapping.sendable(message.text)
        account = message.account if message.role == "user" else ""
        first = message.id * mapping.PIECES_PER_MESSAGE
        for position, start in enumerate(range(0, len(text) or 1, MAX_CHARACTERS), first):
            if position > held.through:
                part = text[start : start + MAX_CHARACTERS]
                found.append(Piece(position, account, part, message.at))
    return found[:size]
