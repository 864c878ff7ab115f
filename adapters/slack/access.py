"""Asks Slack who can read a channel, and what a person can read."""

import asyncio
import logging
import time
from collections.abc import Iterable
from dataclasses import replace

from adapters import recent
from adapters.errors import PlatformError
from adapters.messages import Chat
from adapters.readers import Channel, Membership, Restriction
from adapters.recent import Recent
from adapters.slack import PLATFORM, people
from adapters.slack.api import WebApi
from adapters.slack.errors import Rejected
from adapters.slack.members import ChannelMembers, fetch_channels, is_private
from adapters.slack.payloads import RawChannel, RawUser
from adapters.slack.people import Roster

log = logging.getLogger(__name__)

MESSAGE_SECONDS = 2.0  # the longest that a message waits to learn whether its channel has guests
ROSTER_SECONDS = 20.0  # the longest that anything else waits for the list of people


def restriction_of(channel: RawChannel, *, has_outsiders: bool) -> Restriction:
    """Return what keeps a channel from being read by just the workspace's full members."""
    if has_outsiders or _is_shared(channel):
        return "outsiders"
    return "private" if is_private(channel) else ""


def bare_chat(channel_id: str, team_id: str) -> Chat:
    """Return as much of a chat as its id tells."""
    return Chat(
        platform=PLATFORM.name,
        id=channel_id,
        direct=channel_id.startswith("D"),
        workspace=team_id,
    )


class AccessLookup:
    """Looks up channels and their readers. Only on the worker that listens do events reach it."""

    def __init__(self, api: WebApi, team_id: str) -> None:
        self._api = api
        self._team_id = team_id
        self.roster = Roster(api, team_id)
        self._members = ChannelMembers(api, self.roster)
        self._forgotten_at = 0.0  # when anything was last forgotten
        self.forget_all()

    async def close(self) -> None:
        """Stop the readings that are under way."""
        await self._members.close()
        await self.roster.close()

    # What the gateway asks

    async def channels(self) -> list[Channel]:
        """Return the channels and group DMs that the bot is in."""
        records = await self._fetch_own_channels()
        unshared = [record for record in records if not _is_shared(record)]
        await self._members.prepare(unshared, patience=ROSTER_SECONDS)
        return [await self._describe(record) for record in records]

    async def membership(self, user_id: str) -> Membership:
        """Return what a person may do in the channels that the bot is in."""
        user = await people.fetch_user(self._api, user_id)
        if user is None or not people.belongs_to(user, self._team_id):
            return Membership()
        if user.get("deleted") or user.get("is_invited_user"):
            return Membership()
        is_member = not people.is_guest(user)

        records = self._own_channels.get(self._team_id)
        if records is None:
            records = await self._fetch_own_channels()
        readable = {one["id"] for one in records if is_member and not is_private(one)}
        if len(readable) < len(records):
            readable |= {one["id"] for one in await fetch_channels(self._api, user_id)}
        records = [one for one in records if one["id"] in readable]
        return Membership(
            is_member=is_member,
            readable=tuple(one["id"] for one in records),
            writable=tuple(one["id"] for one in records if _may_post(user, one)),
        )

    async def is_public(self, chat: Chat) -> bool:
        """Return whether every full member of the workspace, and nobody else, can read the chat."""
        if chat.direct:
            return False
        try:
            record = self._records.get(chat.id)
            if record is None or chat.id not in self._just_fetched:
                record = await self._fetch_record(chat.id)
            return await self._is_open(record, patience=ROSTER_SECONDS)
        except Rejected:  # the channel is gone, or hidden from the bot
            return False

    # What a message needs

    async def find_record(self, channel_id: str, *, fresh: bool = False) -> RawChannel:
        """Return a channel's record. If Slack refuses, it holds only the id."""
        if not fresh and (record := self._records.get(channel_id)):
            return record
        try:
            return await self._fetch_record(channel_id, patiently=True)
        except Rejected as error:
            log.info("Nothing is known of channel %s: %s", channel_id, error)
            unknown = RawChannel(id=channel_id)
            self._records[channel_id] = unknown
            return unknown

    async def find_chat(self, channel_id: str) -> Chat:
        """Return the chat that a message names. It is not public unless that is known in time."""
        chat = bare_chat(channel_id, self._team_id)
        if chat.direct:
            return chat
        record = await self.find_record(channel_id)
        try:
            async with asyncio.timeout(MESSAGE_SECONDS):
                is_open = await self._is_open(record, patience=MESSAGE_SECONDS)
        except (PlatformError, TimeoutError) as error:
            cause = str(error) or "Slack is slow"
            log.warning("Channel %s counts as closed for one message: %s", channel_id, cause)
            is_open = False
        return self._chat_of(record, public=is_open)

    async def note_writer(self, channel_id: str, user: RawUser) -> bool:
        """Take note of who wrote in a channel. Return whether it newly proves to have outsiders."""
        if not people.is_outsider(user, self._team_id):
            return False
        record = await self.find_record(channel_id)
        was_known = _is_shared(record) or self._members.known_to_have_outsiders(record)
        self.roster.update(user)
        self._members.note_outsider(channel_id, user["id"])
        return not was_known

    # What events bring

    def forget(self, channel_id: str) -> None:
        """Drop what is known of one channel."""
        self._records.discard(channel_id)
        self._own_channels.discard(self._team_id)
        self._forgotten_at = time.monotonic()
        self._members.forget(channel_id)

    def forget_all(self) -> None:
        """Drop all that is known, since events may have been missed."""
        # These two go by channel id.
        self._records: Recent[str, RawChannel] = Recent(people.REUSE_SECONDS)
        self._just_fetched: Recent[str, bool] = Recent(recent.ACCESS_SECONDS)
        self._own_channels: Recent[str, list[RawChannel]] = Recent(recent.ACCESS_SECONDS)
        self._forgotten_at = time.monotonic()
        self._members.forget_all()
        self.roster.forget()

    async def _is_open(self, record: RawChannel, *, patience: float) -> bool:
        if restriction_of(record, has_outsiders=False):  # its members need not be read
            return False
        return not await self._restriction(record, patience=patience)

    async def _restriction(self, record: RawChannel, *, patience: float) -> Restriction:
        has_outsiders = False
        if not _is_shared(record):
            has_outsiders = await self._members.has_outsiders(record, patience=patience)
        return restriction_of(record, has_outsiders=has_outsiders)

    async def _describe(self, record: RawChannel) -> Channel:
        restriction = await self._restriction(record, patience=ROSTER_SECONDS)
        members = await self._members.of(record["id"]) if is_private(record) else ()
        return Channel(
            chat=self._chat_of(record, public=not restriction),
            restriction=restriction,
            grants=_grants(record, members),
            takes_posts=_takes_posts(record) and not record.get("is_read_only"),
        )

    def _chat_of(self, record: RawChannel, *, public: bool) -> Chat:
        has_name = record.get("name") and not record.get("is_mpim")
        title = f"#{record['name']}" if has_name else ""
        return replace(bare_chat(record["id"], self._team_id), title=title, public=public)

    async def _fetch_record(self, channel_id: str, *, patiently: bool = False) -> RawChannel:
        asked_at = time.monotonic()
        call = self._api.call_patiently if patiently else self._api.call
        answer = await call("conversations.info", channel=channel_id)
        record: RawChannel = answer["channel"]
        self._keep(record, asked_at=asked_at)
        return record

    async def _fetch_own_channels(self) -> list[RawChannel]:
        asked_at = time.monotonic()
        records = await fetch_channels(self._api)
        for record in records:
            self._keep(record, asked_at=asked_at)
        if asked_at >= self._forgotten_at:
            self._own_channels[self._team_id] = records
        return records

    def _keep(self, record: RawChannel, *, asked_at: float) -> None:
        if not self._members.has_changed(record["id"], since=asked_at):
            self._records[record["id"]] = record
            self._just_fetched[record["id"]] = True


