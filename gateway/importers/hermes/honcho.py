"""Translates honcho.json into Rapport's Honcho key and its settings under `honcho`."""

import re
from pathlib import Path
from typing import NamedTuple

from agent_core.types import Json
from common.i18n import tr
from gateway.config.keys import Keys
from gateway.importers.hermes.run import ImportRun
from gateway.importers.hermes.source import HermesHome, expand_user, read_json
from gateway.importers.hermes.values import as_list, as_text, is_off, lookup, text_at

KEY_VARIABLE = "HONCHO_API_KEY"

# These options need only a new name.
_RENAMED: dict[str, Keys] = {
    "contextTokens": ("honcho", "context_tokens"),
    "dialecticCadence": ("honcho", "dialectic", "every_turns"),
}
_WORKSPACE_OPTIONS = ("workspace", "aiPeer", "peerName")
_OWN_WORKSPACE = tr(
    "Rapport fills a Honcho workspace of its own, because one assistant peer for all people "
    "lets one person's chats reach another"
)
# Any other observation mode turns all four switches on.
_UNIFIED_MODES = ("unified", "shared")
_UNIFIED_SWITCHES = {
    ("user", "observeMe"): True,
    ("user", "observeOthers"): False,
    ("ai", "observeMe"): False,
    ("ai", "observeOthers"): True,
}
_DEPTH = re.compile(r"\d{1,3}")
_MAX_DEPTH = 3
_DEFAULT_LEVEL = "low"


class HonchoSetup(NamedTuple):
    """How Hermes used Honcho, in Rapport's terms."""

    api_key: str | None
    settings: dict[Keys, object]


def read_setup(run: ImportRun, unread: dict[str, str]) -> HonchoSetup:
    """Return the Honcho key and settings, and report the options that Rapport does not have.

    Args:
        unread: The variables of Hermes's .env. Those that are read here are taken out.
    """
    # Each option is taken out as it is read, which leaves those to report.
    options = _read_options(run.source)
    key_in_env = unread.pop(KEY_VARIABLE, "")
    if is_off(options.pop("enabled", None)):
        run.skip("honcho.json", tr("It is switched off in Hermes"))
        return HonchoSetup(api_key=None, settings={})

    api_key = as_text(options.pop("apiKey", None)) or key_in_env
    settings: dict[Keys, object] = {}
    if url := _take_url(options, unread):
        settings["honcho", "url"] = url
    for name, keys in _RENAMED.items():
        if name in options:
            settings[keys] = options.pop(name)
    settings |= _take_observation(options)
    settings |= _take_dialectic(options)

    for name in options:
        reason = _OWN_WORKSPACE if name in _WORKSPACE_OPTIONS else tr("Rapport has no such setting")
        run.skip(f"honcho.json {name}", reason)
    return HonchoSetup(api_key=api_key or None, settings=settings)


def _read_options(source: HermesHome) -> Json:
    """Return the options that are set. This profile's host block wins over the top level."""
    top_level = _read_first_file(source)
    options: Json = {}
    for section in (top_level, _find_host_block(source, top_level)):
        for name, value in section.items():
            if name != "hosts" and value not in (None, ""):
                options[name] = value
    return options


def _read_first_file(source: HermesHome) -> Json:
    paths: list[Path] = [source.path / "honcho.json"]
    if _is_profile(source):
        paths.append(source.path.parents[1] / "honcho.json")
    # Other programs keep their keys in this file too, so it counts only if Hermes used Honcho.
    if text_at(source.config, "memory", "provider").lower() == "honcho":
        paths.append(expand_user("~/.honcho/config.json"))
    for path in paths:
        content = read_json(path)
        if isinstance(content, dict):
            return content
    return {}


def _find_host_block(source: HermesHome, top_level: Json) -> Json:
    hosts = ["hermes"]
    if _is_profile(source):
        profile = re.sub(r"[^\w-]", "_", source.path.name).strip("_")
        hosts = [f"hermes_{profile}", f"hermes.{profile}"]
    for host in hosts:
        block = lookup(top_level, "hosts", host)
        if isinstance(block, dict):
            return block
    return {}


def _is_profile(source: HermesHome) -> bool:
    return source.path.parent.name == "profiles"


def _take_url(options: Json, unread: dict[str, str]) -> str:
    camel_case = as_text(options.pop("baseUrl", None))
    snake_case = as_text(options.pop("base_url", None))
    in_env = as_text(unread.pop("HONCHO_BASE_URL", None))
    return camel_case or snake_case or in_env


def _take_observation(options: Json) -> dict[Keys, object]:
    """Return who observes whom. A switch that is set by itself wins over the mode."""
    mode = as_text(options.pop("observationMode", None)).lower()
    switches = options.pop("observation", None)
    settings: dict[Keys, object] = {}
    for (peer, switch), when_unified in _UNIFIED_SWITCHES.items():
        value = lookup(switches, peer, switch)
        if value is None and mode:
            value = when_unified if mode in _UNIFIED_MODES else True
        if value is not None:
            settings["honcho", "observation", peer, switch] = value
    return settings


def _take_dialectic(options: Json) -> dict[Keys, object]:
    """Return the number of dialectic passes, and the reasoning level of each."""
    typed_depth = as_text(options.pop("dialecticDepth", None))
    base_level = as_text(options.pop("dialecticReasoningLevel", None)).lower()
    levels = [level.lower() for level in as_list(options.pop("dialecticDepthLevels", None))]
    if not (typed_depth or base_level or levels):
        return {}

    depth = int(typed_depth) if _DEPTH.fullmatch(typed_depth) else 1
    depth = min(max(depth, 1), _MAX_DEPTH)
    base_level = base_level or _DEFAULT_LEVEL
    if levels or depth == 1:
        levels += [base_level] * depth  # for the passes that have no level of their own
    else:
        levels = ["minimal", base_level, "low"]  # Hermes's default for several passes
    return {
        ("honcho", "dialectic", "depth"): depth,
        ("honcho", "dialectic", "levels"): levels[:depth],
    }
