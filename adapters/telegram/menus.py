"""Publishes the command menu: one for each language, and a default for all other apps."""

import logging
import re
from collections.abc import Sequence

from telegram import BotCommand, BotCommandScope
from telegram.error import TelegramError

from adapters.messages import MenuItem
from adapters.telegram import ephemeral
from adapters.telegram.api import BotApi
from common.i18n import in_every_language

log = logging.getLogger(__name__)

_VALID_COMMAND_NAME = re.compile(r"[a-z0-9_]{1,32}")
# A menu in one of these scopes hides the default one. Hermes Agent, for one, leaves some behind.
_NARROWER_SCOPES = (
    BotCommandScope.ALL_PRIVATE_CHATS,
    BotCommandScope.ALL_GROUP_CHATS,
    BotCommandScope.ALL_CHAT_ADMINISTRATORS,
)


class Menus:
    """Sends Telegram each menu once. A failure is only logged, since typed commands still work."""

    def __init__(self, api: BotApi) -> None:
        self._api = api
        self._published: dict[str | None, list[BotCommand]] = {}  # by language code
        self._scopes_to_clear = list(_NARROWER_SCOPES)

    async def publish_default(self, menu: Sequence[MenuItem]) -> None:
        """Publish the menu for apps whose language has none of its own."""
        await self._publish(None, [_to_command(item, item.description) for item in _shown(menu)])

    async def publish_the_rest(self, menu: Sequence[MenuItem]) -> None:
        """Publish the translations, and remove any menu that would be shown in place of ours."""
        await self._publish_translations(menu)
        try:
            while self._scopes_to_clear:
                await self._api.delete_my_commands(BotCommandScope(self._scopes_to_clear[-1]))
                self._scopes_to_clear.pop()
        except TelegramError as error:
            log.warning("An older command menu may still show. %s", self._api.translate(error))

    async def _publish_translations(self, menu: Sequence[MenuItem]) -> None:
        """Publish a menu for each language. Telegram takes only two-letter codes."""
        shown = _shown(menu)
        menus: dict[str, list[BotCommand]] = {}
        for language, wordings in in_every_language([item.description for item in shown]).items():
            commands = [_to_command(item, wordings[item.description]) for item in shown]
            menus.setdefault(language.partition("_")[0], commands)
        for code, commands in menus.items():
            if len(code) == 2:
                await self._publish(code, commands)

    async def _publish(self, language_code: str | None, commands: list[BotCommand]) -> None:
        if commands == self._published.get(language_code):
            return
        try:
            await self._api.set_my_commands(commands, language_code=language_code)
        except TelegramError as error:
            log.warning("The command menu was not updated. %s", self._api.translate(error))
        else:
            self._published[language_code] = commands


def _shown(menu: Sequence[MenuItem]) -> list[MenuItem]:
    return [
        item for item in menu if not item.admin_only and _VALID_COMMAND_NAME.fullmatch(item.name)
    ]


def _to_command(item: MenuItem, description: str) -> BotCommand:
    description = description[: BotCommand.MAX_DESCRIPTION] or item.name
    return BotCommand(item.name, description, api_kwargs=ephemeral.menu_fields(item))
