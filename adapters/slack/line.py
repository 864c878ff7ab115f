"""One Socket Mode connection. Bolt acknowledges an event only once its handler has returned."""

import asyncio
import json
import logging
import re
from collections.abc import Awaitable, Callable
from typing import Any

from aiohttp import WSMessage
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncAck, AsyncApp
from slack_bolt.authorization import AuthorizeResult

from adapters.errors import Misconfigured, TryAgain
from adapters.slack.api import Api, Identity, Json, library_log, translated

log = logging.getLogger(__name__)

CONNECT_SECONDS = 15
PING_SECONDS = 5
_ANY = re.compile(".")  # an event that no listener matches is never acknowledged


class Line:
    """Left alone, the library reconnects for ever and says nothing: no cause is reported, and
    nobody catches up on the gap. Here each loss, and each failure of a handler, ends the line."""

    def __init__(
        self,
        api: Api,
        me: Identity,
        on_event: Callable[[Json], Awaitable[None]],
        on_command: Callable[[Json], Awaitable[str]],
    ) -> None:
        self._api = api
        self._greeted = asyncio.Event()
        self._ended = asyncio.Event()
        self._failure: Exception | None = None
        self._tasks: set[asyncio.Task[Any]] = set()

        async def authorize() -> AuthorizeResult:  # Bolt's own makes a request, which reorders
            return AuthorizeResult(enterprise_id=None, team_id=me.team, bot_user_id=me.user)

        app = AsyncApp(
            name="rapport",
            logger=library_log,
            client=api.client_for(None),
            authorize=authorize,
            process_before_response=True,
            ignoring_self_events_enabled=False,  # they move the bookmarks too
            request_verification_enabled=False,
            attaching_conversation_kwargs_enabled=False,
        )

        @app.event(_ANY)
        async def event(event: Json) -> None:
            self._own_task()
            await on_event(event)

        @app.command(_ANY)
        async def command(command: Json, ack: AsyncAck) -> None:
            self._own_task()
            await ack(await on_command(command))

        @app.error
        async def failed(error: Exception) -> None:
            self.end(error)

        self._app = app

    async def serve(self, app_token: str, once_open: Callable[[], Awaitable[None]]) -> None:
        """Returns when Slack asks for a fresh connection, as it does every few hours."""
        address = await self._api.socket_address(app_token)
        handler = AsyncSocketModeHandler(self._app, app_token, ping_interval=PING_SECONDS)
        client = handler.client
        client.wss_uri = address
        client.connect_to_new_endpoint = self._lost  # type: ignore[method-assign]
        client.on_message_listeners.append(self._notice)
        try:
            with translated():
                async with asyncio.timeout(CONNECT_SECONDS):
                    await client.connect()  # type: ignore[no-untyped-call]
                    await self._greeted.wait()
            if not self._ended.is_set():
                self._tasks.add(asyncio.create_task(self._guarded(once_open)))
            await self._ended.wait()
        finally:
            client.message_listeners.clear()
            client.socket_mode_request_listeners.clear()
            closing = asyncio.create_task(self._close(handler))
            try:
                await asyncio.shield(closing)
            finally:  # also if the bot stops just as the line ends
                await closing
        if self._failure:
            raise self._failure

    def end(self, failure: Exception | None) -> None:
        if not self._ended.is_set():
            self._failure = failure
            self._ended.set()
            self._greeted.set()

    async def _close(self, handler: AsyncSocketModeHandler) -> None:
        tasks = list(self._tasks)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await handler.close_async()  # type: ignore[no-untyped-call]

    async def _guarded(self, job: Callable[[], Awaitable[None]]) -> None:
        try:
            await job()
        except Exception as error:  # noqa: BLE001  `serve` raises it
            self.end(error)

    def _own_task(self) -> None:
        """The library starts a task for each event, and never waits for it."""
        if task := asyncio.current_task():
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _lost(self, force: bool = False) -> None:
        self.end(TryAgain("The connection to Slack was lost"))

    async def _notice(self, frame: WSMessage) -> None:
        match json.loads(frame.data):
            case {"type": "hello", **hello}:
                self._greeted.set()
                if hello.get("num_connections", 1) != 1:
                    log.warning(
                        "Slack counts other connections for this app. If another program uses "
                        "SLACK_APP_TOKEN, stop it: it takes a share of the messages"
                    )
            case {"type": "disconnect", "reason": "link_disabled"}:
                self.end(Misconfigured("Turn Socket Mode on again in the Slack app's settings"))
            case {"type": "disconnect", "reason": "warning" | "refresh_requested"}:
                self.end(None)
            case {"type": "disconnect", "reason": reason}:
                self.end(TryAgain(f"Slack ended the connection ({reason})"))
