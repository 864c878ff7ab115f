"""The SDK's client for one workspace, with its failures put into our own words."""

import contextlib
import logging
import time
from collections.abc import Iterator
from typing import Any

import honcho
import pydantic

from agent_core.honcho import HonchoUnavailable

HOSTED = "https://api.honcho.dev"
REFUSED = (413, 422)  # the content itself is at fault, so sending it again cannot help
PAGE = 100
TIMEOUT = 30.0
_LONGEST_PAUSE = 300.0

# At INFO httpx logs each URL, and the URL of a context read holds the person's words.
logging.getLogger("httpx").setLevel(logging.WARNING)


class Client:
    def __init__(self, url: str | None, workspace: str, api_key: str | None) -> None:
        self.url = (url or HOSTED).rstrip("/")
        self.workspace = workspace
        # The SDK's own retries store a batch twice when a reply is lost.
        self.sdk = honcho.Honcho(
            base_url=self.url,
            api_key=api_key,
            workspace_id=workspace,
            timeout=TIMEOUT,
            max_retries=0,
        )
        scheme, separator, rest = self.url.rpartition("://")
        self.shown = scheme + separator + rest.rpartition("@")[2]  # without a password
        self.target = f"{self.shown} {workspace}"
        self._paused_until = 0.0

    def peer(self, name: str) -> honcho.Peer:
        return honcho.Peer(name, self.sdk)

    def session(self, name: str) -> honcho.Session:
        return honcho.Session(name, self.sdk)

    @contextlib.contextmanager
    def calling(self, *, missing_ok: bool = False) -> Iterator[None]:
        """Wraps every call. The SDK's errors are never chained: a 422 echoes what was sent."""
        if time.monotonic() < self._paused_until:
            raise HonchoUnavailable(self._explain(429), 429)
        try:
            yield
        except honcho.HonchoError as error:
            if missing_ok and error.status == 404:
                return
            if isinstance(error, honcho.RateLimitError):
                self._paused_until = time.monotonic() + min(error.retry_after or 0, _LONGEST_PAUSE)
            raise HonchoUnavailable(self._explain(error.status), error.status) from None
        except pydantic.ValidationError:
            raise HonchoUnavailable(self._explain(404)) from None

    async def tail(self, session: str) -> tuple[int, Any]:
        """How many messages a session holds, and the position of the last."""
        with self.calling():
            page = await self.session(session).aio.messages(size=1, reverse=True)
            last = [message.metadata.get("position") for message in page.items]
        return page.total or 0, next(iter(last), None)

    async def conclusions(self, filters: dict[str, Any]) -> list[honcho.Conclusion]:
        with self.calling():
            pages = await self.sdk.aio.conclusions.list(size=PAGE, filters=filters)
            found: list[Any] = [conclusion async for conclusion in pages]
        return found

    async def delete(self, conclusion: honcho.Conclusion) -> None:
        view = self.peer(conclusion.observer_id).conclusions_of(conclusion.observed_id)
        with self.calling(missing_ok=True):
            await view.aio.delete(conclusion.id)

    async def close(self) -> None:
        # The SDK has no public way to close.
        self.sdk._http.close()
        await self.sdk._async_http_client.close()

    def _explain(self, status: int) -> str:
        where = f"Honcho at {self.shown}"
        if status == 0:
            return f"{where} does not answer. Check that it is running, and honcho.url."
        if status in (401, 403):
            return (
                f"{where} refused the key ({status}). Set HONCHO_API_KEY to one that may use the"
                f" workspace {self.workspace}."
            )
        if status == 429:
            return f"{where} is limiting requests (429). Raise its limit if this goes on."
        if status >= 500:
            return f"{where} failed ({status}). Check its log, its database and its model provider."
        if status in REFUSED:
            return f"{where} refused the content of a request ({status}). Its log says why."
        return (
            f"{where} gave an answer that version 3 of its API would not. Check that honcho.url"
            " is the server's root, and that the server is 3.0 or later."
        )
