"""Keeps requests within a platform's rate limits, so that it never has to refuse one."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from adapters.messages import Chat

SWEEP_AT = 256  # how many chats are remembered before the idle ones are first dropped
EXPECT_SECONDS = 10  # that an answer counts as coming, after its turn was last heard of
_SPARE_SHARE = 0.5  # of a rate, up to which previews and scheduled messages may fill it
_BRIEF_SHARE = 0.75  # the same for scheduled messages, where a full rate is free again in a second


@dataclass(frozen=True, slots=True)
class Rate:
    """At most `count` requests in any `seconds`. All of them may go at once."""

    count: int
    seconds: float


class _Limiter:
    """One queue of requests, and the times of the recent ones, which its rates are checked by."""

    def __init__(self, rates: Sequence[Rate]) -> None:
        self.rates = rates
        largest_count = max((rate.count for rate in rates), default=0)
        self.request_times: deque[float] = deque(maxlen=largest_count)
        self.held_until = 0.0
        self.queue = asyncio.Lock()  # first come, first served
        self.waiting = 0
        self.expected_until: dict[str, float] = {}  # by the key of each answer in the making

    def delay(self) -> float:
        """Return the seconds until every rate has room for one more request."""
        return self._delay_until_under(lambda rate: rate.count)

    def count_expected(self) -> int:
        """Count the answers that are in the making, and so will soon need a slot."""
        now = time.monotonic()
        self.expected_until = {key: end for key, end in self.expected_until.items() if end > now}
        return len(self.expected_until)

    def has_spare_room(self, share: float = _SPARE_SHARE) -> bool:
        """Return whether one more request would take nothing that an answer needs.

        Args:
            share: How much of each rate may be in use. The more answers are in the making, the
                more are likely to follow, so it is divided by their number.
        """
        expected = self.count_expected()
        if self.queue.locked() or any(expected >= rate.count for rate in self.rates):
            return False

        def ceiling(rate: Rate) -> int:
            spare = math.ceil(rate.count * share / max(expected, 1))
            return min(spare, rate.count - expected)

        return self._delay_until_under(ceiling) == 0

    def time_to_send(self, count: int) -> float:
        """Return the seconds until the rates let the last of `count` more requests go."""
        now = time.monotonic()
        times = list(self.request_times)
        free_at = now
        for _ in range(count):
            for rate in self.rates:
                if len(times) >= rate.count:
                    free_at = max(free_at, times[-rate.count] + rate.seconds)
            times.append(free_at)
        return free_at - now

    def is_idle(self) -> bool:
        """Return whether nobody waits or is expected, and no request counts against a rate."""
        if self.waiting or self.count_expected():
            return False
        return self._delay_until_under(lambda rate: 1) == 0

    async def wait_for_room(self) -> None:
        while delay := self.delay():  # a hold may begin during the sleep
            await asyncio.sleep(delay)

    def _delay_until_under(self, ceiling: Callable[[Rate], int]) -> float:
        """Return the seconds until fewer than `ceiling(rate)` requests count against each rate."""
        free_at = self.held_until
        for rate in self.rates:
            count = ceiling(rate)
            if len(self.request_times) >= count:
                free_at = max(free_at, self.request_times[-count] + rate.seconds)
        return max(0.0, free_at - time.monotonic())


class Pacer:
    """Keeps sliding windows for each chat and for all chats together, within one process."""

    def __init__(self, per_chat: Callable[[Chat], Sequence[Rate]], overall: Rate | None) -> None:
        self._per_chat = per_chat
        self._overall = _Limiter([overall] if overall else [])
        self._chats: dict[str, _Limiter] = {}
        self._sweep_at = SWEEP_AT

    async def wait(self, chat: Chat) -> None:
        """Take a slot, in order of arrival. One chat's wait holds up no other."""
        limiter = self._limiter_for(chat)
        limiter.waiting += 1
        try:
            async with limiter.queue:
                await self._wait_for_slot(limiter)
        finally:
            limiter.waiting -= 1

    def try_now(self, chat: Chat) -> bool:
        """Take a slot for a preview, if that leaves enough for real sends.

        That is about half of each rate, and more with each further answer that is expected.
        """
        limiter = self._limiter_for(chat)
        if not (limiter.has_spare_room() and self._overall.has_spare_room()):
            return False
        self._take_slot(limiter)
        return True

    def expect(self, chat: Chat, key: str) -> None:
        """Keep a slot free of previews for the answer with this key. Repeat it during the turn."""
        self._limiter_for(chat).expected_until[key] = time.monotonic() + EXPECT_SECONDS

    def stop_expecting(self, chat: Chat, key: str) -> None:
        """Keep no slot for an answer any more, since it is being sent or will not come."""
        self._limiter_for(chat).expected_until.pop(key, None)

    def expects_answer(self, chat: Chat) -> bool:
        """Return whether any answer for this chat is in the making."""
        return self._limiter_for(chat).count_expected() > 0

    def has_room(self, chat: Chat) -> bool:
        """Return whether a scheduled message could go now, and leave enough for the answers."""
        is_brief = all(rate.seconds <= 1 for rate in self._overall.rates)
        if not self._overall.has_spare_room(_BRIEF_SHARE if is_brief else _SPARE_SHARE):
            return False
        limiter = self._chats.get(chat.id)
        return limiter is None or limiter.has_spare_room()

    def time_to_send(self, chat: Chat, count: int) -> float:
        """Return the seconds until this chat's own rates let the last of `count` messages go.

        If more answers than that are expected, it is the time for the last of those.
        """
        limiter = self._limiter_for(chat)
        # An answer is expected until it is sent, so the two numbers overlap.
        return limiter.time_to_send(max(limiter.waiting + count, limiter.count_expected()))

    def arrived(self, chat: Chat) -> None:
        """Count this chat's newest slot from now, when its request has surely arrived.

        Otherwise slow requests and the quick ones after them can land in the same window.
        """
        limiter = self._limiter_for(chat)
        if not limiter.request_times:
            return
        taken_at = limiter.request_times.pop()
        if taken_at in self._overall.request_times:
            self._overall.request_times.remove(taken_at)
        self._take_slot(limiter)

    def hold(self, chat: Chat, seconds: float) -> None:
        """Give this chat no slot for a while, because the platform said so."""
        limiter = self._limiter_for(chat)
        limiter.held_until = max(limiter.held_until, time.monotonic() + seconds)

    def held(self, chat: Chat) -> bool:
        """Return whether a `hold` on this chat is still in force."""
        limiter = self._chats.get(chat.id)
        return limiter is not None and limiter.held_until > time.monotonic()

    async def _wait_for_slot(self, limiter: _Limiter) -> None:
        while True:
            await limiter.wait_for_room()
            async with self._overall.queue:
                await self._overall.wait_for_room()
                if not limiter.delay():  # otherwise it was put on hold while it queued
                    self._take_slot(limiter)
                    return

    def _take_slot(self, limiter: _Limiter) -> None:
        now = time.monotonic()
        limiter.request_times.append(now)
        self._overall.request_times.append(now)

    def _limiter_for(self, chat: Chat) -> _Limiter:
        if chat.id not in self._chats:
            if len(self._chats) >= self._sweep_at:
                self._drop_idle_chats()
            self._chats[chat.id] = _Limiter(self._per_chat(chat))
        return self._chats[chat.id]

    def _drop_idle_chats(self) -> None:
        self._chats = {
            chat_id: limiter for chat_id, limiter in self._chats.items() if not limiter.is_idle()
        }
        self._sweep_at = max(SWEEP_AT, 2 * len(self._chats))
