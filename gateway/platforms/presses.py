"""Checks the press of a button, and queues the command that it stands for."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from adapters.buttons import Press, PressOutcome
from adapters.commands import is_ephemeral
from adapters.messages import Command, MenuItem, Message, Sender
from common.i18n import tr
from common.ids import MessageKey
from common.stored_json import UnreadableEntry
from gateway.config.live import LiveConfig
from gateway.queues.buttons import ButtonSet, Choice, SentButtons, is_on_preview
from gateway.queues.items import Incoming, Pressed
from gateway.queues.state import RedisState

log = logging.getLogger(__name__)

USED = tr("This button has been used, or has expired.")
NOT_YOURS = tr("This button is for somebody else.")
CANCELLED = tr("Cancelled. Nothing has changed.")
TOO_FAST = tr("You have pressed too many buttons. Try this one again in a minute.")


@dataclass
class Presses:
    """Takes one platform's presses, one at a time, so that a confirm cannot overtake a cancel."""

    state: RedisState
    live: LiveConfig
    menu: Sequence[MenuItem]
    _taking: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)

    async def take(self, press: Press) -> PressOutcome:
        """Act on a press. Its command then takes the same steps as one that was typed."""
        async with self._taking:
            found = await self._find(press.button)
            if found is None:
                return _used_up(press, USED)
            sent, choice = found
            if not _is_owner(press.sender, sent):
                return PressOutcome(NOT_YOURS)
            if await self._is_too_late(sent.buttons):
                return _used_up(press, USED)
            if await self._is_over_limit(press.sender):
                return PressOutcome(TOO_FAST)

            remark = await self._queue(press, sent, choice.command) if choice.command else CANCELLED
            # This comes last, so that a crash loses no press.
            await self.state.buttons.remove(sent.buttons, sent.owner)
            return _used_up(press, remark)

    async def _find(self, button_id: str) -> tuple[SentButtons, Choice] | None:
        try:
            return await self.state.buttons.find(button_id)
        except UnreadableEntry as error:
            log.warning("A button counts as expired, as its record cannot be read: %s.", error)
            return None

    async def _is_too_late(self, buttons: ButtonSet) -> bool:
        if not buttons.during:
            return False
        return await self.state.mailboxes.conversation_of(MessageKey(buttons.during)) is None

    async def _is_over_limit(self, presser: Sender) -> bool:
        """Count a press. The inbox could, but would use the button up even as it dropped one."""
        count = await self.state.cache.count_in_minute(f"presses:{presser.account}", time.time())
        return count > self.live.current.limits.messages_per_minute

    async def _queue(self, press: Press, sent: SentButtons, command: Command) -> str:
        """Put a press's command in its inbox, and return any remark for the presser."""
        # What the group is told when it is typed, it is told when it is pressed.
        ephemeral = bool(press.reply_token) and is_ephemeral(command, self.menu)
        message = Message(
            chat=sent.chat,
            id=f"press-{sent.buttons.id}",  # one for the whole set, so the inbox drops a second
            sender=press.sender,
            text=f"/{command.name} {command.arguments}".strip(),
            sent_at=time.time(),
            addressed=True,
            command=command,
            reply_token=press.reply_token if ephemeral else "",
            ephemeral=ephemeral,
        )
        item = Incoming(message, pressed=Pressed(sent.buttons.subject, sent.buttons.during))
        receipt = await self.state.mailboxes.receive(sent.chat.conversation, item)
        log.info("Inbox: a press, %s.", receipt)
        return USED if receipt == "duplicate" else ""


def _used_up(press: Press, remark: str) -> PressOutcome:
    """Have the buttons removed. On a preview, that edit could undo the reply that replaces it."""
    return PressOutcome(remark, remove_buttons=not is_on_preview(press.button))


def _is_owner(presser: Sender, sent: SentButtons) -> bool:
    """The config names an admin by their id alone, without their workspace."""
    return sent.owner in (presser.account, replace(presser, workspace="").account)
