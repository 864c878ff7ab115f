"""The SDK's client for one workspace, with its failures explained for the operator."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from http import HTTPStatus
from typing import NamedTuple, cast

import honcho
import httpx
import pydantic
from honcho.http import AsyncHonchoHTTPClient

from agent_core.batches import in_batches
from agent_core.honcho.api.errors import CONTENT_REFUSED, NO_ANSWER, HonchoUnavailable
from common.i18n import tr
from common.proxies import proxy_url_for, with_socks_error

HOSTED_URL = "https://api.honcho.dev"
MAX_PAGE_SIZE = 100  # Honcho's limit
INFERRED_LEVELS = ["deductive", "inductive", "contradiction"]  # what consolidation concludes
_TIMEOUT_SECONDS = 30.0
_MAX_RETRY_AFTER_SECONDS = 300.0
# httpx drops a connection after 5 idle seconds, less than a person takes to write. This is still
# under the four minutes after which some clouds drop one without a word.
_CONNECTION_LIMITS = httpx.Limits(
    max_connections=100, max_keepalive_connections=20, keepalive_expiry=200
)
_DELETIONS_AT_ONCE = 10
_MAX_DELETION_ROUNDS = 10

Filters = Mapping[str, object]  # in Honcho's filter language

# At INFO httpx logs each URL, and the URL of a context read holds the person's words.
logging.getLogger("httpx").setLevel(logging.WARNING)


class MessageCount(NamedTuple):
    """How many messages a session holds in Honcho, and where they end."""

    total: int
    last_position: int | None  # None unless the last message is one that Rapport sent


class HonchoClient:
    """A connection to one workspace. Make every SDK call inside `translate_errors`.

    Attributes:
        sdk: The SDK's own client.
        workspace: The workspace's id.
        display_url: The server's URL without any password.
        target: The URL and the workspace together, as the ledger records them.
    """

    def __init__(self, url: str | None, workspace: str, api_key: str | None) -> None:
        base_url = (url or HOSTED_URL).rstrip("/")
        self.sdk = honcho.Honcho(
            base_url=base_url,
            api_key=api_key,
            workspace_id=workspace,
            timeout=_TIMEOUT_SECONDS,
            max_retries=0,  # the SDK's own retries store a batch twice when a reply is lost
            # It is never used, and the SDK's own would fail on some values of NO_PROXY.
            http_client=httpx.Client(trust_env=False),
        )
        # The SDK has no public way to set up its connections, or to close them. What is used here
        # and in `close` is private to honcho-ai 2.7: check it before allowing a later version.
        proxy = proxy_url_for(base_url)
        transport = httpx.AsyncHTTPTransport(limits=_CONNECTION_LIMITS, proxy=proxy)
        self._connections = httpx.AsyncClient(transport=transport)
        self.sdk._async_http = AsyncHonchoHTTPClient(
            **self.sdk._http_config, http_client=self._connections
        )
        self.workspace = workspace
        self.display_url = _strip_credentials(base_url)
        self.target = f"{self.display_url} {workspace}"
        self._paused_until = 0.0

    def peer(self, peer_id: str) -> honcho.Peer:
        """Return a handle on a peer, without making a request."""
        return honcho.Peer(peer_id, self.sdk)

    def session(self, name: str) -> honcho.Session:
        """Return a handle on a session, without making a request."""
        return honcho.Session(name, self.sdk)

    @contextlib.contextmanager
    def translate_errors(self, *, missing_ok: bool = False) -> Iterator[None]:
        """Turn the SDK's errors into `HonchoUnavailable`, and obey Honcho's `Retry-After`.

        The SDK's errors are never chained, because a 422 echoes the words that were sent.

        Args:
            missing_ok: Whether a 404 ends the block without an error.
        """
        if time.monotonic() < self._paused_until:
            raise self._error_for(HTTPStatus.TOO_MANY_REQUESTS)
        try:
            yield
        except honcho.HonchoError as error:
            if missing_ok and error.status == HTTPStatus.NOT_FOUND:
                return
            if isinstance(error, honcho.RateLimitError):
                pause = min(error.retry_after or 0, _MAX_RETRY_AFTER_SECONDS)
                self._paused_until = time.monotonic() + pause
            if _is_about_missing_item(error):
                raise HonchoUnavailable(self._explain_missing_item(), error.status) from None
            raise self._error_for(error.status) from None
        except with_socks_error(httpx.ProxyError):
            raise self._error_for(NO_ANSWER) from None
        except pydantic.ValidationError:
            raise HonchoUnavailable(self._explain_unexpected_answer()) from None

    async def count_messages(self, session_name: str) -> MessageCount:
        """Count a session's messages. A session that does not exist has none."""
        with self.translate_errors():
            page = await self.session(session_name).aio.messages(size=1, reverse=True)
            newest = cast(list[honcho.Message], page.items)
        last_position = position_of(newest[0]) if newest else None
        return MessageCount(page.total or 0, last_position)

    async def is_deriving(self, session_name: str) -> bool:
        """Say whether Honcho has yet to derive facts from some of a session's messages."""
        # It is asked by session, because Honcho's filter by observer misses derivations.
        with self.translate_errors():
            queue = await self.sdk.aio.queue_status(session=session_name)
        return queue.pending_work_units + queue.in_progress_work_units > 0

    async def list_conclusions(self, filters: Filters) -> list[honcho.Conclusion]:
        """Return the conclusions that Honcho says match. It may ignore a filter, so check them.

        Honcho orders them by time alone, and a whole batch has the same time, so its numbered
        pages overlap and skip. Each request therefore asks for the first page of what is left.
        """
        found: dict[str, honcho.Conclusion] = {}
        remaining = filters
        while True:
            with self.translate_errors():
                page = await self.sdk.aio.conclusions.list(
                    size=MAX_PAGE_SIZE, filters=dict(remaining)
                )
                listed = cast(list[honcho.Conclusion], page.items)
            is_repeated = all(conclusion.id in found for conclusion in listed)
            found |= {conclusion.id: conclusion for conclusion in listed}
            if len(listed) >= (page.total or 0):
                return list(found.values())
            if is_repeated:  # it ignores the filter, so the rest cannot be reached
                raise HonchoUnavailable(self._explain_unexpected_answer())
            remaining = _leave_out(filters, list(found.values()))

    async def delete_matching(self, **matching: list[str]) -> None:
        """Delete the conclusions in which each named field has one of the given values."""
        filters = {field: {"in": values} for field, values in matching.items()}

        def is_match(conclusion: honcho.Conclusion) -> bool:
            return all(getattr(conclusion, field) in values for field, values in matching.items())

        async def find() -> list[honcho.Conclusion]:
            # A server that ignored a filter must not cost anybody else their memory.
            return list(filter(is_match, await self.list_conclusions(filters)))

        await self.delete_until_none(find)

    async def delete_until_none(
        self, find: Callable[[], Awaitable[list[honcho.Conclusion]]]
    ) -> list[honcho.Conclusion]:
        """Delete what `find` returns until it returns nothing, and return all that was deleted."""
        deleted: list[honcho.Conclusion] = []
        for _ in range(_MAX_DELETION_ROUNDS):
            doomed = await find()
            if not doomed:
                return deleted
            await self.delete_conclusions(doomed)
            deleted += doomed
        raise HonchoUnavailable(
            tr(
                "Honcho at {url} still lists conclusions that it was asked to delete. Check its"
                " log.",
                url=self.display_url,
            )
        )

    async def delete_conclusions(self, conclusions: Sequence[honcho.Conclusion]) -> None:
        """Delete conclusions, unless they are gone already. Honcho takes one a request."""
        for batch in in_batches(conclusions, _DELETIONS_AT_ONCE):
            requests = map(self._delete_conclusion, batch)
            for outcome in await asyncio.gather(*requests, return_exceptions=True):
                if outcome is not None:
                    raise outcome

    async def close(self) -> None:
        """Close the connections."""
        self.sdk._http.close()
        await self._connections.aclose()

    async def _delete_conclusion(self, conclusion: honcho.Conclusion) -> None:
        view = self.peer(conclusion.observer_id).conclusions_of(conclusion.observed_id)
        with self.translate_errors(missing_ok=True):
            await view.aio.delete(conclusion.id)

    def _error_for(self, status: int) -> HonchoUnavailable:
        return HonchoUnavailable(self._explain(status), status)

    def _explain(self, status: int) -> str:
        if status == NO_ANSWER:
            return tr(
                "Honcho at {url} does not answer. Check that it is running, and honcho.url.",
                url=self.display_url,
            )
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return tr(
                "Honcho at {url} refused the key ({status}). Set HONCHO_API_KEY to one that may"
                " use the workspace {workspace}.",
                url=self.display_url,
                status=status,
                workspace=self.workspace,
            )
        if status == HTTPStatus.TOO_MANY_REQUESTS:
            return tr(
                "Honcho at {url} is limiting requests (429). Raise its limit if this goes on.",
                url=self.display_url,
            )
        if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            return tr(
                "Honcho at {url} failed ({status}). Check its log, its database and its model"
                " provider.",
                url=self.display_url,
                status=status,
            )
        if status in CONTENT_REFUSED:
            return tr(
                "Honcho at {url} refused the content of a request ({status}). Its log says why.",
                url=self.display_url,
                status=status,
            )
        return self._explain_unexpected_answer()

    def _explain_missing_item(self) -> str:
        return tr(
            "Honcho at {url} lacks a peer or a session that was asked for (404). If it was"
            " emptied, it is filled again by itself.",
            url=self.display_url,
        )

    def _explain_unexpected_answer(self) -> str:
        return tr(
            "Honcho at {url} gave an answer that version 3 of its API would not. Check that"
            " honcho.url is the server's root, and that the server is 3.0 or later.",
            url=self.display_url,
        )


def position_of(message: honcho.Message) -> int | None:
    """Return the position that Rapport stored with a message, or None if it has none."""
    position = message.metadata.get("position")
    return position if isinstance(position, int) else None


def _is_about_missing_item(error: honcho.HonchoError) -> bool:
    """Tell Honcho's own 404, such as "Peer … not found", from that for a path that it lacks."""
    return error.status == HTTPStatus.NOT_FOUND and " not found" in str(error)


def _leave_out(filters: Filters, newest: list[honcho.Conclusion]) -> Filters:
    """Narrow filters to the conclusions that are listed after these."""
    oldest_at = min(conclusion.created_at for conclusion in newest)
    tied = [conclusion.id for conclusion in newest if conclusion.created_at == oldest_at]
    return {
        "AND": [
            dict(filters),
            {"created_at": {"lte": oldest_at.isoformat()}},
            {"NOT": [{"id": {"in": tied}}]},
        ]
    }


def _strip_credentials(url: str) -> str:
    scheme, separator, rest = url.rpartition("://")
    address = rest.rpartition("@")[2]
    return scheme + separator + address
