"""SOUL.md, secrets and config.yaml. Whatever Rapport has already is kept."""

import functools
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from agent_core.prompt import personality
from agent_core.settings import Personality
from common import files
from gateway.config import secrets
from gateway.config.editing import set_keys
from gateway.config.errors import ConfigError
from gateway.config.interpreting import Keys
from gateway.config.reading import load_config
from gateway.config.schema import Config
from gateway.importers.hermes import access, honcho
from gateway.importers.hermes.move import Move
from gateway.importers.hermes.source import PLATFORMS, dig, text

KEPT = "Rapport has its own, which is kept"
_UNUSED = "Rapport does not use these, or sets them in its own way"
_READ = ("timezone", *PLATFORMS)
# Half of one from each side would send a key to a server that it is not for.
_SERVICES: tuple[set[str | Keys], ...] = (
    {"ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", ("model", "base_url")},
    {"HONCHO_API_KEY", ("honcho", "url")},
    {"SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"},
)


async def bring_soul(move: Move) -> None:
    soul = files.read_text(move.source.path / "SOUL.md")
    if not soul or not soul.strip() or await move.recall("soul") is not None:
        return
    own = files.read_text(path := move.home.path / "SOUL.md")
    if own and own != soul:
        move.leave("SOUL.md", KEPT)
        return
    if not move.dry_run:
        files.write_atomically(path, soul)
    await move.record("soul")
    move.imported["SOUL.md"] += 1
    if "Hermes" in soul:
        move.notices.append(f"SOUL.md names Hermes. Edit {path} to give the bot another name.")


async def bring(move: Move) -> None:
    """Secrets are named by a string here, and settings by their keys."""
    unread = dict(move.source.env)
    found = dict([*honcho.settings(move, unread), *_agent(move), *access.settings(move, unread)])
    found |= {name: unread.pop(name) for name in secrets.NAMES if name in unread}
    found = {key: value for key, value in found.items() if _valid(move, key, value)}
    config, variables = load_config(move.home), secrets.variables(move.home)
    chosen = config.model_dump(exclude_unset=True)

    def own(key: str | Keys) -> Any:
        return variables.get(key) if isinstance(key, str) else dig(chosen, *key)

    taken = {
        key
        for service in _SERVICES
        if any(own(key) not in (None, found.get(key)) for key in service)
        for key in service
    }
    changes: dict[Any, Any] = {}
    brought: list[str] = []
    for key, value in found.items():
        name, present = _name(key), own(key)
        if isinstance(value, list) and key[0] == "platforms" and present != "everyone":
            ids = [id for id in value if await move.recall(f"{name} {id}") is None]
            brought += [f"{name} {id}" for id in ids]
            if ids := [id for id in ids if id not in (present or [])]:
                changes[key] = [*(present or []), *ids]
        elif await move.recall(name) is None:
            if key in taken or present not in (None, [], value):
                move.leave(name, KEPT)
                continue
            changes[key] = value
            brought.append(name)
    keys = {key: value for key, value in changes.items() if isinstance(key, tuple)}
    tokens = {key: value for key, value in changes.items() if isinstance(key, str)}
    if keys and not move.dry_run:
        set_keys(move.home, keys)
    if tokens and not move.dry_run:
        secrets.save_secrets(move.home, tokens)
    await move.record(*brought)
    move.imported.update(map(_name, changes))
    if tokens.keys() & secrets.BOT_TOKENS:
        move.notices.append("Stop Hermes before you start Rapport: they have the same bot tokens.")
    if ("model", "base_url") in keys:
        move.notices.append("Set model.name and model.utility to models that model.base_url has.")
    for name in sorted(unread.keys() - {"HERMES_TIMEZONE"}):
        move.leave(name, _UNUSED)
    _leave_other_keys(move, found)


def _agent(move: Move) -> Iterator[tuple[Keys, Any]]:
    config = move.source.config
    if prompt := text(dig(config, "agent", "system_prompt")):
        yield ("agent", "system_prompt"), prompt
    personalities = dig(config, "agent", "personalities")
    for name, given in personalities.items() if isinstance(personalities, dict) else ():
        parts = {key: text(dig(given, key)) for key in Personality.model_fields}
        if value := text(given) or {key: part for key, part in parts.items() if part}:
            yield ("agent", "personalities", str(name).strip().lower()), value
    selected = text(dig(config, "display", "personality")).lower()
    if selected not in (*personality.NONE, "false"):
        yield ("display", "personality"), selected
    # Another provider's address speaks another protocol.
    url = text(dig(config, "model", "base_url"))
    own_server = url and not url.startswith("https://api.anthropic.com")
    if own_server and text(dig(config, "model", "provider")).lower() == "anthropic":
        yield ("model", "base_url"), url


def _valid(move: Move, key: str | Keys, value: Any) -> bool:
    try:
        if isinstance(key, str):
            return bool(secrets.tidy(key, value))
        Config.model_validate(functools.reduce(lambda inner, k: {k: inner}, reversed(key), value))
    except (ConfigError, ValidationError):
        move.leave(_name(key), "Rapport does not take this value")
        return False
    return True


def _name(key: str | Keys) -> str:
    return key if isinstance(key, str) else ".".join(key)


def _leave_other_keys(move: Move, found: dict[str | Keys, Any]) -> None:
    used = {key[:2] for key in found if isinstance(key, tuple)}
    used |= {("platforms", platform) for platform in PLATFORMS}
    for section, inner in move.source.config.items():
        if section in ("agent", "display", "model", "platforms") and isinstance(inner, dict):
            for key in (key for key in inner if inner[key] and (section, key) not in used):
                move.leave(f"{section}.{key}", _UNUSED)
        elif inner and section not in _READ and not str(section).startswith("_"):
            move.leave(str(section), _UNUSED)
