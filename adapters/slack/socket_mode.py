"""One Socket Mode connection. Bolt acknowledges an event only once its handler has returned.

`_take_over_client` and `_stop_listeners` reach into slack-sdk's client, for which there is no
documented way. That is why pyproject.toml allows only the minor version that is tested.
"""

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
from slack_sdk.socket_mode.aiohttp import SocketModeClient

from adapters.errors import Misconfigured, TryAgain
from adapters.slack.api import BotIdentity, WebApi, create_session, library_log
from adapters.slack.buttons import ACTION_PREFIX
from adapters.slack.errors import translate_errors
from adapters.slack.payloads import Json, RawCommand, RawShortcut
from common.i18n import tr

log = logging.getLogger(__name__)

CONNECT_SECONDS = 15
PING_SECONDS = 5

_ANY_NAME = re.compile(".")  # an event that no listener matches would never be acknowledged
_BUTTON = re.compile(f"^{ACTION_PREFIX}")

FollowUp = Callable[[], Awaitable[None]]  # what is left to do once Slack has been acknowledged


class SocketConnection:
    """A connection that ends at its first loss, and at the first failure of a handler.

    Left alone, the library reconnects for ever and says nothing: no cause is reported, and
    nobody catches up on the gap.
    """

    def __init__(
        self,
        api: WebApi,
        bot: BotIdentity,
        *,
        on_open: Callable[[], Awaitable[None]],
        on_event: Callable[[Json], Awaitable[None]],
        on_command: Callable[[RawCommand], Awaitable[Json]],
        on_shortcut: Callable[[RawShortcut], Awaitable[None]],
        on_press: Callable[[Json], Awaitable[FollowUp]],
    ) -> None:
        """`on_open` runs beside the events. `on_command` returns the acknowledgement's body."""
        self._api = api
        self._bot = bot
        self._on_open = on_open
        self._on_event = on_event
        self._on_command = on_command
        self._on_shortcut = on_shortcut
        self._on_press = on_press
        self._greeted_or_ended = asyncio.Event()
        self._ended = asyncio.Event()
        self._failure: Exception | None = None
        self._tasks: set[asyncio.Task[Any]] = set()

    async def serve(self, app_token: str) -> None:
        """Handle events until Slack asks for a fresh connection, as it does every few hours."""
        url = await self._api.fetch_socket_url(app_token)
        handler = AsyncSocketModeHandler(self._create_app(), app_token, ping_interval=PING_SECONDS)
        await self._take_over_client(handler.client, url)
        try:
            with translate_errors():
                async with asyncio.timeout(CONNECT_SECONDS):
                    await handler.connect_async()  # type: ignore[no-untyped-call]
                    await self._greeted_or_ended.wait()
            if not self._ended.is_set():
                self._track(asyncio.create_task(self._run_beside(self._on_open)))
            await self._ended.wait()
        finally:
            _stop_listeners(handler.client)
            closing = asyncio.create_task(self._close(handler))
            try:
                await asyncio.shield(closing)
            finally:  # it must finish even if the bot stops just as the connection ends
                await closing
        if self._failure:
            raise self._failure

    def _create_app(self) -> AsyncApp:
        async def authorize() -> AuthorizeResult:
            # Bolt's own makes a request, during which a later event could overtake this one.
            return AuthorizeResult(
                enterprise_id=None, team_id=self._bot.team_id, bot_user_id=self._bot.user_id
            )

        app = AsyncApp(
            name="rapport",
            logger=library_log,
            client=self._api.create_client(token=None),
            authorize=authorize,
            process_before_response=True,
            ignoring_self_events_enabled=False,  # they move the bookmarks too
            request_verification_enabled=False,
            attaching_conversation_kwargs_enabled=False,
        )

        # Bolt chooses what to pass to each of these by the names of its arguments.
        @app.event(_ANY_NAME)
        async def handle_event(event: Json) -> None:
            self._track_current_task()
            await self._on_event(event)

        @app.command(_ANY_NAME)
        async def handle_command(command: RawCommand, ack: AsyncAck) -> None:
            self._track_current_task()
            response = await self._on_command(command)
            await ack(response or "")

        @app.message_shortcut(_ANY_NAME)
        async def handle_shortcut(shortcut: RawShortcut, ack: AsyncAck) -> None:
            self._track_current_task()
            await self._on_shortcut(shortcut)
            await ack()

        @app.action(_BUTTON)
        async def handle_press(body: Json, ack: AsyncAck) -> None:
            self._track_current_task()
            follow_up = await self._on_press(body)
            await ack()
            self._track(asyncio.create_task(self._run_beside(follow_up)))

        @app.error
        async def handle_error(error: Exception) -> None:
            self._end(error)

        return app

    async def _take_over_client(self, client: SocketModeClient, url: str) -> None:
        """Have the client use this address and proxy, and report a loss without reconnecting."""
        await client.aiohttp_client_session.close()
        client.aiohttp_client_session = create_session()
        client.wss_uri = url
        client.connect_to_new_endpoint = self._on_connection_lost  # type: ignore[method-assign]
        client.on_message_listeners.append(self._on_frame)

    def _end(self, failure: Exception | None = None) -> None:
        """End the connection. Only the first cause is kept, and `serve` raises it."""
        if not self._ended.is_set():
            self._failure = failure
            self._ended.set()
            self._greeted_or_ended.set()

    async def _close(self, handler: AsyncSocketModeHandler) -> None:
        tasks = list(self._tasks)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await handler.close_async()  # type: ignore[no-untyped-call]

    async def _run_beside(self, work: FollowUp) -> None:
        try:
            await work()
        except Exception as error:  # noqa: BLE001  `serve` raises it
            self._end(error)

    def _track_current_task(self) -> None:
        """The library starts a task for each event, and forgets it."""
        if task := asyncio.current_task():
            self._track(task)

    def _track(self, task: asyncio.Task[Any]) -> None:
        """Keep a task until it ends, so that `_close` can cancel it."""
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _on_connection_lost(self, force: bool = False) -> None:
        self._end(TryAgain(tr("The connection to Slack was lost")))

    async def _on_frame(self, frame: WSMessage) -> None:
        match json.loads(frame.data):
            case {"type": "hello", **hello}:
                self._greeted_or_ended.set()
                if hello.get("num_connections", 1) != 1:
                    log.warning(
                        "Slack counts other connections for this app. If another program uses "
                        "SLACK_APP_TOKEN, stop it: it takes a share of the messages"
                    )
            case {"type": "disconnect", "reason": "link_disabled"}:
                self._end(
                    Misconfigured(tr("Turn Socket Mode on again in the Slack app's settings"))
                )
            case {"type": "disconnect", "reason": "warning" | "refresh_requested"}:
                self._end()
            case {"type": "disconnect", "reason": reason}:
                self._end(TryAgain(tr("Slack ended the connection ({reason})", reason=reason)))


def _stop_listeners(client: SocketModeClient) -> None:
    """Keep the events that the client has already queued from starting new handlers."""
    client.message_listeners.clear()
    client.socket_mode_request_listeners.clear()
