"""Sends a stored reply, piece by piece, and records each piece as soon as it is out."""

import asyncio
import base64
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from adapters.base import Adapter
from adapters.errors import Misconfigured, Refused, TryAgain
from adapters.messages import Target, Upload
from agent_core.archive.guards import Superseded
from gateway import outages
from gateway.bot import Bot
from gateway.health.logs import message_key
from gateway.queues.items import Outgoing
from gateway.queues.leases import Lease
from gateway.queues.mail import Parcel, stored_at

log = logging.getLogger(__name__)

GIVE_UP_AFTER = 3 * 86400
FAULTY_FOR = 600  # and at least a few tries, for a reply that fails in an unforeseen way
SENT_PRIVATELY = "I've answered in our direct chat."
NO_DIRECT_CHAT = "That's private, and I can't write to you directly. Ask me in a direct chat."


class Delivery:
    def __init__(self, bot: Bot, adapter: Adapter, lease: Lease, parcel: Parcel) -> None:
        self._bot, self._adapter, self._lease, self._parcel = bot, adapter, lease, parcel
        self._piece = 0

    async def run(self) -> float | None:
        """Returns the wait before another try, if it needs one."""
        outgoing, mail = self._parcel.outgoing, self._bot.shared.mail
        message_key.set(outgoing.key)
        try:
            await self._send_all(outgoing)
            log.info("Delivered.")
        except (TryAgain, Misconfigured) as error:
            self._failed(error)
            if time.time() < stored_at(self._parcel.id) + GIVE_UP_AFTER:
                return error.after or outages.backoff(self._lease.tries, first=0.5)
            log.error("A reply has been undeliverable for days, and is dropped.")
        except Refused as error:
            self._failed(error)
        except Exception as error:  # a fault of ours: the conversation must go on all the same
            if isinstance(error, Superseded) or outages.is_outage(error):
                raise
            log.exception("A reply failed.")
            self._bot.metrics.errors.labels(self._adapter.platform).inc()
            if self._lease.tries < 3 or time.time() < stored_at(self._parcel.id) + FAULTY_FOR:
                return outages.backoff(self._lease.tries, first=0.25)
            log.error("A reply keeps failing, and is dropped.")
            self._bot.metrics.set_aside.inc()
        await outages.outlast(partial(mail.sent, self._lease, self._parcel, None))
        return None

    async def _send_all(self, outgoing: Outgoing) -> None:
        asked_in, person = outgoing.target, outgoing.person
        if asked_in and (person is None or asked_in.chat.direct):
            await self._send(asked_in, outgoing)
            return
        assert person is not None
        try:
            chat = await self._adapter.direct_chat(person)
            await self._send(Target(chat, f"{outgoing.key}:private", recipient=person), outgoing)
            note = SENT_PRIVATELY
        except Refused as error:
            self._failed(error)
            note = NO_DIRECT_CHAT
        if asked_in:
            self._piece = max(self._piece, self._parcel.sent)
            await self._send(asked_in, Outgoing(outgoing.key, note))

    async def _send(self, target: Target, outgoing: Outgoing) -> None:
        adapter = self._adapter
        text = outgoing.text or "Here you are."
        long = len(text) > 1000  # a very long one takes a second, which other chats must not wait
        parts = await asyncio.to_thread(adapter.render, text) if long else adapter.render(text)
        for index, part in enumerate(parts or adapter.render("…")):
            preview = outgoing.preview if index == 0 else ""
            again = self._parcel.in_doubt and self._piece == self._parcel.sent
            send = partial(adapter.send, target, index, part, preview=preview, again=again)
            await self._once(target, send)
        for index, file in enumerate(outgoing.files):
            upload = Upload(file.name, base64.b64decode(file.base64), file.media_type)
            own = replace(target, key=f"{target.key}:file{index}")
            try:
                await self._once(own, partial(adapter.upload, own, upload))
            except Refused as error:
                (part, *_) = adapter.render(f"I couldn't send the file. {error}")
                await self._once(own, partial(adapter.send, own, 0, part))

    async def _once(self, target: Target, request: Callable[[], Awaitable[None]]) -> None:
        mail, lease, parcel = self._bot.shared.mail, self._lease, self._parcel

        async def send_and_record() -> None:
            await request()
            await outages.outlast(partial(mail.sent, lease, parcel, self._piece + 1))

        if self._piece >= parcel.sent:
            await self._adapter.pace(target.chat)
            async with self._bot.turnstile.passage():
                if await mail.about_to_send(lease, parcel, self._piece):
                    await _to_the_end(send_and_record())
        self._piece += 1

    def _failed(self, error: Exception) -> None:
        self._bot.metrics.errors.labels(self._adapter.platform).inc()
        log.warning("Not delivered on %s: %s", self._adapter.platform, error)


async def _to_the_end(work: Awaitable[None]) -> None:
    """A send that was cancelled halfway would be repeated, so it gets a moment to finish."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task], timeout=3)
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        raise
