"""Translates the prompt, the personalities and the model's address in Hermes's config.yaml."""

from agent_core.prompt import personality
from agent_core.settings import Personality
from agent_core.types import Json
from gateway.config.keys import Keys
from gateway.importers.hermes.values import as_text, lookup, text_at

# YAML reads a bare `off` or `no` as false.
_NO_PERSONALITY = (*personality.NONE, "false")


def read_settings(config: Json) -> dict[Keys, object]:
    """Return the settings under `agent`, `display` and `model` that Rapport shares with Hermes."""
    settings: dict[Keys, object] = {}
    if prompt := text_at(config, "agent", "system_prompt"):
        settings["agent", "system_prompt"] = prompt

    personalities = lookup(config, "agent", "personalities")
    if isinstance(personalities, dict):
        for name, definition in personalities.items():
            if value := _read_personality(definition):
                settings["agent", "personalities", str(name).strip().lower()] = value
    selected = text_at(config, "display", "personality").lower()
    if selected not in _NO_PERSONALITY:
        settings["display", "personality"] = selected

    if url := _read_custom_model_url(config):
        settings["model", "base_url"] = url
    return settings


def _read_personality(definition: object) -> str | dict[str, str]:
    """Return a personality's prompt, or those of its fields that Rapport has."""
    if prompt := as_text(definition):
        return prompt
    fields = {name: text_at(definition, name) for name in Personality.model_fields}
    return {name: text for name, text in fields.items() if text}


def _read_custom_model_url(config: Json) -> str | None:
    if text_at(config, "model", "provider").lower() != "anthropic":
        return None  # another provider's server speaks another protocol
    url = text_at(config, "model", "base_url")
    if not url or url.startswith("https://api.anthropic.com"):
        return None
    return url
