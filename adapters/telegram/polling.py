"""Long polling that acknowledges an update only once the gateway has stored it."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace

from telegram import CallbackQuery, Update
from telegram.error import Conflict

from adapters.base import Intake
from adapters.messages import Event, MenuItem, Message
from adapters.telegram import buttons, groups
from adapters.telegram.api import STOPPED_DRAFT, BotApi, RawUpdate
from adapters.telegram.changes import changes_chat, find_reader_changes, report_chat_change
from adapters.telegram.events import read_envelope, read_reactions, read_update
from adapters.telegram.menus import Menus
from adapters.visible import SHAPE_ERRORS
from common.i18n import tr

log = logging.getLogger(__name__)

POLL_SECONDS = 25
POLL_SECONDS_AFTER_CONFLICT = 5
PRIVACY_ADVICE = tr(
    "Privacy mode is on, so in groups the bot may see only commands and replies to it, not "
    "@mentions. Make it a group admin, or send {command} to @BotFather, choose Disable, and "
    "add the bot to each group again.",
    command="/setprivacy",
)

_KINDS_WITH_EVENTS = (Update.MESSAGE, Update.EDITED_MESSAGE, Update.MESSAGE_REACTION, STOPPED_DRAFT)


class Poller:
    """Fetches a bot's updates, and hands them to the gateway in order."""

    def __init__(self, api: BotApi) -> None:
        self._api = api
        self._menus = Menus(api)
        self._had_conflict = False

    async def run(self, intake: Intake) -> None:
        """Publish the menu, and pass on updates until cancelled or a request fails."""
        me = await self._api.get_me()
        await self._menus.publish_default(intake.menu)
        # The first poll only proves the connection. After a conflict it stays open for a while,
        # because an instant one succeeds even while the other process is still there.
        first_wait = POLL_SECONDS_AFTER_CONFLICT if self._had_conflict else 0
        updates = await self._poll(offset=None, wait=first_wait)
        in_privacy_mode = me.can_join_groups and not me.can_read_all_group_messages
        intake.connected(PRIVACY_ADVICE if in_privacy_mode else "")
        # No message waits for the menus in other languages.
        publishing = asyncio.create_task(self._menus.publish_the_rest(intake.menu))
        try:
            await self._pass_on(updates, intake)
        finally:
            publishing.cancel()

    async def _pass_on(self, updates: list[RawUpdate], intake: Intake) -> None:
        """Hand over these updates, and then all that follow."""
        while True:
            await self._hand_over(updates, intake)
            # An offset acknowledges all before it. None is kept: ids start anew after a quiet week.
            offset = updates[-1]["update_id"] + 1 if updates else None
            updates = await self._poll(offset=offset, wait=POLL_SECONDS)
            self._had_conflict = False

    async def _hand_over(self, updates: list[RawUpdate], intake: Intake) -> None:
        events: list[Event] = []
        presses = []
        for update in updates:
            if changes_chat(update):
                await intake.accept_all(events)  # what came before it goes first
                events = []
                await report_chat_change(update, intake)
            for group_id, person in find_reader_changes(update, bot_id=self._api.own_id):
                await intake.readers_changed(group_id, person)
            for event in self._read(update, intake.menu):
                events.append(await self._with_moderator_flag(event))
            if query := self._read_query(update):
                await intake.accept_all(events)  # those that came before the press
                events = []
                presses.append((query, await intake.press(buttons.read_press(query))))
        await intake.accept_all(events)
        await asyncio.gather(*(buttons.acknowledge(self._api, *press) for press in presses))

    def _read_query(self, update: RawUpdate) -> CallbackQuery | None:
        if Update.CALLBACK_QUERY not in update:
            return None
        try:
            return CallbackQuery.de_json(update[Update.CALLBACK_QUERY], self._api)
        except SHAPE_ERRORS as error:
            _log_unreadable(update, error)
            return None

    async def _poll(self, *, offset: int | None, wait: int) -> list[RawUpdate]:
        try:
            return await self._api.get_raw_updates(offset, wait)
        except Conflict:
            self._had_conflict = True
            raise

    def _read(self, update: RawUpdate, menu: Sequence[MenuItem]) -> Sequence[Event]:
        if not any(kind in update for kind in _KINDS_WITH_EVENTS):
            return []
        try:
            if STOPPED_DRAFT in update:
                return [buttons.read_stopped_draft(update[STOPPED_DRAFT])]
            return self._parse(update, menu)
        except SHAPE_ERRORS as error:
            _log_unreadable(update, error)
            return []

    def _parse(self, update: RawUpdate, menu: Sequence[MenuItem]) -> Sequence[Event]:
        try:
            parsed = Update.de_json(update, self._api)
            if parsed.message_reaction:
                return read_reactions(parsed.message_reaction)
            event = read_update(parsed, self._api.bot, menu)
        except SHAPE_ERRORS as error:
            event = read_envelope(update, self._api.bot, menu)
            log.warning(
                "Only the words of Telegram update %s could be read (%s). "
                "Upgrading python-telegram-bot may help.",
                update["update_id"],
                type(error).__name__,
            )
        return [event] if event else []

    async def _with_moderator_flag(self, event: Event) -> Event:
        """Set `Sender.moderator` on a command. No other event is worth holding up the poll for."""
        if not isinstance(event, Message) or event.command is None:
            return event
        sender = replace(event.sender, moderator=await groups.sender_moderates(self._api, event))
        return replace(event, sender=sender)


def _log_unreadable(update: RawUpdate, error: Exception) -> None:
    log.error(
        "Skipped Telegram update %s, which could not be read (%s). "
        "Upgrading python-telegram-bot may help.",
        update["update_id"],
        type(error).__name__,
    )
