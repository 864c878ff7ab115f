"""Finds out whether a failure is everybody's, and has all requests share one back-off if it is.

A failed request is followed by a probe: the same model, settings and tools, with a harmless prompt.
If that fails too there is an outage, in which only the probe is sent, at growing intervals. So
nothing that one person writes can begin an outage or keep it going.
"""

import asyncio
import copy
import json
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from agent_core.model import requests
from agent_core.model.errors import (
    ModelBroke,
    ModelError,
    ModelMisconfigured,
    ModelRejected,
    ModelUnavailable,
)
from agent_core.model.requests import Request
from agent_core.model.stream import OnStart
from agent_core.tasks import cancel_all
from common.backoff import OUTAGE_BACKOFF, PAID_BACKOFF
from common.i18n import tr

log = logging.getLogger(__name__)

FORGET_AFTER = 900  # seconds in which nobody has asked for the model, after which probing stops
STRAIN_SECONDS = 60  # after a rate limit or an overload; rate limits go by the minute
_SHORT_PAUSE = 1  # second. A service that asks for a longer one is left alone by everybody
_MAX_BREAKS = 6  # tries at which one asker's reply breaks off, although a probe gets through
_CROWD = 10  # askers who find a model overloaded in a row, although a probe may get through

# Sends a probe, and returns its error if it fails.
SendProbe = Callable[[Request, OnStart | None], Awaitable[ModelUnavailable | None]]


@dataclass(eq=False)
class Outage:
    """A time in which a model fails for everybody. Its times are by the monotonic clock."""

    model: str
    error: ModelUnavailable
    is_over: bool = False
    began_at: float = field(default_factory=time.monotonic)
    wanted_at: float = field(default_factory=time.monotonic)

    def as_error(self) -> ModelUnavailable:
        """Return an error for one request that has to wait."""
        self.wanted_at = time.monotonic()
        error = copy.copy(self.error)
        error.outages = (self,)
        return error


class Outages:
    """The outages that this process knows of."""

    def __init__(self, send_probe: SendProbe) -> None:
        self._send_probe = send_probe
        self._current: dict[str, Outage] = {}  # by `_scope_of`
        self._watchers: dict[Outage, asyncio.Task[None]] = {}
        self._inquiries: dict[str, asyncio.Task[Outage | None]] = {}  # by `_key_of`
        self._strained_until = 0.0
        # By model, since its last success:
        self._failing: defaultdict[str, set[int]] = defaultdict(set)  # askers
        self._relapses: Counter[str] = Counter()
        self._breaks: dict[int, list[float]] = {}  # their times, by asker

    @property
    def current(self) -> list[Outage]:
        return list(self._current.values())

    @property
    def is_strained(self) -> bool:
        """Whether a request was lately turned away, so that work which can wait should."""
        return time.monotonic() < self._strained_until

    def check(self, request: Request) -> None:
        """Raise ModelUnavailable if a request would run into an outage."""
        if not self._current:
            return
        outage = self._current.get(request["model"])
        if outage := outage or self._current.get(_key_of(requests.for_probe(request))):
            raise outage.as_error()

    def record_success(self, request: Request) -> None:
        self._failing.pop(request["model"], None)
        self._relapses.pop(request["model"], None)
        if self._breaks:
            self._breaks.pop(_asker_of(request), None)
            recently = time.monotonic() - FORGET_AFTER
            self._breaks = {key: at for key, at in self._breaks.items() if at[-1] > recently}

    async def record_failure(
        self, request: Request, error: ModelError, on_start: OnStart | None, *, will_retry: bool
    ) -> None:
        """Raise ModelUnavailable if a failure turns out to be everybody's.

        Args:
            will_retry: The request is about to be sent again, so a lone failure needs no probe.

        Raises:
            ModelRejected: The fault is this request's own, and it has been paid for often enough.
        """
        self.check(request)
        probe = requests.for_probe(request)
        pause = error.after if isinstance(error, ModelUnavailable) else 0
        failing = self._failing[request["model"]]
        if type(error) is ModelUnavailable:
            self._strained_until = time.monotonic() + STRAIN_SECONDS
            failing.add(_asker_of(request))
            if pause > _SHORT_PAUSE or len(failing) >= _CROWD:
                raise self._begin(probe, error).as_error()
        if will_retry and len(failing) <= 1:
            return

        key = _key_of(probe)
        if key not in self._inquiries:  # those who fail together share one probe
            self._inquiries[key] = asyncio.create_task(self._inquire(probe, pause, on_start))
            self._inquiries[key].add_done_callback(lambda _: self._inquiries.pop(key))
        if outage := await asyncio.shield(self._inquiries[key]):
            raise outage.as_error()
        if isinstance(error, ModelBroke) and not will_retry:
            self._count_break(request)

    def forget(self) -> None:
        """Let every request through again, as when the settings have changed."""
        for outage in self.current:
            self._watchers[outage].cancel()
            self._end(outage)
        self._failing.clear()
        self._relapses.clear()

    async def close(self) -> None:
        await cancel_all([*self._watchers.values(), *self._inquiries.values()])

    def _count_break(self, request: Request) -> None:
        breaks = self._breaks.setdefault(_asker_of(request), [])
        breaks.append(time.monotonic())
        if len(breaks) >= _MAX_BREAKS:
            raise ModelRejected(tr("The model's reply to one request keeps breaking off."))

    async def _inquire(
        self, probe: Request, pause: float, on_start: OnStart | None
    ) -> Outage | None:
        await asyncio.sleep(min(pause, _SHORT_PAUSE))
        error = await self._send_probe(probe, on_start)
        return self._begin(probe, error) if error else None

    def _begin(self, probe: Request, error: ModelUnavailable) -> Outage:
        scope = _scope_of(probe, error)
        if scope not in self._current:
            log.error("%s Requests for %s wait until it is back.", error, probe["model"])
            outage = Outage(probe["model"], error)
            self._current[scope] = outage
            self._relapses[outage.model] += 1
            self._watchers[outage] = asyncio.create_task(self._watch(outage, probe, scope))
        return self._current[scope]

    async def _watch(self, outage: Outage, probe: Request, scope: str) -> None:
        """Probe until the model answers, or nobody wants it any more."""
        failures = self._relapses[outage.model]
        try:
            while time.monotonic() < outage.wanted_at + FORGET_AFTER:
                backoff = PAID_BACKOFF if isinstance(outage.error, ModelBroke) else OUTAGE_BACKOFF
                await asyncio.sleep(max(outage.error.after, backoff.delay(failures)))
                error = await self._send_probe(probe, None)
                if error is None:
                    log.info("%s answers again.", outage.model)
                    return
                if scope == outage.model and _scope_of(probe, error) != scope:
                    return  # the model is back, and other settings than these may work
                outage.error = error
                failures += 1
        finally:
            self._end(outage)

    def _end(self, outage: Outage) -> None:
        outage.is_over = True
        self._watchers.pop(outage, None)
        self._current = {scope: it for scope, it in self._current.items() if it is not outage}


def _scope_of(probe: Request, error: ModelUnavailable) -> str:
    """An overload is the whole model's. Other faults may lie in one list of tools, or a schema."""
    return _key_of(probe) if isinstance(error, ModelMisconfigured | ModelBroke) else probe["model"]


def _key_of(probe: Request) -> str:
    return json.dumps(probe, sort_keys=True)


def _asker_of(request: Request) -> int:
    """Identify one speaker in one conversation, by what stays the same between their tries."""
    first_message = next(iter(request["messages"]))
    speaker = request.get("metadata")
    return hash((request["model"], str(first_message), str(speaker)))
