"""Says which proxy, if any, the environment sets for an address.

The variables mean what they mean to curl, but that a SOCKS proxy always looks up names itself.
Where a proxy is needed, the local name server is often blocked too.
"""

import ipaddress
import urllib.request
from dataclasses import dataclass, field

from yarl import URL

from common.i18n import tr

_SOCKS = "socks5h"
_SCHEMES = {"http": "http", "https": "https", "socks": _SOCKS, "socks5": _SOCKS, _SOCKS: _SOCKS}
_SOCKS_PORT = 1080


class BadProxy(Exception):
    """A variable holds no usable address. The message names the variable, and not its value."""


@dataclass(frozen=True)
class Proxy:
    """A proxy. Its `url` may hold a password, so show the proxy itself and never that."""

    url: URL = field(repr=False)

    @classmethod
    def parse(cls, text: str, variable: str) -> "Proxy":
        """Read a variable's value, or raise BadProxy."""
        text = text.strip()
        try:
            url = URL(text if "://" in text else f"http://{text}")
            url = url.with_scheme(_SCHEMES[url.scheme])
            url = url.with_port(url.port or _SOCKS_PORT)
        except (KeyError, ValueError):
            raise _bad_proxy(variable) from None
        # A path is what is left of a password with a slash in it.
        if not url.host or url.path != "/" or url.query_string or url.fragment:
            raise _bad_proxy(variable)
        return cls(url)

    @property
    def is_socks(self) -> bool:
        return self.url.scheme == _SOCKS

    def __str__(self) -> str:
        return str(self.url.origin())


@dataclass(frozen=True)
class Proxies:
    """The proxies for plain and for encrypted connections, and the entries of NO_PROXY."""

    http: Proxy | None = None
    https: Proxy | None = None
    exceptions: tuple[str, ...] = ()

    @classmethod
    def from_environment(cls) -> "Proxies":
        """Read the variables, or raise BadProxy."""
        values = urllib.request.getproxies()  # in which lower case wins over upper

        def find(scheme: str) -> Proxy | None:
            for name in (scheme, "all"):
                if values.get(name, "").strip():
                    return Proxy.parse(values[name], f"{name.upper()}_PROXY")
            return None

        exceptions = values.get("no", "").lower().replace(",", " ").split()
        return cls(find("http"), find("https"), tuple(exceptions))

    def __bool__(self) -> bool:
        return bool(self.http or self.https)

    def choose(self, url: URL) -> Proxy | None:
        """Return the proxy for an address, or None if it is to be reached directly."""
        proxy = self.https if url.scheme in ("https", "wss") else self.http
        if proxy is None or any(_covers(entry, url) for entry in self.exceptions):
            return None
        # This adds the exceptions in macOS's settings, whose proxies count if no variable is set.
        return None if urllib.request.proxy_bypass(url.host or "") else proxy


def proxy_url_for(address: str | URL) -> str | None:
    """Return the proxy for an address with its password, as httpx's transports take it."""
    proxy = Proxies.from_environment().choose(URL(address))
    return str(proxy.url) if proxy else None


def with_socks_error(*errors: type[Exception]) -> tuple[type[Exception], ...]:
    """Add the error that httpx lets through as it is when a SOCKS proxy hangs up, if one is set."""
    proxies = Proxies.from_environment()
    if not any(proxy and proxy.is_socks for proxy in (proxies.http, proxies.https)):
        return errors
    from socksio import SOCKSError

    return (*errors, SOCKSError)


def _covers(entry: str, url: URL) -> bool:
    """Say whether an entry of NO_PROXY is for an address."""
    host = (url.host or "").rstrip(".")
    if entry == "*" or _is_in_network(host, entry):
        return True
    try:
        named = URL(entry if "://" in entry else "//" + entry.lstrip("*."))
    except ValueError:  # it is a network that the host is not in, or means nothing
        return False
    if not named.host or named.explicit_port not in (None, url.port):
        return False
    is_within = f".{host}".endswith(f".{named.host.rstrip('.')}")
    return is_within and named.scheme in ("", url.scheme)


def _is_in_network(host: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False)
    except ValueError:  # one of them is a name
        return False


def _bad_proxy(variable: str) -> BadProxy:
    return BadProxy(
        tr(
            "{variable} is not a proxy that Rapport can use. Write it as `http://HOST:PORT`, "
            "`https://HOST:PORT` or `socks5://HOST:PORT`. If it needs a password, put "
            "`USER:PASSWORD@` before the host, with special characters percent-encoded.",
            variable=variable,
        )
    )
