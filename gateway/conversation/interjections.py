"""The messages that do not queue behind a turn: /stop, and the answer to a request for approval."""

import asyncio
import time
from dataclasses import replace

from gateway.access import roles
from gateway.access.roles import Role
from gateway.conversation.visit import Stopped, Visit
from gateway.platforms.delivery import Delivery
from gateway.platforms.preview import Preview
from gateway.queues.items import Incoming, Outgoing, reply_to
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
        own = reply_to(stop, STOPPED)
        return [visit.reply(STOPPED), own] if visit.attempt.preview else [own]
    target = replace(visit.target, answers=stop.message.id)
    return [replace(visit.reply(STOPPED), target=target)]


class Interjections:
    def __init__(self, visit: Visit, preview: Preview) -> None:
        self._visit, self._preview, self._mail = visit, preview, visit.bot.shared.mail
        self._changed = asyncio.Event()

    async def watch(self) -> Stopped:
        lease = self._visit.lease
        while True:
            await wait(lease.news, _LOOK_AGAIN)
            lease.news.clear()
            self._changed.set()
            if stopped := await stop_for(self._visit, (await self._mail.load(lease)).letters):
                return stopped

    async def approve(self, question: str) -> bool:
        """The question takes the preview's place, so that the reply comes after the answer."""
        visit, attempt = self._visit, self._visit.attempt
        direct = visit.item.message.chat.direct
        how = "Answer yes or no." if direct else "Reply to me with yes or no."
        async with self._preview.showing:
            await self._mail.finish(visit.lease, [], visit.reply(f"{question}\n\n{how}"))
            attempt.questions, attempt.preview = attempt.questions + 1, ""
            await visit.save()
            return await self._answer(await self._deliver())

    async def _deliver(self) -> set[str]:
        """Returns the letters that were written without having seen the question."""
        visit, earlier = self._visit, set[str]()
        while (contents := await self._mail.load(visit.lease)).parcel:
            earlier = {letter.id for letter in contents.letters}
            delivery = Delivery(visit.bot, visit.adapter, visit.lease, contents.parcel)
            await asyncio.sleep(await delivery.run() or 0)
        return earlier

    async def _answer(self, earlier: set[str]) -> bool:
        """Only the speaker's next message counts. If it is no yes or no, it stays in the inbox."""
        visit, deadline = self._visit, time.monotonic() + APPROVAL_SECONDS
        while time.monotonic() < deadline:
            self._changed.clear()
            for letter in (await self._mail.load(visit.lease)).letters:
                item = letter.item
                if letter.id in earlier or not isinstance(item, Incoming) or item.kind != "ask":
                    continue
                if item.message.sender.account == visit.item.message.sender.account:
                    word = item.message.text.strip(" .!/").lower()
                    if word in _YES + _NO:
                        visit.attempt.answers = item.message.id
                        await visit.save()
                        await self._mail.finish(visit.lease, [letter])
                    return word in _YES
            await wait(self._changed, _LOOK_AGAIN)
        return False