def _is_shared(channel: RawChannel) -> bool:
    """Return whether another organisation or workspace reads the channel, or is invited to."""
    return bool(
        channel.get("is_ext_shared")
        or channel.get("is_pending_ext_shared")
        or channel.get("is_org_shared")
    )


def _grants(channel: RawChannel, members: Iterable[str]) -> tuple[str, ...]:
    if not is_private(channel):
        return ("workspace",)
    return tuple(f"user:{user_id}" for user_id in sorted(members))


def _takes_posts(channel: RawChannel) -> bool:
    return not (
        channel.get("is_archived") or channel.get("is_frozen") or channel.get("is_thread_only")
    )


def _may_post(user: RawUser, channel: RawChannel) -> bool:
    """Return whether somebody who can read a channel can post there, as far as Slack tells."""
    if not _takes_posts(channel):
        return False
    is_admin = people.is_admin(user)
    posters = channel.get("properties", {}).get("posting_restricted_to")
    if not posters:
        # `is_read_only` speaks of the bot. Whatever bars it is taken to bar all but admins.
        return is_admin or not channel.get("is_read_only")
    kinds = {
        "ra": True,  # everybody, with restricted accounts
        "regular": not people.is_guest(user),
        "admin": is_admin,
        "owner": bool(user.get("is_owner")),
    }
    is_named = user["id"] in posters.get("user", ())
    return is_named or any(kinds.get(kind) for kind in posters.get("type", ()))
