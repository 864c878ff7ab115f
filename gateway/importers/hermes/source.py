"""Finds a Hermes home and reads its files. Nothing in it is ever written."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from agent_core.types import Json
from common import files
from common.i18n import tr
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import read_yaml
from gateway.config.secrets import read_env

# The platforms whose settings and sessions in Hermes this importer can read.
PLATFORMS = ("telegram", "discord", "slack")
TIMEZONE_VARIABLE = "HERMES_TIMEZONE"

# A folder with any of these in it is taken for a Hermes home.
_SIGNS_OF_A_HOME = (
    "config.yaml",
    ".env",
    "SOUL.md",
    "state.db",
    "memories",
    "skills",
    "cron",
    "honcho.json",
)
_MAX_JSON_BYTES = 16 * 2**20


class HermesHome(NamedTuple):
    """A Hermes home, with the contents of its config.yaml and .env."""

    path: Path
    config: Json
    env: dict[str, str]


def open_hermes_home(folder: Path | None, destination: Home) -> HermesHome:
    """Read the Hermes home in a folder, by default `HERMES_HOME` or ~/.hermes.

    Raises:
        ConfigError: There is none, or importing it would write inside it.
    """
    typed = folder or os.environ.get("HERMES_HOME", "").strip() or "~/.hermes"
    path = expand_user(typed).resolve()
    if not _is_readable_home(path):
        raise ConfigError(
            tr(
                "There is no readable Hermes home at {path}. Give the folder that holds its "
                "config.yaml: rapport import hermes FOLDER.",
                path=path,
            )
        )
    if destination.path.resolve().is_relative_to(path):
        raise ConfigError(
            tr("Rapport's home lies in {path}. Set RAPPORT_HOME to a folder elsewhere.", path=path)
        )
    return HermesHome(path=path, config=read_yaml(path / "config.yaml"), env=read_env(Home(path)))


def expand_user(path: str | Path) -> Path:
    """Expand a leading `~`. Unlike `Path.expanduser`, this does not raise for an unknown user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_json(path: Path) -> object:
    """Return what a JSON file holds, or None if it is missing or empty.

    Raises:
        UnreadableFile: It is not valid JSON.
    """
    text = (files.read_text(path, _MAX_JSON_BYTES) or "").strip()
    if not text:
        return None
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise files.UnreadableFile(
            tr("{path}, line {line}, is not valid JSON. Mend it.", path=path, line=error.lineno)
        ) from None
    except (ValueError, RecursionError):
        raise files.UnreadableFile(tr("{path} is not valid JSON. Mend it.", path=path)) from None


def _is_readable_home(path: Path) -> bool:
    if not os.access(path, os.R_OK | os.X_OK):
        return False
    return any(files.find(path / name).exists() for name in _SIGNS_OF_A_HOME)
