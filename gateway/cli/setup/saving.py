"""Saves what set-up was told, and puts it to use in this process."""

import os
from collections.abc import Mapping

from common.console import say
from common.i18n import tr
from gateway.config.home import Home
from gateway.config.secrets import load_secrets, read_env, save_secrets


def save_variables(home: Home, values: Mapping[str, str]) -> None:
    """Write the values to .env, and use them in this process whatever the environment says.

    An empty value unsets its variable. Even an empty .env marks the home as set up.
    """
    saved = read_env(home)
    changed = {name: value for name, value in values.items() if saved.get(name, "") != value}
    save_secrets(home, changed)
    in_use = load_secrets(home).named()
    for name, value in values.items():
        if in_use.get(name, "") != value:
            say(
                tr(
                    "The environment has another {name}, which would win next time. Unset it.",
                    name=name,
                )
            )
            os.environ[name] = value
