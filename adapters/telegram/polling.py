"""Long polling that acknowledges an update only once the gateway has stored it."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from telegram import BotCommand, Update
from telegram.error import Conflict, InvalidToken, TelegramError

from adapters.base import Intake
from adapters.messages import Event, MenuItem, Message
from adapters.telegram.api import Api
from adapters.telegram.events import read_update

log = logging.getLogger(__name__)

POLL_SECONDS = 25
CONTESTED_SECONDS = 5
PRIVACY_ADVICE = (
    "Privacy mode is on, so in groups the bot may see only commands and replies to it, not "
    "@mentions. Make it a group admin, or send /setprivacy to @BotFather, choose Disable, and "
    "add the bot to each group again."
)


class Poller:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._published: list[BotCommand] = []
        self._contested = False

    async def run(self, intake: Intake) -> None:
        me = await self._api.get_me()
        await self._publish(intake.menu)
        # The first poll only proves the line. After a conflict it stays open for a while,
        # because an instant one succeeds even while the rival is still there.
        updates = await self._poll(None, CONTESTED_SECONDS if self._contested else 0)
        limited = me.can_join_groups and not me.can_read_all_group_messages
        intake.connected(PRIVACY_ADVICE if limited else "")
        while True:
            for update in updates:
                if event := self._read(update, intake.menu):
                    await intake.accept(await self._with_rights(event))
            # An offset acknowledges all before it. None is kept: ids start anew after a quiet week.
            offset = updates[-1]["update_id"] + 1 if updates else None
            updates = await self._poll(offset, POLL_SECONDS)
            self._contested = False

    async def moderates(self, message: Message) -> bool:
        if message.chat.direct or message.sender.id.startswith("-"):  # no membership to look up
            return message.sender.moderator
        try:
            return await self._api.moderates(message.chat.id, message.sender.id)
        except TelegramError as failure:
            log.warning("Could not tell who moderates a group. %s", self._api.explain(failure))
            return False

    async def _poll(self, offset: int | None, wait: int) -> list[dict[str, Any]]:
        try:
            return await self._api.poll(offset, wait)
        except Conflict:
            self._contested = True
            raise

    def _read(self, update: dict[str, Any], menu: Sequence[MenuItem]) -> Event | None:
        try:
            return read_update(Update.de_json(update, self._api), self._api.bot, menu)
        except (AttributeError, LookupError, TypeError, ValueError) as failure:
            log.error(
                "Skipped Telegram update %s, which could not be read (%s). "
                "Upgrading python-telegram-bot may help.",
                update["update_id"],
                type(failure).__name__,
            )
            return None

    async def _with_rights(self, event: Event) -> Event:
        """Only a command is worth holding up the poll to ask who moderates a group."""
        if not isinstance(event, Message) or event.command is None:
            return event
        return replace(event, sender=replace(event.sender, moderator=await self.moderates(event)))

    async def _publish(self, menu: Sequence[MenuItem]) -> None:
        commands = [
            BotCommand(item.name, item.description[: BotCommand.MAX_DESCRIPTION] or item.name)
            for item in menu
            if not item.admin_only and re.fullmatch(r"[a-z0-9_]{1,32}", item.name)
        ]
        if commands == self._published:
            return
        try:
            await self._api.set_my_commands(commands)
            self._published = commands
        except InvalidToken:
            raise
        except TelegramError as failure:  # commands still work when typed
            log.warning("The command menu was not updated. %s", self._api.explain(failure))
