"""How our accounts, places, sessions and text appear in Honcho.

Each place has an assistant peer of its own, the observer of every read. It has joined no other
place's sessions, so it has nothing of theirs to leak.
"""

import hashlib
import re

from agent_core.settings import Observations
from agent_core.text import strip_unstorable

# Starts each conclusion that we write. Recall leaves those out: the prompt has the originals.
OURS = "[rapport] "
PEER = re.compile(r"(?:person|assistant)-[0-9a-f]{32}", re.IGNORECASE)
PIECES_PER_MESSAGE = 4096  # a piece's position is its message's id times this, plus its index
_SPECIAL_TOKEN = re.compile(r"<\|(?=\w+\|>)")


def person(account: str) -> str:
    return f"person-{digest(account)}"


def assistant(place: str) -> str:
    return f"assistant-{digest(place)}"


def session(session_id: str, edition: str = "") -> str:
    name = f"session-{digest(session_id)}"
    return f"{name}-{edition}" if edition else name


def workspace(name: str, profile: str) -> str:
    if not profile:
        return name
    return f"{name}-{re.sub(r'[^A-Za-z0-9_-]', '_', profile)[:24]}-{digest(profile)[:8]}"


def switches(observation: Observations) -> str:
    sides = (observation.user, observation.ai)
    return "".join(f"{side.observeMe:d}{side.observeOthers:d}" for side in sides)


def sendable(text: str) -> str:
    """With `<|endoftext|>` and its kin broken by a space: Honcho's tokenizer fails on them."""
    return _SPECIAL_TOKEN.sub("< |", strip_unstorable(text))


def line(text: str) -> str:
    return " ".join(sendable(text).split())


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
