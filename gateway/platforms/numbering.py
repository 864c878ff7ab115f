"""Keeps a new bot's message ids apart from those that an earlier bot has stored.

On Telegram each bot has its own ids in a direct chat, so they start again when the token becomes
another bot's. The first bot's keys stay as they are, and any other's keys name that bot.
"""

from dataclasses import replace

from adapters.base import Adapter
from adapters.messages import Chat
from agent_core.archive import choices
from agent_core.archive.database import Database
from agent_core.archive.transaction import Tx


class Numbering:
    """Sets `Chat.series` where message ids could otherwise be taken for an earlier bot's."""

    def __init__(self, archive: Database) -> None:
        self._archive = archive
        self._first_series: dict[str, str] = {}  # by platform; it never changes

    async def mark(self, adapter: Adapter, chat: Chat) -> Chat:
        """Return the chat with the series that its new messages are in."""
        series = adapter.id_series(chat)
        if not series:
            return chat
        if chat.platform not in self._first_series:
            first = await self._archive.write(_first_series, chat.platform, series)
            self._first_series[chat.platform] = first
        return replace(chat, series="" if series == self._first_series[chat.platform] else series)


def _first_series(tx: Tx, platform: str, current: str) -> str:
    scope = f"platform:{platform}"
    first = choices.get(tx, scope, choices.FIRST_SERIES)
    if first is None:
        choices.put(tx, scope, choices.FIRST_SERIES, current)
    return first or current
