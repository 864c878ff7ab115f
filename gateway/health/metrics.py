"""What one worker measures, for Prometheus and for the status report."""

import time
from typing import Any, Literal

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    Summary,
)

from agent_core.archive.usage import Spend

HONCHO_READS = ("context", "search", "chat", "representation")
_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160)
_FRESH = 10  # seconds for which a sign from the stores counts
State = Literal["starting", "standby", "listening", "failing"]


class Metrics:
    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        own: Any = {"namespace": "rapport", "registry": self.registry}
        self.queue_depth = Gauge(
            "queue_depth", "Work that is waiting or under way", ["queue"], **own
        )
        self.queue_age = Gauge("queue_age_seconds", "Age of the oldest unanswered message", **own)
        self.turn_seconds = Histogram(
            "turn_seconds", "From inbox to stored reply", ["platform"], buckets=_SECONDS, **own
        )
        self.errors = Counter("errors", "Failed requests and connections", ["platform"], **own)
        self.set_aside = Counter("set_aside", "Messages given up on", **own)
        self._up = Gauge("platform_up", "1 unless it is starting or failing", ["platform"], **own)
        self._tokens = Counter("tokens", "Model tokens; cache_read are cache hits", ["kind"], **own)
        self._cost = Counter("cost_dollars", "Estimated cost of the model", **own)
        self._reads = Histogram("honcho_read_seconds", "Latency", ["read"], buckets=_SECONDS, **own)
        self._lengths = Summary("honcho_read_characters", "Output length", ["read"], **own)
        for read in HONCHO_READS:
            self._reads.labels(read)
            self._lengths.labels(read)
        self.record_spend(Spend())
        self.platforms: dict[str, tuple[State, str]] = {}
        self.last_pulse = time.monotonic()  # when the event loop last showed that it runs
        self._answer_until, self._outage = 0.0, ("", 0.0)

    @property
    def stores_available(self) -> bool:
        """It lapses by itself, since a store that hangs gives no sign at all."""
        return time.monotonic() < self._answer_until

    @stores_available.setter
    def stores_available(self, answered: bool) -> None:
        self._answer_until = time.monotonic() + _FRESH if answered else 0

    @property
    def outage(self) -> str:
        """What has just kept a message waiting. On a full disk the stores still answer reads."""
        cause, until = self._outage
        return cause if time.monotonic() < until else ""

    def record_outage(self, cause: str) -> None:
        self._outage = (cause, time.monotonic() + _FRESH)

    def set_platform_state(self, name: str, state: State, detail: str = "") -> None:
        self.platforms[name] = (state, detail)
        self._up.labels(name).set(state in ("standby", "listening"))
        self.errors.labels(name).inc(state == "failing")

    def record_spend(self, spend: Spend) -> None:
        for kind in ("input", "cache_read", "cache_write", "output"):
            self._tokens.labels(kind).inc(getattr(spend, f"{kind}_tokens"))
        self._cost.inc(spend.cost)

    def record_honcho_read(self, kind: str, seconds: float, characters: int) -> None:
        self._reads.labels(kind).observe(seconds)
        self._lengths.labels(kind).observe(characters)

    def honcho_read_totals(self) -> dict[str, list[float]]:
        """For each of Honcho's reads: how many, their seconds and their characters in all."""
        samples = [
            s
            for metric in (self._reads, self._lengths)
            for m in metric.collect()
            for s in m.samples
        ]
        values = {(sample.name, sample.labels["read"]): sample.value for sample in samples}
        totals = ("seconds_count", "seconds_sum", "characters_sum")
        return {
            read: [values[f"rapport_honcho_read_{total}", read] for total in totals]
            for read in HONCHO_READS
        }
