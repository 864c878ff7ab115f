"""The archive's messages as Honcho is sent them: in parts, each with a position."""

from typing import NamedTuple

from agent_core.archive import messages
from agent_core.archive.honcho_segments import Segment
from agent_core.archive.messages import ArchivedMessage
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.honcho.api import mapping
from common.ids import AccountId

# An edit has Honcho derive this many parts again. Fewer would cost more in all, since Honcho
# batches a sender's messages only within one of its sessions. One request takes at most 100.
PARTS_PER_SEGMENT = 50

_MAX_CHARACTERS = 25_000  # Honcho's limit on a message


class MessagePart(NamedTuple):
    """As much of a message as fits in one of Honcho's."""

    position: int
    author: AccountId | None  # None for the assistant
    text: str
    at: float


def read_parts(tx: Tx, segment: Segment, *, after: int, limit: int) -> list[MessagePart]:
    """Return a segment's first parts past a position. In a group, blocked people have none."""
    # The message at that position may have further parts, so it is read too.
    archived = messages.in_session(
        tx,
        Audience.of_place(segment.place),
        segment.session,
        after=mapping.message_id_at(after) - 1,
        limit=limit + 1,
    )
    parts = [
        part
        for message in archived
        for part in _split_message(message)
        if after < part.position and (segment.ends_at is None or part.position <= segment.ends_at)
    ]
    return parts[:limit]


def has_unsent_parts(tx: Tx, segment: Segment) -> bool:
    """Say whether a segment's stretch of the session goes on past what was sent."""
    return bool(read_parts(tx, segment, after=segment.sent_through, limit=1))


def hash_parts(parts: list[MessagePart], *, through: int) -> str:
    """Return a hash of the parts up to a position."""
    covered = [f"{part.position} {part.text}" for part in parts if part.position <= through]
    return mapping.hash_text("\0".join(covered))  # no stored text has a NUL


def has_changed(tx: Tx, segment: Segment) -> bool:
    """Say whether the archive now has other parts of a segment than Honcho was offered."""
    parts = read_parts(tx, segment, after=segment.starts_after, limit=PARTS_PER_SEGMENT + 1)
    return hash_parts(parts, through=segment.hashed_through) != segment.parts_hash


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
