"""Reading config.yaml. The YAML parser is imported only if there is a file."""

from pathlib import Path
from typing import Any

from agent_core.files import UnreadableFile, read_text
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.schema import Config
from gateway.config.secrets import variables


def load_config(home: Home) -> Config:
    text = text_of(home.config_file)
    if not text:
        return Config()
    from gateway.config.document import parse
    from gateway.config.interpreting import interpret

    path = home.config_file
    return interpret(parse(text, path), path, variables(home) if "${" in text else None)


def read_yaml(path: Path) -> dict[str, Any]:
    """Any YAML mapping as plain values, within the same limits. A missing file is empty."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    from gateway.config.document import explain, parse

    text = text_of(path)
    root = parse(text, path)
    try:
        return YAML(typ="safe", pure=True).constructor.construct_document(root) if root else {}
    except YAMLError as error:
        raise explain(error, text, path) from None
    except (ValueError, TypeError):
        raise ConfigError(f"{path} holds a date or number that is not one. Quote it.") from None


def text_of(path: Path) -> str:
    try:
        return read_text(path) or ""
    except UnreadableFile as error:
        raise ConfigError(str(error)) from None
