"""A Hermes home, which is only ever read."""

import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from common import files
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import read_yaml
from gateway.config.secrets import read_env

PLATFORMS = ("telegram", "discord", "slack")
_SIGNS = ("config.yaml", ".env", "SOUL.md", "state.db", "memories", "skills", "cron", "honcho.json")
_MAX_JSON_BYTES = 16 * 2**20


class Source(NamedTuple):
    path: Path
    config: dict[str, Any]
    env: dict[str, str]


def open_source(given: Path | None, home: Home) -> Source:
    typed = given or os.environ.get("HERMES_HOME", "").strip() or "~/.hermes"
    path = Path(os.path.expanduser(typed)).resolve()  # noqa: PTH111  Path's own may raise
    if not os.access(path, os.R_OK | os.X_OK) or not any(
        files.find(path / name).exists() for name in _SIGNS
    ):
        raise ConfigError(
            f"There is no readable Hermes home at {path}. Give the folder that holds its "
            "config.yaml: rapport import hermes FOLDER."
        )
    if home.path.resolve().is_relative_to(path):
        raise ConfigError(f"Rapport's home lies in {path}. Set RAPPORT_HOME to a folder elsewhere.")
    return Source(path, read_yaml(path / "config.yaml"), read_env(Home(path)))


def read_json(path: Path) -> Any:
    """None if there is no such file. Raises UnreadableFile."""
    text = (files.read_text(path, _MAX_JSON_BYTES) or "").strip()
    try:
        return json.loads(text, strict=False) if text else None
    except (ValueError, RecursionError) as error:
        where = f", line {error.lineno}," if isinstance(error, json.JSONDecodeError) else ""
        raise files.UnreadableFile(f"{path}{where} is not valid JSON. Mend it.") from None


def dig(value: Any, *keys: str) -> Any:
    """What lies under these keys, or None. Any level may be of the wrong kind."""
    for key in keys:
        found = value.items() if isinstance(value, dict) else ()
        value = next((v for k, v in found if str(k).strip().lower() == key.lower()), None)
    return value


def text(value: Any) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""


def listed(value: Any) -> list[str]:
    """A list, or one written with commas."""
    items = value if isinstance(value, list) else re.findall(r"""[^,;\s\[\]"']+""", text(value))
    return list(filter(None, map(text, items)))


def is_on(value: Any) -> bool:
    return text(value).lower() in ("true", "1", "yes", "on")


def is_off(value: Any) -> bool:
    return text(value).lower() in ("false", "0", "no", "off")
