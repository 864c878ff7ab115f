"""Builds the system prompt, layer by layer. `personality` chooses the overlay that ends it."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from agent_core.archive.note_writes import Target
from agent_core.audience import Place
from agent_core.home import place_folder
from agent_core.notes import entries
from agent_core.prompt.guidance import DEFAULT_SOUL, GUIDANCE
from agent_core.settings import AgentSettings
from agent_core.skills.types import Skill
from agent_core.tags import escape_tags, tag
from common import files
from common.i18n import with_command_prefix

log = logging.getLogger(__name__)

BUILT_IN = "built in"  # the source of a layer that no file gives
SOUL_FILE = "SOUL.md"
PROJECT_CONTEXT = "project context"  # the name of a layer
CONTEXT_FILES = ("AGENTS.md", "CLAUDE.md", ".hermes.md")  # the first that is there is used
MAX_CONTEXT = 20_000  # characters
MAX_SKILLS = 60  # named in the prompt; `skills_list` has the rest
_MAX_DESCRIPTION = 240  # characters
_SHARED_SKILLS = "Skills, which skill_view opens"
_LOCAL_SKILLS = "Skills learned in this chat"


class Layer(NamedTuple):
    """One part of the system prompt, and the file or setting that it comes from."""

    name: str
    source: str
    text: str


def soul(home: Path) -> Layer:
    """Return the bot's base voice: SOUL.md, or else the default."""
    path = files.find(home / SOUL_FILE)
    text = _read_or_skip(path)
    return Layer("soul", str(path), text) if text else Layer("soul", BUILT_IN, DEFAULT_SOUL)


def soul_hash(home: Path) -> str:
    """Return a hash of the base voice, by which to tell the sessions that began with another."""
    return hashlib.sha256(soul(home).text.encode()).hexdigest()[:16]


def shared(
    home: Path, agent: AgentSettings, skills: Sequence[Skill], command_prefix: str = "/"
) -> list[Layer]:
    """Return the layers that are the same for everybody who types commands the same way.

    One cached prefix then serves them all. The model repeats a command as it is shown it.
    """
    layers = [
        soul(home),
        Layer("tool guidance", BUILT_IN, with_command_prefix(GUIDANCE, command_prefix)),
        Layer("skills", str(home / "skills"), _list_skills(_SHARED_SKILLS, skills)),
        _project_context(home, agent),
    ]
    return [layer for layer in layers if layer.text]


def local(
    home: Path, place: Place, notes: Mapping[Target, list[str]], skills: Sequence[Skill]
) -> list[Layer]:
    """Return the layers of one place, given its notes and its own skills."""
    folder = place_folder(home, place)
    layers = []
    for target, name in entries.FILE_NAMES.items():
        if notes[target]:
            text = tag("notes", escape_tags(entries.join(notes[target])), file=name)
            layers.append(Layer(name, str(folder / name), text))
    if skills:
        text = tag("notes", _list_skills(_LOCAL_SKILLS, skills))
        layers.append(Layer("this chat's skills", str(folder / "skills"), text))
    return layers


def joined(layers: Sequence[Layer]) -> str:
    """Return the layers as one text."""
    return "\n\n".join(layer.text for layer in layers)


def _project_context(home: Path, agent: AgentSettings) -> Layer:
    folder = home / agent.context_dir.expanduser() if agent.context_dir else home
    for name in CONTEXT_FILES:
        path = files.find(folder / name)
        if text := _read_or_skip(path):
            if len(text) > MAX_CONTEXT:
                log.warning("Only the first %d characters of %s are used.", MAX_CONTEXT, path)
            return Layer(PROJECT_CONTEXT, str(path), text[:MAX_CONTEXT])
    return Layer(PROJECT_CONTEXT, str(folder), "")


def _list_skills(heading: str, skills: Sequence[Skill]) -> str:
    if not skills:
        return ""
    lines = [f"{heading}:"]
    for skill in skills[:MAX_SKILLS]:
        line = f"- {skill.name}: {skill.description[:_MAX_DESCRIPTION]}"
        lines.append(escape_tags(" ".join(line.split())))
    if len(skills) > MAX_SKILLS:
        lines.append("There are more, which skills_list shows.")
    return "\n".join(lines)


def _read_or_skip(path: Path) -> str:
    try:
        return (files.read_text(path) or "").strip()
    except files.UnreadableFile as error:
        log.error("Left out of the prompt: %s", error)
        return ""
