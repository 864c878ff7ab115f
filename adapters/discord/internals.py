"""Every use of discord.py beyond its documented interface, for what that interface cannot do.

These may change in any minor version of the library, which is why pyproject.toml allows only the
one that is tested. Check this module when raising that bound.
"""

from typing import TYPE_CHECKING, Any, Final, NamedTuple, cast

import discord
from discord.channel import _guild_channel_factory
from discord.components import _component_factory
from discord.enums import try_enum
from discord.gateway import DiscordWebSocket
from discord.http import MultipartParameters, Route, handle_message_parameters
from yarl import URL

if TYPE_CHECKING:
    from discord.guild import GuildChannel
    from discord.types.command import ApplicationCommand

THREAD_ARCHIVE_MINUTES: Final = 1440

_REAL_API_URL = Route.BASE
_REAL_ASSETS_URL = discord.Asset.BASE
_REAL_GATEWAY_URL = DiscordWebSocket.DEFAULT_GATEWAY


class SessionLimit(NamedTuple):
    """How many sessions the bot may start on Discord's gateway in a day."""

    total: int
    remaining: int
    reset_after: float  # seconds


class UnknownComponent(discord.Component):
    """Stands for a component of a kind that is newer than the library."""

    def __init__(self, kind: int) -> None:
        self._kind = kind

    @property
    def type(self) -> discord.ComponentType:
        return try_enum(discord.ComponentType, self._kind)


def keep_unknown_components() -> None:
    """Stop the library, in the whole process, from dropping them without a trace."""

    def create(data: Any, state: Any = None) -> discord.Component:
        return _component_factory(data, state) or UnknownComponent(data["type"])

    for module in (discord.components, discord.message):
        vars(module)["_component_factory"] = create


def set_servers(api_url: str | None) -> None:
    """Point the library, in the whole process, at another address or else at Discord's own."""
    discord.Asset.BASE = api_url.rstrip("/") if api_url else _REAL_ASSETS_URL
    if not api_url:
        Route.BASE = _REAL_API_URL
        DiscordWebSocket.DEFAULT_GATEWAY = _REAL_GATEWAY_URL
        return
    url = URL(api_url)
    socket_scheme = "wss" if url.scheme == "https" else "ws"
    Route.BASE = str(url / "api/v10")
    DiscordWebSocket.DEFAULT_GATEWAY = url.with_scheme(socket_scheme) / "gateway"


def silence_voice_warnings() -> None:
    """Stop the library from warning that it lacks the packages for voice calls."""
    discord.VoiceClient.warn_nacl = False
    discord.VoiceClient.warn_dave = False


def can_resume(client: discord.Client) -> bool:
    """Return whether the client's session would survive a reconnection."""
    return client.ws is not None and client.ws.session_id is not None


async def fetch_session_limit(client: discord.Client) -> SessionLimit:
    """Return the session limit, which the library offers only on a sharded client."""
    _shards, _url, limit = await client.http.get_bot_gateway()
    return SessionLimit(
        total=limit["total"], remaining=limit["remaining"], reset_after=limit["reset_after"] / 1000
    )


async def fetch_commands(client: discord.Client) -> list["ApplicationCommand"]:
    """Return the bot's slash commands as JSON."""
    route = Route("GET", "/applications/{id}/commands", id=client.application_id)
    # The library's own request does not ask for the localizations.
    commands = await client.http.request(route, params={"with_localizations": "true"})
    return cast("list[ApplicationCommand]", commands)


async def replace_commands(client: discord.Client, commands: list[Any]) -> None:
    """Set the bot's slash commands from JSON. `CommandTree` would want a function for each."""
    assert client.application_id is not None
    await client.http.bulk_upsert_global_commands(client.application_id, commands)


async def fetch_channels(
    client: discord.Client, server: discord.Guild
) -> list[discord.abc.GuildChannel]:
    """Return a server's channels. `Guild.fetch_channels` fails if one is of an unknown kind."""
    channels: list[discord.abc.GuildChannel] = []
    for listed in await client.http.get_all_guild_channels(server.id):
        factory, _kind = _guild_channel_factory(listed["type"])
        if factory is not None:
            channels.append(factory(guild=server, state=server._state, data=listed))
    return channels


