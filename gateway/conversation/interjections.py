"""The messages that do not queue behind a turn: /stop, and the answer to a request for approval."""

import asyncio
import time
from dataclasses import replace

from gateway.access import roles
from gateway.access.roles import Role
from gateway.conversation.visit import Stopped, Visit
from gateway.platforms.delivery import Delivery
from gateway.queues.items import Incoming, Outgoing, reply_to, target_of
from gateway.queues.mail import Letter
from gateway.queues.worker import wait

APPROVAL_SECONDS = 300
STOPPED = "Stopped."
_YES = ("yes", "y", "ok", "okay", "sure", "approve", "go ahead")
_NO = ("no", "n", "nope", "deny", "cancel")
_LOOK_AGAIN = 2  # seconds, in case an announcement is missed


async def stop_for(visit: Visit, letters: list[Letter]) -> Stopped | None:
    """A /stop from the speaker or a moderator. It also drops what the speaker sent in between."""
    bot, speaker, between = visit.bot, visit.item.message.sender.account, []
    for letter in letters:
        if not isinstance(item := letter.item, Incoming) or letter.id in visit.attempt.letters:
            continue
        command, own = item.message.command, item.message.sender.account == speaker
        if own and not command and item.kind == "ask":
            between.append(letter)
        elif command and command.name == "stop":
            caller = await bot.archive.read(roles.identify, item.message, bot.config)
            if own or caller.role >= Role.MODERATOR:
                return Stopped([*between, letter], _stopped(visit, item))
    return None


def _stopped(visit: Visit, stop: Incoming) -> list[Outgoing]:
    if stop.message.reply_token:  # it shows "thinking" until it has a reply of its own
        return [visit.reply(STOPPED)] * bool(visit.attempt.preview) + [reply_to(stop, STOPPED)]
    target = replace(target_of(visit.item), answers=stop.message.id)
    return [replace(visit.reply(STOPPED), target=target)]


class Interjections:
    def __init__(self, visit: Visit) -> None:
        self._visit, self._mail = visit, visit.bot.shared.mail
        self._changed = asyncio.Event()
        self._asked = 0

    async def watch(self) -> Stopped:
        lease = self._visit.lease
        while True:
            await wait(lease.news, _LOOK_AGAIN)
            lease.news.clear()
            self._changed.set()
            if stopped := await stop_for(self._visit, (await self._mail.load(lease)).letters):
                return stopped

    async def approve(self, question: str) -> bool:
        """Only the speaker's next message counts. If it is no yes or no, it stays in the inbox."""
        visit, lease, asking = self._visit, self._visit.lease, self._visit.item.message
        earlier = {letter.id for letter in (await self._mail.load(lease)).letters}
        self._asked += 1
        how = "Answer yes or no." if asking.chat.direct else "Reply to me with yes or no."
        await visit.say(f"{question}\n\n{how}", f":approve{self._asked}")
        deadline = time.monotonic() + APPROVAL_SECONDS
        while time.monotonic() < deadline:
            self._changed.clear()
            contents = await self._mail.load(lease)
            if contents.parcel:
                await asyncio.sleep(
                    await Delivery(visit.bot, visit.adapter, lease, contents.parcel).run() or 0
                )
                continue
            for letter in contents.letters:
                item = letter.item
                if letter.id in earlier or not isinstance(item, Incoming) or item.kind != "ask":
                    continue
                if item.message.sender.account == asking.sender.account:
                    word = item.message.text.strip(" .!/").lower()
                    if word in _YES + _NO:
                        await self._mail.finish(lease, [letter])
                    return word in _YES
            await wait(self._changed, _LOOK_AGAIN)
        return False
