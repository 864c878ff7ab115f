"""Asks Slack who can read a channel."""

from adapters import recent
from adapters.messages import Chat
from adapters.recent import Recent
from adapters.slack.api import WebApi
from adapters.slack.errors import Rejected
from adapters.slack.payloads import RawChannel


def is_open_to_workspace(channel: RawChannel) -> bool:
    """Return whether every member of the workspace, and nobody else, can read the channel."""
    if not channel.get("name") or channel.get("is_mpim") or channel.get("is_private"):
        return False
    # Another organisation reads a shared channel, so it must not pool its memory.
    return not channel.get("is_ext_shared")


class AccessLookup:
    """Looks up a channel's visibility, and remembers each answer briefly."""

    def __init__(self, api: WebApi) -> None:
        self._api = api
        self._is_public: Recent[str, bool] = Recent(recent.ACCESS_SECONDS)  # by channel id

    async def is_public(self, chat: Chat) -> bool:
        """Return whether every member of the workspace, and nobody else, can read the chat."""
        if chat.direct:
            return False
        is_public = self._is_public.get(chat.id)
        if is_public is None:
            is_public = await self._fetch_is_public(chat)
            self._is_public[chat.id] = is_public
        return is_public

    async def _fetch_is_public(self, chat: Chat) -> bool:
        try:
            answer = await self._api.call("conversations.info", channel=chat.id)
        except Rejected:  # the channel is gone, or hidden from the bot
            return False
        return is_open_to_workspace(answer["channel"])
