"""How Rapport's accounts, places, sessions and text appear in Honcho.

Each place has an assistant peer of its own, which is the observer of every read. That peer has
joined no other place's sessions, so it has nothing of theirs to leak.

Existing mirrors are stored under these ids, so the way they are made must never change.
"""

import hashlib
import re

from agent_core.audience import Place
from agent_core.settings import Observations
from agent_core.text import strip_unstorable
from common.ids import AccountId, SessionId

# Starts each conclusion that Rapport writes. Reads leave those out: the prompt has the originals.
OWN_CONCLUSION_PREFIX = "[rapport] "

ASSISTANT_PREFIX = "assistant-"
PEER_ID = re.compile(r"(?:person|assistant)-[0-9a-f]{32}", re.IGNORECASE)

_HASH_LENGTH = 32
_PROFILE_NAME_LENGTH = 24
_PROFILE_HASH_LENGTH = 8
_MAX_PARTS_PER_MESSAGE = 4096
_NOT_ALLOWED_IN_ID = re.compile(r"[^A-Za-z0-9_-]")
_SPECIAL_TOKEN_START = re.compile(r"<\|(?=\w+\|>)")


def person_peer(account: AccountId) -> str:
    """Return the id of an account's peer."""
    return f"person-{hash_text(account)}"


def assistant_peer(place: Place) -> str:
    """Return the id of a place's assistant peer."""
    return ASSISTANT_PREFIX + hash_text(place)


def session_name(session: SessionId, edition: str = "") -> str:
    """Return a session's id in Honcho. Each refill of the session is a new edition."""
    name = f"session-{hash_text(session)}"
    return f"{name}-{edition}" if edition else name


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
