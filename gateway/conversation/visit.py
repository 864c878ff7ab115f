"""One try at one batch of letters, under the conversation's lease."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from adapters.base import Adapter
from adapters.messages import Target
from agent_core.archive import guards
from agent_core.archive.database import T, Tx
from agent_core.turn.question import Speaker
from gateway.access.roles import Caller
from gateway.bot import Bot
from gateway.queues.items import Incoming, Outgoing, reply_to, target_of
from gateway.queues.leases import Lease
from gateway.queues.mail import Attempt, Letter
from gateway.queues.windows import HeldWindows


class Stopped(Exception):
    """A /stop ended the turn. It settles these other letters too."""

    def __init__(self, letters: list[Letter], replies: list[Outgoing]) -> None:
        self.letters, self.replies = letters, replies


@dataclass
class Visit:
    bot: Bot
    adapter: Adapter
    lease: Lease
    batch: list[Letter]
    attempt: Attempt

    @property
    def items(self) -> list[Incoming]:
        return [letter.item for letter in self.batch if isinstance(letter.item, Incoming)]

    @property
    def item(self) -> Incoming:
        """The message that the reply answers."""
        return next((item for item in reversed(self.items) if item.kind == "ask"), self.items[-1])

    @property
    def target(self) -> Target:
        """Where the reply goes: below any question that the turn has put to its speaker."""
        target, attempt = target_of(self.item), self.attempt
        if not attempt.questions:
            return target
        key, answers = f"{target.key}:{attempt.questions}", attempt.answers or target.answers
        return replace(target, key=key, answers=answers, reply_token="")

    @property
    def windows(self) -> HeldWindows:
        return HeldWindows(self.bot.shared.windows, self.lease)

    def speaker(self, caller: Caller) -> Speaker:
        sender = self.item.message.sender
        place, fence = caller.audience.place, self.lease.fence
        return Speaker(self.lease.name, place, sender.account, sender.name, fence)

    def reply(self, text: str, **more: Any) -> Outgoing:
        target = self.target
        return Outgoing(target.key, text, target, preview=self.attempt.preview, **more)

    async def write(self, change: Callable[[Tx], T]) -> T:
        """Change the archive, unless the lease has passed on."""

        def fenced(tx: Tx) -> T:
            guards.hold(tx, self.lease.fence)
            return change(tx)

        return await self.bot.archive.write(fenced)

    async def say(self, text: str, purpose: str) -> None:
        """Queue something ahead of the reply."""
        await self.bot.shared.mail.finish(self.lease, [], reply_to(self.item, text, purpose))

    async def save(self) -> None:
        await self.bot.shared.mail.note(self.lease, self.attempt)

    async def finish(self, *replies: Outgoing, also: Sequence[Letter] = ()) -> None:
        await self.bot.shared.mail.finish(self.lease, [*self.batch, *also], *replies)