async def load_channels(client: discord.Client, server: discord.Guild) -> None:
    """Have a server that was fetched know its channels, as one from the connection does."""
    for channel in await fetch_channels(client, server):
        server._add_channel(cast("GuildChannel", channel))


async def fetch_messages(
    client: discord.Client,
    channel: discord.abc.GuildChannel,
    *,
    source_id: int,
    after: int,
    limit: int,
) -> list[discord.Message]:
    """Return the first messages after an id, in a channel or one of its threads.

    They know the channel's server. `history` would need a request for each thread to do that.
    """
    listed = await client.http.logs_from(source_id, limit, after=after)
    owner = cast("discord.TextChannel", channel)
    return [discord.Message(state=channel._state, channel=owner, data=raw) for raw in listed]


async def fetch_archived_threads(
    client: discord.Client, channel_id: int, *, before: str | None, limit: int
) -> tuple[list[int], str | None]:
    """Return one page of public threads' ids, and the `before` of the next if there is one.

    `archived_threads` does not say whether there are more.
    """
    page = await client.http.get_public_archived_threads(channel_id, before=before, limit=limit)
    threads = page["threads"]
    has_more = threads and page["has_more"]
    next_before = threads[-1]["thread_metadata"]["archive_timestamp"] if has_more else None
    return [int(thread["id"]) for thread in threads], next_before


async def start_thread(
    client: discord.Client, *, channel_id: str, message_id: str, name: str
) -> None:
    """Start a thread at a message. `Message.create_thread` needs a client that is connected."""
    await client.http.start_thread_with_message(
        channel_id, message_id, name=name, auto_archive_duration=THREAD_ARCHIVE_MINUTES
    )


async def edit_message(
    client: discord.Client,
    *,
    channel_id: str,
    message_id: str,
    text: str,
    view: discord.ui.View | None,
) -> None:
    """Change a message's text. `PartialMessage.edit` cannot keep link previews off."""
    await client.http.edit_message(channel_id, message_id, params=_quiet_edit(text, view))


async def edit_interaction_response(
    client: discord.Client, *, token: str, text: str, view: discord.ui.View | None
) -> str:
    """Change the answer to a slash command, and return its id.

    `Webhook` would sleep and retry by itself.
    """
    route = Route(
        "PATCH",
        "/webhooks/{webhook_id}/{webhook_token}/messages/@original",
        webhook_id=client.application_id,
        webhook_token=token,
    )
    answer = await client.http.request(route, json=_quiet_edit(text, view).payload)
    return str(answer["id"])


async def send_ephemeral_followup(
    client: discord.Client, *, token: str, body: str | discord.File, view: discord.ui.View | None
) -> str:
    """Add a message that only the giver of a slash command sees, and return its id."""
    route = Route(
        "POST",
        "/webhooks/{webhook_id}/{webhook_token}",
        webhook_id=client.application_id,
        webhook_token=token,
    )
    with handle_message_parameters(
        body if isinstance(body, str) else None,
        files=[] if isinstance(body, str) else [body],
        view=view,
        allowed_mentions=discord.AllowedMentions.none(),
        flags=discord.MessageFlags(suppress_embeds=True, ephemeral=True),
    ) as params:
        if params.files:
            answer = await client.http.request(route, files=params.files, form=params.multipart)
        else:
            answer = await client.http.request(route, json=params.payload)
    return str(answer["id"])


def chosen_message(interaction: discord.Interaction) -> discord.Message | None:
    """Return the message that a command was chosen on. Only `CommandTree` would resolve it."""
    payload = cast(dict[str, Any], interaction.data or {})
    raw = payload.get("resolved", {}).get("messages", {}).get(payload.get("target_id"))
    if raw is None:
        return None
    channel = cast("discord.TextChannel", interaction.channel)
    return discord.Message(state=interaction._state, channel=channel, data=raw)


def _quiet_edit(text: str, view: discord.ui.View | None) -> MultipartParameters:
    """Return the body of an edit that pings nobody, and has Discord fetch no link."""
    return handle_message_parameters(
        text,
        view=view,
        allowed_mentions=discord.AllowedMentions.none(),
        flags=discord.MessageFlags(suppress_embeds=True),
    )
