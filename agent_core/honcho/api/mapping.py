"""How Rapport's accounts, places, sessions and text appear in Honcho.

Each place has an assistant peer of its own, and so has each community. One of them is the observer
of every read. A place's has joined no other place's sessions, and a community's none but those of
its open chats, so neither has anything else to leak.

Existing mirrors are stored under these ids, so the way they are made must never change.
"""

import hashlib
import re
from datetime import UTC, datetime

from agent_core.archive.honcho_segments import Segment
from agent_core.audience import Place
from agent_core.settings import Observations
from agent_core.text import strip_unstorable
from common.ids import AccountId, SessionId

# Starts each conclusion that Rapport writes. Reads leave those out: the prompt has the originals.
OWN_CONCLUSION_PREFIX = "[rapport] "

PERSON_PREFIX = "person-"
ASSISTANT_PREFIX = "assistant-"
PEER_ID = re.compile(r"(?:person|assistant)-[0-9a-f]{32}", re.IGNORECASE)

_HASH_LENGTH = 32
_PROFILE_NAME_LENGTH = 24
_PROFILE_HASH_LENGTH = 8
_MAX_PARTS_PER_MESSAGE = 4096
_NOT_ALLOWED_IN_ID = re.compile(r"[^A-Za-z0-9_-]")
_LEADING_DATE = re.compile(r"^\[\d{4}-\d\d-\d\d\] ")
_SPECIAL_TOKEN_START = re.compile(r"<\|(?=\w+\|>)")


def person_peer(account: AccountId) -> str:
    """Return the id of an account's peer."""
    return PERSON_PREFIX + hash_text(account)


def assistant_peer(place: Place) -> str:
    """Return the id of a place's assistant peer."""
    return ASSISTANT_PREFIX + hash_text(place)


def observer_of(place: Place, stamp: str) -> str:
    """Return the id of the assistant peer of a place or a community.

    A community gets a new peer with each filling. The last one's may have joined sessions that a
    restored archive does not know of, or of chats that it has as closed.
    """
    if place.is_community:
        return ASSISTANT_PREFIX + hash_text(f"{place} {stamp}")
    return assistant_peer(place)


def session_name(session: SessionId, edition: str = "") -> str:
    """Return the id in Honcho of a session's first segment. Each refill is a new edition."""
    name = f"session-{hash_text(session)}"
    return f"{name}-{edition}" if edition else name


def segment_name(segment: Segment) -> str:
    """Return a segment's id in Honcho."""
    name = session_name(segment.session, segment.edition)
    return name if segment.is_first else f"{name}_{segment.starts_after}"


def workspace_name(configured: str, profile: str) -> str:
    """Return the id of a profile's workspace. The default profile uses the configured one."""
    if not profile:
        return configured
    readable = _NOT_ALLOWED_IN_ID.sub("_", profile)[:_PROFILE_NAME_LENGTH]
    unique = hash_text(profile)[:_PROFILE_HASH_LENGTH]
    return f"{configured}-{readable}-{unique}"


def is_own_conclusion(text: str) -> bool:
    """Say whether a conclusion is a note or a summary of Rapport's, and not Honcho's work."""
    return OWN_CONCLUSION_PREFIX in text


def add_date(text: str, at: float) -> str:
    """Return the text for a copy of a conclusion, which Honcho would date by its arrival."""
    return f"[{datetime.fromtimestamp(at, UTC):%Y-%m-%d}] {text}"


def strip_date(text: str) -> str:
    """Return a conclusion's text without the date that it has if it is a copy."""
    return _LEADING_DATE.sub("", text)


def first_position(message_id: int) -> int:
    """Return the position of a message's first part. Its other parts count up from there."""
    return message_id * _MAX_PARTS_PER_MESSAGE


def message_id_at(position: int) -> int:
    """Return the archive's id for the message that has a part at this position."""
    return position // _MAX_PARTS_PER_MESSAGE


def encode_switches(observation: Observations) -> str:
    """Return the four observation switches as digits, such as `1101`."""
    sides = (observation.user, observation.ai)
    return "".join(f"{side.observeMe:d}{side.observeOthers:d}" for side in sides)


def sanitise(text: str) -> str:
    """Return a text that Honcho can store.

    Its tokenizer fails on special tokens such as `<|endoftext|>`, so a space breaks them up.
    """
    return _SPECIAL_TOKEN_START.sub("< |", strip_unstorable(text))


def one_line(text: str) -> str:
    """Return a text sanitised and on a single line."""
    return " ".join(sanitise(text).split())


def hash_text(text: str) -> str:
    """Return a short hash that is valid in any of Honcho's ids."""
    return hashlib.sha256(text.encode()).hexdigest()[:_HASH_LENGTH]
