"""An aiohttp connector that takes each request through the proxy for its address."""

import asyncio
from typing import Any

import aiohttp
from aiohttp.connector import Connection
from aiohttp.tracing import Trace

from common.i18n import tr
from common.proxies import Proxies, Proxy


class ProxyFailed(aiohttp.ClientConnectionError):
    """A proxy gave no connection. The message is a clause that names it, with no password."""

    def __init__(self, proxy: Proxy, *, answered: bool) -> None:
        if answered:
            cause = tr(
                "the proxy at {proxy} refused the connection, so check its password and its rules",
                proxy=str(proxy),
            )
        else:
            cause = tr("the proxy at {proxy} does not answer", proxy=str(proxy))
        super().__init__(cause)
        self.cause = cause


class Connector(aiohttp.TCPConnector):
    """Chooses the proxy itself, whichever one a library asks for.

    aiohttp's own `trust_env` knows neither ALL_PROXY nor SOCKS, and starts a thread job for
    every request.
    """

    def __init__(self, proxies: Proxies | None = None, **options: Any) -> None:
        """`options` are those of `TCPConnector`. The proxies default to the environment's."""
        self._proxies = Proxies.from_environment() if proxies is None else proxies
        self._options = options
        self._socks_connectors: dict[Proxy, aiohttp.TCPConnector] = {}
        super().__init__(**options)

    async def connect(
        self, req: aiohttp.ClientRequest, traces: list[Trace], timeout: aiohttp.ClientTimeout
    ) -> Connection:
        proxy = self._proxies.choose(req.url)
        req.update_proxy(proxy.url if proxy and not proxy.is_socks else None, None, None)
        if proxy is None:
            return await super().connect(req, traces, timeout)
        if proxy.is_socks:
            return await self._connect_by_socks(proxy, req, traces, timeout)
        try:
            return await super().connect(req, traces, timeout)
        except aiohttp.ClientProxyConnectionError:
            raise ProxyFailed(proxy, answered=False) from None
        except aiohttp.ClientResponseError:  # it quotes the proxy's password, so is not chained
            raise ProxyFailed(proxy, answered=True) from None

    async def close(self, *, abort_ssl: bool = False) -> None:
        for connector in self._socks_connectors.values():
            await connector.close(abort_ssl=abort_ssl)
        await super().close(abort_ssl=abort_ssl)

    async def _connect_by_socks(
        self,
        proxy: Proxy,
        request: aiohttp.ClientRequest,
        traces: list[Trace],
        timeout: aiohttp.ClientTimeout,
    ) -> Connection:
        import aiohttp_socks

        if proxy not in self._socks_connectors:
            self._socks_connectors[proxy] = aiohttp_socks.ProxyConnector(
                host=proxy.url.host or "",
                port=proxy.url.port or 0,
                username=proxy.url.user,
                password=proxy.url.password,
                rdns=True,
                **self._options,
            )
        try:
            return await self._socks_connectors[proxy].connect(request, traces, timeout)
        except (aiohttp_socks.ProxyConnectionError, aiohttp_socks.ProxyTimeoutError):
            raise ProxyFailed(proxy, answered=False) from None
        except (aiohttp_socks.ProxyError, asyncio.IncompleteReadError):
            raise ProxyFailed(proxy, answered=True) from None


def name_failure(error: Exception) -> str:
    """Return what may be shown of a failed request, whose own message may hold a token."""
    return error.cause if isinstance(error, ProxyFailed) else type(error).__name__
