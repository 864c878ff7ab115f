"""How our accounts, places, sessions and text appear in Honcho.

Each place has an assistant peer of its own, the observer of every read. It has joined no other
place's sessions, so it has nothing of theirs to leak.
"""

import hashlib
import re

from agent_core.archive.messages import storable
from agent_core.settings import Observations

# These start the conclusions that we write, which recall leaves out: the prompt has the originals.
NOTE, SUMMARY = "Saved note: ", "Session summary: "
PEER = re.compile(r"(person|assistant)-([0-9a-f]{32})")
_SPECIAL_TOKEN = re.compile(r"<\|(?=\w+\|>)")


def person(account: str) -> str:
    return f"person-{_digest(account)}"


def assistant(place: str) -> str:
    return f"assistant-{_digest(place)}"


def session(session_id: str) -> str:
    return f"session-{_digest(session_id)}"


def workspace(name: str, profile: str) -> str:
    if not profile:
        return name
    return f"{name}-{re.sub(r'[^A-Za-z0-9_-]', '_', profile)[:24]}-{_digest(profile)[:8]}"


def switches(observation: Observations) -> str:
    sides = (observation.user, observation.ai)
    return "".join(f"{side.observeMe:d}{side.observeOthers:d}" for side in sides)


def sendable(text: str) -> str:
    """With `<|endoftext|>` and its kin broken by a space: Honcho's tokenizer fails on them."""
    return _SPECIAL_TOKEN.sub("< |", storable(text))


def lines(text: str) -> list[str]:
    return [" ".join(line.split()) for line in sendable(text).splitlines() if line.strip()]


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]
