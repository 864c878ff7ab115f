"""Carries python-telegram-bot's requests over aiohttp.

aiohttp takes far less CPU than the library's httpx when many connections are open. It also logs
no URLs, which hold the token, and can give up on a download halfway.
"""

import contextlib
from collections.abc import Iterator
from http import HTTPStatus

import aiohttp
from telegram.error import NetworkError, TimedOut
from telegram.request import BaseRequest, RequestData

from adapters.downloads import read_within
from adapters.errors import Refused, TryAgain, is_temporary_status
from common.connector import Connector, name_failure
from common.i18n import tr

CONNECT_SECONDS = 10
REQUEST_SECONDS = 20  # generous, because a send that times out may be delivered twice
TRANSFER_SECONDS = 120


class Transport(BaseRequest):
    """The library's interface to HTTP, implemented with one aiohttp session."""

    def __init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None

    @property
    def read_timeout(self) -> float:
        return REQUEST_SECONDS

    async def initialize(self) -> None:
        """Do nothing, since the first request opens the session."""

    async def shutdown(self) -> None:
        """Close the session. A later request opens another."""
        if self._session:
            await self._session.close()

    async def do_request(
        self,
        url: str,
        method: str,
        request_data: RequestData | None = None,
        read_timeout: object = None,
        write_timeout: object = None,
        connect_timeout: object = None,
        pool_timeout: object = None,
    ) -> tuple[int, bytes]:
        """Make one request for the library, and return the status and body of the answer."""
        seconds = read_timeout if isinstance(read_timeout, int | float) else REQUEST_SECONDS
        fields = request_data.json_parameters if request_data else {}
        form = aiohttp.FormData(fields, quote_fields=False)
        if request_data and request_data.contains_files:
            seconds = TRANSFER_SECONDS
            for field, (name, content, media_type) in request_data.multipart_data.items():
                form.add_field(field, content, filename=name, content_type=media_type)
        with _translate_network_errors():
            async with self._request(method, url, seconds=seconds, form=form) as response:
                return response.status, await response.read()

    async def download(self, url: str, limit: int) -> bytes:
        """Return a file's content. Raises Refused as soon as it is over `limit` bytes."""
        with _translate_network_errors():
            async with self._request("GET", url, seconds=TRANSFER_SECONDS) as response:
                if response.status == HTTPStatus.OK:
                    return await read_within(response.content.iter_any(), limit)
        cause = tr("Telegram did not hand over the file (HTTP {status}).", status=response.status)
        if is_temporary_status(response.status):
            raise TryAgain(cause)
        raise Refused(cause)

    def _request(
        self, method: str, url: str, *, seconds: float, form: aiohttp.FormData | None = None
    ) -> contextlib.AbstractAsyncContextManager[aiohttp.ClientResponse]:
        if self._session is None or self._session.closed:
            self._session = aiohttp.ClientSession(connector=Connector())
        timeout = aiohttp.ClientTimeout(total=seconds, sock_connect=CONNECT_SECONDS)
        return self._session.request(method, url, data=form, timeout=timeout)


@contextlib.contextmanager
def _translate_network_errors() -> Iterator[None]:
    """Raise aiohttp's errors as the library's, without the URL that holds the token."""
    try:
        yield
    except TimeoutError:
        raise TimedOut from None
    except aiohttp.ClientConnectorError as error:  # it names the host, but not the path
        raise NetworkError(str(error)) from None
    except aiohttp.ClientError as error:
        raise NetworkError(name_failure(error)) from None
