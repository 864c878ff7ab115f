"""Tells systemd, the health endpoints and `rapport status` that this worker is alive."""

import os
import secrets
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from agent_core.archive.database import Database
from agent_core.durations import DAY
from common.i18n import tr_plural
from gateway import outages
from gateway.access.alerts import Alerts
from gateway.health import report, systemd, workers
from gateway.health.metrics import Metrics
from gateway.health.workers import WorkerHeartbeat
from gateway.queues.set_aside import KEPT_DAYS
from gateway.queues.state import RedisState


def _new_worker_name() -> str:
    return f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"


@dataclass
class Heartbeat:
    """One worker's signs of life.

    Attributes:
        problems: Gives what is wrong with the bot's parts now.
        draining: The worker is stopping, and so is no longer ready.
    """

    archive: Database
    state: RedisState
    metrics: Metrics
    alerts: Alerts
    problems: Callable[[], list[str]]
    draining: bool = False
    worker: str = field(default_factory=_new_worker_name)

    async def pulse(self) -> None:
        """Show that the event loop runs. This asks no store: one that hangs needs no restart."""
        self.metrics.last_pulse = time.monotonic()
        systemd.notify("WATCHDOG=1")

    async def publish(self) -> None:
        """Publish this worker's state, and measure the stores."""
        stores_answered = False
        try:
            await self.alerts.refresh_config()
            await workers.publish(self.state, self.worker, await self._describe_worker())
            load = await report.measure_queues(self.state)
            await self.archive.ping()
            stores_answered = True
        finally:
            self.metrics.stores_available = stores_answered and not self.draining
        self.metrics.queue_age.set(load.oldest_message_seconds)
        for queue, depth in load.depths.items():
            self.metrics.queue_depth.labels(queue).set(depth)

    async def sign_off(self) -> None:
        """Take this worker off the list, so that status need not wait for it to fall silent."""
        with outages.tolerated():
            await workers.remove(self.state, self.worker)

    async def _describe_worker(self) -> WorkerHeartbeat:
        problems = [self.metrics.outage, *self.problems(), await self._report_set_aside()]
        return WorkerHeartbeat(
            platforms=self.metrics.platforms,
            reads=self.metrics.honcho_read_totals(),
            problems=[problem for problem in problems if problem],
            at=time.time(),
        )

    async def _report_set_aside(self) -> str | None:
        """Tell the admins of any messages that were set aside, and return what they are told."""
        set_aside = self.state.mailboxes.set_aside
        count = await set_aside.count()
        if not count:
            return None
        problem = tr_plural(
            "{count} message could not be read or stored. Redis keeps it under `{key}` for "
            "{days} days, and the log has the cause.",
            "{count} messages could not be read or stored. Redis keeps them under `{key}` for "
            "{days} days, and the log has the cause.",
            count,
            key=set_aside.key,
            days=KEPT_DAYS,
        )
        await self.alerts.send("set-aside", problem, quiet_for=DAY)
        return problem
