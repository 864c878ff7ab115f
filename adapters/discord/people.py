"""Looks up the names of people who are mentioned inside a card or a forward."""

import logging

import discord

from adapters.discord import content, rest
from adapters.discord.mentions import Names
from adapters.errors import PlatformError
from adapters.recent import Recent

log = logging.getLogger(__name__)

MAX_NAMED = 10  # at a time, since each takes a request; the rest keep their ids
_NAME_SECONDS = 3600
_LOOKUP_SECONDS = 3  # for each name, since a reply waits


class People:
    """Knows the names that accounts show to everybody, without a server's nicknames."""

    def __init__(self, client: discord.Client) -> None:
        self._client = client
        self._names: Recent[int, str] = Recent(_NAME_SECONDS)

    async def names_in(self, messages: list[discord.Message]) -> Names:
        """Return as many of the names as Discord gives. A message is worth reading without them."""
        user_ids = content.unnamed_people(messages)[:MAX_NAMED]
        try:
            for user_id in user_ids:
                if user_id not in self._names:
                    self._names[user_id] = await self._fetch_name(user_id)
        except PlatformError as error:
            log.warning("A mentioned person could not be named: %s", error)
        return {user_id: self._names.get(user_id) or "" for user_id in user_ids}

    async def _fetch_name(self, user_id: int) -> str:
        async with rest.translate_errors(_LOOKUP_SECONDS):
            try:
                user = await self._client.fetch_user(user_id)
            except discord.NotFound:  # anybody can type any number
                return ""
        return user.display_name
