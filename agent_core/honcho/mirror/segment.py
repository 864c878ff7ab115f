"""One segment's mirror in Honcho: its members, and its record in the ledger."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from honcho.api_types import SessionPeerConfig

from agent_core.archive import honcho_people, honcho_segments
from agent_core.archive.honcho_segments import UNKNOWN_SWITCHES, Segment, Sharing
from agent_core.honcho.api import mapping
from agent_core.honcho.ledger import places
from agent_core.honcho.mirror.context import MirrorContext
from common.ids import AccountId


class SegmentMirror:
    """A segment that is being mirrored, shared by the steps that send its messages and notes.

    Attributes:
        record: What Honcho holds of the segment. Change it only with `update`.
    """

    def __init__(self, context: MirrorContext, record: Segment) -> None:
        self._context = context
        self.record = record

    @property
    def name(self) -> str:
        """The segment's id in Honcho."""
        return mapping.segment_name(self.record)

    @property
    def predates_opening(self) -> bool:
        """Whether it has messages that were derived without the community that the chat is in.

        The community never joins such a segment, so closing the chat need not refill it.
        """
        has_messages = self.record.last_position > 0
        is_shared = self._context.community is not None
        return is_shared and has_messages and self.record.sharing != Sharing.JOINED

    async def update(self, **changes: Any) -> None:
        """Change fields of the record, and save it in the ledger."""
        self.record = replace(self.record, **changes)
        await self._context.write(honcho_segments.save, self.record)

    async def mark_unconfirmed(self) -> None:
        """Record that a request got no answer and has not arrived, but still may."""
        await self._context.write(places.schedule_recheck, self._context.place)
        await self.update(unconfirmed=True)

    async def ensure_members(self, accounts: Iterable[AccountId] = ()) -> None:
        """Have the assistants and these accounts in the segment, with the current switches.

        Honcho fixes a peer's switches when it joins, so it must join before it speaks.
        """
        context = self._context
        switches = mapping.encode_switches(context.observation)
        accounts_by_peer = {mapping.person_peer(account): account for account in accounts}
        present = self.record.members
        members = present | {context.assistant, *accounts_by_peer}
        sharing = self.record.sharing
        if context.community and not self.predates_opening:
            members |= {context.community_assistant}
            sharing = Sharing.JOINED
        newcomers = members - present
        outdated = present if self.record.switches != switches else frozenset()
        if not newcomers and not outdated:
            return

        for place in filter(None, (context.place, context.community)):
            await context.write(honcho_people.add, place, accounts_by_peer)
        await self.update(members=members, switches=UNKNOWN_SWITCHES, sharing=sharing)
        joining: list[Any] = [
            (peer, self._config_for(peer)) for peer in sorted(newcomers | outdated)
        ]
        with context.client.translate_errors():
            session = await context.client.sdk.aio.session(self.name, peers=joining)
            for peer in outdated:  # joining again leaves a member's switches as they were
                await session.aio.set_peer_configuration(peer, self._config_for(peer))
        await self.update(switches=switches)

    def _config_for(self, peer: str) -> SessionPeerConfig:
        context = self._context
        if context.community and peer == context.community_assistant:  # it never speaks
            observes = context.observation.ai.observeOthers
            return SessionPeerConfig(observe_me=False, observe_others=observes)
        is_assistant = peer == context.assistant
        switches = context.observation.ai if is_assistant else context.observation.user
        # Honcho allows ten observers in a session, so a group's members are never among them.
        may_observe = is_assistant or context.place.is_direct
        return SessionPeerConfig(
            observe_me=switches.observeMe,
            observe_others=switches.observeOthers and may_observe,
        )
