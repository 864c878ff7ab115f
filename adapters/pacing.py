"""Keeps requests within a platform's rate limits, so that it never has to refuse one."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from adapters.messages import Chat

SWEEP_AT = 256  # chats remembered before those at rest are first dropped


@dataclass(frozen=True, slots=True)
class Rate:
    """At most `count` requests in any `seconds`. All of them may go at once."""

    count: int
    seconds: float


class _Lane:
    """One queue, and the recent requests that its rates are measured against."""

    def __init__(self, rates: Sequence[Rate]) -> None:
        self.rates = rates
        self.taken: deque[float] = deque(maxlen=max((rate.count for rate in rates), default=0))
        self.held_until = 0.0
        self.queue = asyncio.Lock()  # first come, first served
        self.waiting = 0

    def delay(self, slots: Callable[[Rate], int] = lambda rate: rate.count) -> float:
        """Seconds until fewer than `slots` of each rate are in use."""
        free_at = self.held_until
        for rate in self.rates:
            if len(self.taken) >= slots(rate):
                free_at = max(free_at, self.taken[-slots(rate)] + rate.seconds)
        return max(0.0, free_at - time.monotonic())

    def spare(self) -> bool:
        """Nobody is waiting, and at least half of each rate is unused."""
        return not self.queue.locked() and not self.delay(lambda rate: (rate.count + 1) // 2)

    def at_rest(self) -> bool:
        return not self.waiting and not self.delay(lambda rate: 1)

    async def ready(self) -> None:
        while delay := self.delay():  # a hold may begin during the sleep
            await asyncio.sleep(delay)


class Pacer:
    """Sliding windows for each chat and for all chats together, within one process."""

    def __init__(self, per_chat: Callable[[Chat], Sequence[Rate]], overall: Rate | None) -> None:
        self._per_chat = per_chat
        self._overall = _Lane([overall] if overall else [])
        self._chats: dict[str, _Lane] = {}
        self._sweep_at = SWEEP_AT

    async def wait(self, chat: Chat) -> None:
        """Take a slot, in order of arrival. One chat's wait holds up no other."""
        lane = self._lane(chat)
        lane.waiting += 1
        try:
            async with lane.queue:
                while True:
                    await lane.ready()
                    async with self._overall.queue:
                        await self._overall.ready()
                        if not lane.delay():  # else it was put on hold while it queued
                            self._take(lane)
                            return
        finally:
            lane.waiting -= 1

    def try_now(self, chat: Chat) -> bool:
        """Take a slot for a preview, if that leaves about half of each rate for real sends."""
        lane = self._lane(chat)
        if not (lane.spare() and self._overall.spare()):
            return False
        self._take(lane)
        return True

    def arrived(self, chat: Chat) -> None:
        """Count this chat's newest slot from now, when its request has surely arrived.

        Otherwise slow requests and the quick ones after them can land in the same window.
        """
        lane = self._lane(chat)
        if lane.taken:
            stamp = lane.taken.pop()
            if stamp in self._overall.taken:
                self._overall.taken.remove(stamp)
            self._take(lane)

    def hold(self, chat: Chat, seconds: float) -> None:
        """Give this chat no slot for a while, because the platform said so."""
        lane = self._lane(chat)
        lane.held_until = max(lane.held_until, time.monotonic() + seconds)

    def held(self, chat: Chat) -> bool:
        lane = self._chats.get(chat.id)
        return lane is not None and lane.held_until > time.monotonic()

    def _take(self, lane: _Lane) -> None:
        now = time.monotonic()
        lane.taken.append(now)
        self._overall.taken.append(now)

    def _lane(self, chat: Chat) -> _Lane:
        if chat.id not in self._chats:
            if len(self._chats) >= self._sweep_at:
                self._chats = {id: lane for id, lane in self._chats.items() if not lane.at_rest()}
                self._sweep_at = max(SWEEP_AT, 2 * len(self._chats))
            self._chats[chat.id] = _Lane(self._per_chat(chat))
        return self._chats[chat.id]
