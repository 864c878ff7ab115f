"""Tells the admins of something that needs them, without repeating it."""

import logging
import time
from dataclasses import dataclass

from adapters.messages import Sender
from agent_core.archive.database import Database
from common.i18n import tr
from common.ids import AccountId
from gateway.access import roles
from gateway.config.live import LiveConfig
from gateway.config.reading import warnings_of
from gateway.config.secrets import Secrets
from gateway.queues.buttons import ButtonSet
from gateway.queues.state import RedisState

log = logging.getLogger(__name__)

_CONFIG_FAULT_GAP = 600


@dataclass(frozen=True)
class Alerts:
    """Sends notices to the admins' direct chats."""

    archive: Database
    state: RedisState
    live: LiveConfig
    secrets: Secrets

    async def send(
        self, topic: str, text: str, *, quiet_for: float, buttons: ButtonSet | None = None
    ) -> None:
        """Tell the admins, unless they have heard of this topic in the last `quiet_for` seconds."""
        if await self.state.cache.set_if_absent(f"alert:{topic}", quiet_for):
            await self.tell(text, buttons=buttons)

    async def tell(
        self, text: str, *, except_for: AccountId | None = None, buttons: ButtonSet | None = None
    ) -> None:
        """Tell the admins of something that is never a repeat."""
        for admin in await self.archive.read(roles.admins, self.live.current):
            if self.can_reach(admin) and admin.account != except_for:
                await self.state.mailboxes.tell(
                    admin, f"alert:{time.time_ns()}", text, buttons=buttons
                )

    def can_reach(self, person: Sender) -> bool:
        """Say whether a person's platform is turned on."""
        return self.secrets.has_token_for(person.platform)

    async def refresh_config(self) -> None:
        """Reload config.yaml if it has changed, and tell the admins what is wrong with it."""
        if not self.live.refresh():
            return
        if problem := self.live.problem:
            log.error("%s The last good config stays in use.", problem)
            text = tr(
                "config.yaml has a fault, so the last good one stays in use. {problem}",
                problem=problem,
            )
            await self.send(f"config:{problem}", text, quiet_for=_CONFIG_FAULT_GAP)
        else:
            await self.report_ignored_settings()

    async def report_ignored_settings(self) -> None:
        """Tell the admins of each setting that is being ignored, such as an unclear duration."""
        for warning in warnings_of(self.live.current):
            log.warning("%s", warning)
            await self.send(f"config:{warning}", warning, quiet_for=_CONFIG_FAULT_GAP)
