"""A model that set-up is considering. Its settings and secrets are tried and saved as one."""

import asyncio
import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

from agent_core.settings import ModelSettings
from common.console import say
from common.i18n import tr
from gateway.cli.checks import model as checks
from gateway.cli.setup import model_names
from gateway.cli.setup.saving import save_variables
from gateway.config.editing import set_keys
from gateway.config.home import Home
from gateway.config.reading import load_config, model_url
from gateway.config.schema import Config
from gateway.config.secrets import BOT_TOKENS, Secrets, load_secrets, read_env, save_secrets

KEY = "ANTHROPIC_API_KEY"
ADDRESS = "ANTHROPIC_BASE_URL"
_FORMER_KEY = "FORMER_ANTHROPIC_API_KEY"  # nothing reads it, but a console shows a key only once


@dataclass(frozen=True)
class Choice:
    """A model's settings, with all the variables that go with them. An empty one is unset."""

    settings: ModelSettings
    values: dict[str, str]

    @classmethod
    def load(cls, home: Home) -> "Choice":
        """Return what the home and the environment choose now."""
        named = load_secrets(home).named()
        values = {name: value for name, value in named.items() if name not in BOT_TOKENS}
        return cls(load_config(home).model, values)

    @property
    def config(self) -> Config:
        return Config(model=self.settings)

    @property
    def secrets(self) -> Secrets:
        return Secrets.from_variables({name: value or None for name, value in self.values.items()})

    @property
    def service(self) -> tuple[str, str]:
        """The provider and the address that its requests go to."""
        return self.settings.provider, (model_url(self.config, self.secrets) or "").rstrip("/")

    @property
    def service_name(self) -> str:
        return checks.name_service(self.config, self.secrets)

    def with_settings(self, **changes: str | None) -> "Choice":
        return replace(self, settings=self.settings.model_copy(update=changes))

    def with_value(self, name: str, value: str) -> "Choice":
        return replace(self, values=self.values | {name: value})

    def with_default_models(self) -> "Choice":
        defaults = ModelSettings()
        return self.with_settings(name=defaults.name, utility=defaults.utility, fallback=None)

    def list_models(self) -> list[str]:
        with _environment_restored():
            return asyncio.run(model_names.list_models(self.config, self.secrets))

    def find_faults(self) -> checks.Faults:
        with _environment_restored():
            return asyncio.run(checks.find_faults(self.config, self.secrets))

    def save(self, home: Home, *, in_place_of: "Choice") -> None:
        """Write the settings that differ, and the variables."""
        before = dict(in_place_of.settings)
        changed = {key: value for key, value in self.settings if value != before[key]}
        if changed:  # first, since a hand-written file may refuse the change
            set_keys(home, {f"model.{key}": value or "none" for key, value in changed.items()})

        old_key = read_env(home).get(KEY)
        if old_key and old_key != self.values.get(KEY) and self.service != in_place_of.service:
            save_secrets(home, {_FORMER_KEY: old_key})
            say(tr("The former key is kept in .env, unused, as {name}.", name=_FORMER_KEY))
        save_variables(home, self.values)


@contextlib.contextmanager
def _environment_restored() -> Iterator[None]:
    """Opening a model exports its cloud's variables, which would then win over later answers."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
