"""Puts the proxy variables into the environment, in a form that every library can read."""

import os
import re

from common.i18n import error_text
from common.proxies import BadProxy, Proxies, Proxy
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.secrets import read_env

_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_BRACKETED_ADDRESS = re.compile(r"\[([0-9A-Fa-f:]+)\](?!:)")


def export_proxies(home: Home) -> None:
    """Add those in .env to the environment's own. Raises ConfigError for an unusable one."""
    saved = read_env(home)
    for name in (*_PROXY_VARIABLES, "NO_PROXY"):
        exported = os.environ.get(name.lower(), "").strip() or os.environ.get(name, "").strip()
        # As for secrets, the environment wins except in a named profile.
        value = saved.get(name, exported) if home.profile or not exported else exported
        if value:
            _export(name, _tidy(name, value))

    https = Proxies.from_environment().https
    if https and not https.is_socks and "all_proxy" in os.environ:
        _export("HTTPS_PROXY", str(https.url))  # AWS's library does not read ALL_PROXY
    if https and https.is_socks:
        os.environ.setdefault("HF_HUB_DISABLE_XET", "1")  # it has an HTTP client of its own


def _tidy(name: str, value: str) -> str:
    if name not in _PROXY_VARIABLES:
        # Some proxy apps write `[::1]`, on which httpx fails, and with it a model's download.
        return _BRACKETED_ADDRESS.sub(r"\1", value)
    try:
        return str(Proxy.parse(value, name).url)
    except BadProxy as error:
        raise ConfigError(error_text(error)) from None


def _export(name: str, value: str) -> None:
    os.environ[name] = value
    os.environ[name.lower()] = value
