"""Read config.yaml, and answer questions about what it says.

The YAML parser is slow to import, so it is imported only if there is a file.
"""

import os
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from common.files import UnreadableFile, read_text
from common.i18n import error_text, tr
from gateway.config.errors import ConfigError, cause_of
from gateway.config.home import Home
from gateway.config.schema import Config
from gateway.config.secrets import Secrets, variables


class Setting(NamedTuple):
    """This names one key of one section."""

    section: str
    key: str


# These variables win over the file: a container's environment knows better than its volume.
OVERRIDES = {
    "RAPPORT_REDIS_URL": Setting("redis", "url"),
    "RAPPORT_DATABASE_URL": Setting("database", "url"),
    "RAPPORT_HEALTH_HOST": Setting("health", "host"),
    "RAPPORT_DASHBOARD_HOST": Setting("dashboard", "host"),
}


def load_config(home: Home) -> Config:
    """Return the home's config, with the environment's overrides. No file means the defaults."""
    config = _read_config_file(home)
    for variable in OVERRIDES:
        if value := os.environ.get(variable, "").strip():
            config = _override(config, variable, value)
    return config


def warnings_of(config: Config) -> list[str]:
    """Return a message for each setting that is being ignored, which says how to write it."""
    written = config.memory.ambiguous_retention
    if written is None:
        return []
    return [
        tr(
            "`memory.retention: {written}` can be read in more than one way, so no messages are "
            "being deleted. Write a whole number and its unit in config.yaml, such as `90 days`, "
            "`3 months` or `30 minutes`, or `none` to keep everything.",
            written=written,
        )
    ]


def read_yaml(path: Path) -> dict[str, Any]:
    """Return any YAML mapping as plain values, within the config's limits. No file gives {}."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    from gateway.config.document import explain_syntax_error, parse

    text = read_config_text(path)
    root = parse(text, path)
    if root is None:
        return {}
    try:
        values: dict[str, Any] = YAML(typ="safe", pure=True).constructor.construct_document(root)
    except YAMLError as error:
        raise explain_syntax_error(error, text, path) from None
    except (ValueError, TypeError):
        raise ConfigError(
            tr("{path} holds a date or number that is not one. Quote it.", path=path)
        ) from None
    return values


def read_config_text(path: Path) -> str:
    """Return a file's text, which is empty if there is no file, or raise ConfigError."""
    try:
        return read_text(path) or ""
    except UnreadableFile as error:
        raise ConfigError(error_text(error)) from None


def model_url(config: Config, secrets: Secrets) -> str | None:
    """Return the address of the model's server, or None for the provider's own."""
    if config.model.provider != "anthropic":  # each cloud has a variable of its own
        return config.model.base_url
    return config.model.base_url or secrets.anthropic_base_url


def has_model(home: Home, secrets: Secrets) -> bool:
    """Return whether there is an API key, a cloud, or a server of the operator's own."""
    if secrets.anthropic_api_key or secrets.anthropic_base_url:
        return True
    settings = load_config(home).model
    return bool(settings.base_url) or settings.provider != "anthropic"


def require_model(home: Home, secrets: Secrets) -> None:
    """Raise ConfigError unless the bot has a model to answer with."""
    if not has_model(home, secrets):
        raise missing_model_error(home)


def missing_model_error(home: Home) -> ConfigError:
    """Return the error that tells the operator how to give Rapport a model."""
    return ConfigError(
        tr(
            "Rapport needs a model. Either\n"
            "  - set ANTHROPIC_API_KEY, or run `rapport setup` in a terminal to type it;\n"
            "  - set model.provider to bedrock, vertex or foundry; or\n"
            "  - set model.base_url in {path} to a local Anthropic-compatible server, "
            "such as llama.cpp or Ollama.",
            path=home.config_file,
        )
    )


def _read_config_file(home: Home) -> Config:
    path = home.config_file
    text = read_config_text(path)
    if not text:
        return Config()

    from gateway.config.document import parse
    from gateway.config.interpreting import interpret

    root = parse(text, path)
    return interpret(root, path, variables(home) if "${" in text else None)


def _override(config: Config, variable: str, value: str) -> Config:
    setting = OVERRIDES[variable]
    section = getattr(config, setting.section).model_copy(update={setting.key: value})
    try:
        return Config.model_validate({**dict(config), setting.section: section})
    except ValidationError as error:
        cause = cause_of(error.errors()[0])
        raise ConfigError(
            tr("{variable} is not valid: {cause}.", variable=variable, cause=cause)
        ) from None
