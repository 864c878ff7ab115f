"""honcho.json as Rapport's settings."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gateway.config.interpreting import Keys
from gateway.importers.hermes.move import Move
from gateway.importers.hermes.source import Source, dig, is_off, listed, read_json, text

_COPIED: dict[str, Keys] = {
    "contextTokens": ("context_tokens",),
    "dialecticCadence": ("dialectic", "every_turns"),
}
_OWN_WORKSPACE = (
    "Rapport fills a Honcho workspace of its own, because one assistant peer for all people "
    "lets one person's chats reach another"
)


def settings(move: Move, unread: dict[str, str]) -> Iterator[tuple[str | Keys, Any]]:
    """Takes the variables that it reads out of `unread`."""
    given, saved_key = _given(move.source), unread.pop("HONCHO_API_KEY", "")
    if is_off(given.pop("enabled", None)):
        move.leave("honcho.json", "It is switched off in Hermes")
        return
    if key := text(given.pop("apiKey", None)) or saved_key:
        yield "HONCHO_API_KEY", key
    urls = (given.pop("baseUrl", ""), given.pop("base_url", ""), unread.pop("HONCHO_BASE_URL", ""))
    if url := next(filter(None, map(text, urls)), ""):
        yield ("honcho", "url"), url
    for name, keys in _COPIED.items():
        if (value := given.pop(name, None)) is not None:
            yield ("honcho", *keys), value
    yield from _observation(given)
    yield from _dialectic(given)
    for name in given:
        own = name in ("workspace", "aiPeer", "peerName")
        move.leave(f"honcho.json {name}", _OWN_WORKSPACE if own else "Rapport has no such setting")


def _given(source: Source) -> dict[str, Any]:
    """The top level, overlaid by this profile's host block."""
    paths, hosts = [source.path / "honcho.json"], ["hermes"]
    if source.path.parent.name == "profiles":
        paths.append(source.path.parents[1] / "honcho.json")
        name = re.sub(r"[^\w-]", "_", source.path.name).strip("_")
        hosts = [f"hermes_{name}", f"hermes.{name}"]
    # Other programs keep their keys in this file too.
    if text(dig(source.config, "memory", "provider")).lower() == "honcho":
        paths.append(Path(os.path.expanduser("~/.honcho/config.json")))  # noqa: PTH111
    top = next((found for found in map(read_json, paths) if isinstance(found, dict)), {})
    blocks = (dig(top, "hosts", host) for host in hosts)
    block = next((found for found in blocks if isinstance(found, dict)), {})
    pairs = (*top.items(), *block.items())
    return {name: value for name, value in pairs if name != "hosts" and value not in (None, "")}


def _observation(given: dict[str, Any]) -> Iterator[tuple[Keys, Any]]:
    mode, switches = text(given.pop("observationMode", "")).lower(), given.pop("observation", {})
    for peer, off_if_unified in (("user", "observeOthers"), ("ai", "observeMe")):
        for switch in ("observeMe", "observeOthers"):
            value = dig(switches, peer, switch)
            if value is None and mode:
                value = not (mode in ("unified", "shared") and switch == off_if_unified)
            if value is not None:
                yield ("honcho", "observation", peer, switch), value


def _dialectic(given: dict[str, Any]) -> Iterator[tuple[Keys, Any]]:
    depth = text(given.pop("dialecticDepth", ""))
    base = text(given.pop("dialecticReasoningLevel", "")).lower()
    levels = [level.lower() for level in listed(given.pop("dialecticDepthLevels", []))]
    if depth or base or levels:
        base = base or "low"
        passes = min(max(int(depth), 1), 3) if re.fullmatch(r"\d{1,3}", depth) else 1
        usual = [base] if passes == 1 else ["minimal", base, "low"]
        yield ("honcho", "dialectic", "depth"), passes
        yield (
            ("honcho", "dialectic", "levels"),
            ([*levels, base, base] if levels else usual)[:passes],
        )
