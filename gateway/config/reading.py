"""Reading config.yaml. The YAML parser is imported only if there is a file."""

import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from common.files import UnreadableFile, read_text
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.schema import Config
from gateway.config.secrets import Secrets, variables

# What a container's environment knows better than a file in its volume.
OVERRIDES = {
    "RAPPORT_REDIS_URL": ("redis", "url"),
    "RAPPORT_DATABASE_URL": ("database", "url"),
    "RAPPORT_HEALTH_HOST": ("health", "host"),
}


def load_config(home: Home) -> Config:
    config, path = Config(), home.config_file
    if text := text_of(path):
        from gateway.config.document import parse
        from gateway.config.interpreting import interpret

        config = interpret(parse(text, path), path, variables(home) if "${" in text else None)
    for name, (section, key) in OVERRIDES.items():
        if value := os.environ.get(name, "").strip():
            changed = getattr(config, section).model_copy(update={key: value})
            try:
                config = Config.model_validate({**dict(config), section: changed})
            except ValidationError as error:
                problem = error.errors()[0]["msg"].removeprefix("Value error, ")
                raise ConfigError(f"{name} is not valid: {problem}.") from None
    return config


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


def model_url(config: Config, secrets: Secrets) -> str | None:
    """None for Anthropic's own."""
    return config.model.base_url or secrets.anthropic_base_url


def has_model(home: Home, secrets: Secrets) -> bool:
    """A server of the operator's own needs no key."""
    given = secrets.anthropic_api_key or secrets.anthropic_base_url
    return bool(given or load_config(home).model.base_url)


def no_model(home: Home) -> ConfigError:
    return ConfigError(
        "Rapport needs a model. Either\n"
        "  - set ANTHROPIC_API_KEY, or run `rapport setup` in a terminal to type it; or\n"
        f"  - set model.base_url in {home.config_file} to a local Anthropic-compatible server, "
        "such as llama.cpp or Ollama."
    )
