"""Checks and writes an edit to SOUL.md or to a personality.

An edit names the version that it began from, and is refused if the saved text is another by now.
"""

import hashlib
import re
from typing import Literal, NamedTuple

from agent_core.prompt import personality
from agent_core.prompt.layers import SOUL_FILE
from agent_core.settings import AgentSettings, Personality
from agent_core.text import as_saved, reads_back
from common.files import UnreadableFile, read_text
from common.i18n import tr
from gateway.access.errors import Refusal
from gateway.config import editing
from gateway.config.home import Home
from gateway.config.keys import Keys, match_key
from gateway.config.schema import Config

# In characters. All of SOUL.md, and one personality, are sent with every message.
MAX_SOUL = 50_000
MAX_INSTRUCTIONS = 5_000
MAX_LINE = 200  # a description, a tone or a style
MAX_NAME = 32
MAX_PERSONALITIES = 50  # of the bot's own; config.yaml is parsed again after each change

_SECTION = ("agent", "personalities")
_NAME = re.compile(rf"\w[\w-]{{0,{MAX_NAME - 1}}}")
# /personality and `display.personality` give these a meaning of their own.
_RESERVED_NAMES = (*personality.NONE, "here", "off", "false")

UNREADABLE_SOUL = tr(
    "I can't read SOUL.md, so the built-in text is in use. Ask whoever runs me to check the file "
    "with `rapport doctor`."
)
_CHANGED_MEANWHILE = tr(
    "Somebody else changed this while you had the page open, so I've changed nothing. Check what "
    "is saved now, and then try again."
)

Origin = Literal["built in", "overridden", "own"]


class SavedSoul(NamedTuple):
    """What SOUL.md holds. With no text, the built-in one is in use."""

    text: str
    is_readable: bool = True

    @property
    def version(self) -> str:
        return _version_of(self.text)


class SavedPersonality(NamedTuple):
    """A personality as it is now. One that is only a text has that as its `system_prompt`."""

    name: str
    parts: Personality
    origin: Origin

    @property
    def version(self) -> str:
        return _version_of(self.origin + self.parts.model_dump_json())


# SOUL.md


def read_soul(home: Home) -> SavedSoul:
    """Return the text of SOUL.md, whatever its encoding."""
    try:
        return SavedSoul((read_text(home.path / SOUL_FILE) or "").strip())
    except UnreadableFile:  # building the prompt logs the cause
        return SavedSoul("", is_readable=False)


def write_soul(home: Home, text: str, *, version: str) -> bool:
    """Replace SOUL.md, and say whether that changed its text."""
    text = _checked(text, MAX_SOUL)
    if text and not reads_back(text):
        raise Refusal(tr("That has characters that are not text. Paste it again as plain text."))
    with home.editing():
        saved = read_soul(home)
        if not saved.is_readable:  # nobody has seen what it would overwrite
            raise Refusal(UNREADABLE_SOUL)
        if text == saved.text:
            return False
        if version != saved.version:
            raise Refusal(_CHANGED_MEANWHILE)
        editing.save_text(home.path / SOUL_FILE, f"{text}\n" if text else "")
    return True


# Personalities


def read_personalities(agent: AgentSettings) -> dict[str, SavedPersonality]:
    """Return every personality, by name and in order."""
    saved = {}
    for name, voice in sorted(personality.catalogue(agent).items()):
        parts = Personality(system_prompt=voice) if isinstance(voice, str) else voice
        saved[name] = SavedPersonality(name, parts, _origin_of(name, agent))
    return saved


def add_personality(home: Home, name: str, parts: Personality) -> None:
    """Add a personality under a name that no other has."""
    name = name.strip().lower()
    parts = _checked_parts(parts)

    def decide(config: Config) -> editing.Changes:
        _check_new_name(name, config.agent)
        return _changes_for(name, parts, stored=None)

    editing.revise(home, decide)


def write_personality(home: Home, name: str, parts: Personality, *, version: str) -> None:
    """Change a personality. For a built-in one, that stores another in front of it."""
    parts = _checked_parts(parts)

    def decide(config: Config) -> editing.Changes:
        saved = read_personalities(config.agent).get(name)
        if saved and saved.parts == parts:
            return {}
        if saved is None or saved.version != version:
            raise Refusal(_CHANGED_MEANWHILE)
        return _changes_for(name, parts, stored=config.agent.personalities.get(name))

    editing.revise(home, decide)


def remove_personality(home: Home, name: str, *, version: str) -> None:
    """Take a personality out of the config. A built-in one of that name is then in use again."""

    def decide(config: Config) -> editing.Changes:
        saved = read_personalities(config.agent).get(name)
        if saved is None or saved.version != version:
            raise Refusal(_CHANGED_MEANWHILE)
        changes: dict[Keys, object] = {(*_SECTION, name): editing.REMOVE}
        if saved.origin == "own" and config.display.personality == name:
            changes["display", "personality"] = "none"
        return changes

    editing.revise(home, decide)


def _changes_for(
    name: str, parts: Personality, *, stored: str | Personality | None
) -> dict[Keys, object]:
    """Only the parts that differ are written, so that the comments between them stay."""
    keys = (*_SECTION, name)
    is_only_text = not (parts.description or parts.tone or parts.style)
    if is_only_text and not isinstance(stored, Personality):
        return {keys: parts.system_prompt}
    before = dict(stored if isinstance(stored, Personality) else Personality())
    return {(*keys, part): text for part, text in parts if text != before[part]}


def _check_new_name(name: str, agent: AgentSettings) -> None:
    if not _NAME.fullmatch(name):
        raise Refusal(
            tr("A name is one word, of up to {limit} letters, digits, - and _.", limit=MAX_NAME)
        )
    taken = [*personality.catalogue(agent), *_RESERVED_NAMES]
    if match_key(name, taken) in taken:  # an edit to the config tells no `a-b` from `a_b`
        raise Refusal(tr("That name is taken. Choose another."))
    if len(agent.personalities) >= MAX_PERSONALITIES:
        raise Refusal(
            tr(
                "There is room for {limit} personalities. Delete one first.",
                limit=MAX_PERSONALITIES,
            )
        )


def _checked_parts(parts: Personality) -> Personality:
    checked = Personality(
        system_prompt=_checked(parts.system_prompt, MAX_INSTRUCTIONS),
        tone=_checked(parts.tone, MAX_LINE),
        style=_checked(parts.style, MAX_LINE),
        description=_checked(parts.description, MAX_LINE),
    )
    if not personality.render(checked):
        raise Refusal(tr("A personality needs instructions. Say how I should sound."))
    return checked


def _checked(text: str, limit: int) -> str:
    text = as_saved(text).strip()
    if len(text) > limit:
        raise Refusal(
            tr(
                "That has {count:,} characters, and the limit is {limit:,}. Shorten it.",
                count=len(text),
                limit=limit,
            )
        )
    return text


def _origin_of(name: str, agent: AgentSettings) -> Origin:
    if name not in agent.personalities:
        return "built in"
    return "overridden" if name in personality.BUILT_IN else "own"


def _version_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
