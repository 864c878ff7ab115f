"""What one worker measures, for Prometheus, the health endpoints and the status report."""

import time
from typing import Literal, NamedTuple, TypedDict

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
_LATENCY_BUCKETS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160)  # seconds
_FRESH_SECONDS = 10  # for which news of the stores counts

PlatformState = Literal["starting", "standby", "listening", "failing"]


class PlatformHealth(NamedTuple):
    """One worker's connection to a platform. On standby it is signed in, but not listening."""

    state: PlatformState
    detail: str  # the cause of a failure, or advice for the operator

    @property
    def is_up(self) -> bool:
        return self.state in ("standby", "listening")


class ReadTotals(NamedTuple):
    """The sums over all of one worker's Honcho reads of one kind."""

    reads: float
    seconds: float
    characters: float


class _Registration(TypedDict):
    namespace: str
    registry: CollectorRegistry


class Metrics:
    """One worker's measurements. The series' names and labels are public.

    Attributes:
        platforms: The health of each platform, by its name.
        last_pulse: When the event loop last showed that it runs, on the monotonic clock.
    """

    def __init__(self) -> None:
        self.platforms: dict[str, PlatformHealth] = {}
        self.last_pulse = time.monotonic()
        self._stores_available_until = 0.0
        self._outage_cause = ""
        self._outage_until = 0.0

        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        ours = _Registration(namespace="rapport", registry=self.registry)
        self.queue_depth = Gauge(
            "queue_depth", "Work that is waiting or under way", ["queue"], **ours
        )
        self.queue_age = Gauge("queue_age_seconds", "Age of the oldest unanswered message", **ours)
        self.turn_seconds = Histogram(
            "turn_seconds",
            "From inbox to stored reply",
            ["platform"],
            buckets=_LATENCY_BUCKETS,
            **ours,
        )
        self.errors = Counter("errors", "Failed requests and connections", ["platform"], **ours)
        self.set_aside = Counter("set_aside", "Messages given up on", **ours)
        self._platform_up = Gauge(
            "platform_up", "1 unless it is starting or failing", ["platform"], **ours
        )
        self._tokens = Counter(
            "tokens", "Model tokens; cache_read are cache hits", ["kind"], **ours
        )
        self._cost = Counter("cost_dollars", "Estimated cost of the model", **ours)
        self._read_seconds = Histogram(
            "honcho_read_seconds", "Latency", ["read"], buckets=_LATENCY_BUCKETS, **ours
        )
        self._read_characters = Summary("honcho_read_characters", "Output length", ["read"], **ours)

        # A labelled series is shown only once it has been used, so start these at zero.
        for kind in HONCHO_READS:
            self._read_seconds.labels(kind)
            self._read_characters.labels(kind)
        self.record_spend(Spend())

    @property
    def stores_available(self) -> bool:
        """Say whether the stores answered lately. It lapses, since a hung store gives no sign."""
        return time.monotonic() < self._stores_available_until

    @stores_available.setter
    def stores_available(self, available: bool) -> None:
        self._stores_available_until = time.monotonic() + _FRESH_SECONDS if available else 0

    @property
    def outage(self) -> str | None:
        """Return what has just kept a message waiting, if anything has.

        This is apart from `stores_available`, because stores on a full disk still answer reads.
        """
        return self._outage_cause if time.monotonic() < self._outage_until else None

    def record_outage(self, cause: str) -> None:
        """Note that a message has to wait for a store."""
        self._outage_cause = cause
        self._outage_until = time.monotonic() + _FRESH_SECONDS

    def set_platform_state(self, name: str, state: PlatformState, detail: str = "") -> None:
        """Note how the connection to a platform is doing, and count a failure as an error."""
        health = PlatformHealth(state, detail)
        self.platforms[name] = health
        self._platform_up.labels(name).set(health.is_up)
        errors = self.errors.labels(name)  # this starts the series at zero
        if state == "failing":
            errors.inc()

    def record_spend(self, spend: Spend) -> None:
        """Count the tokens and the cost of a model call."""
        self._tokens.labels("input").inc(spend.input_tokens)
        self._tokens.labels("cache_read").inc(spend.cache_read_tokens)
        self._tokens.labels("cache_write").inc(spend.cache_write_tokens)
        self._tokens.labels("output").inc(spend.output_tokens)
        self._cost.inc(spend.cost)

    def record_honcho_read(self, kind: str, seconds: float, characters: int) -> None:
        """Note how long a read from Honcho took, and how much it returned."""
        self._read_seconds.labels(kind).observe(seconds)
        self._read_characters.labels(kind).observe(characters)

    def honcho_read_totals(self) -> dict[str, ReadTotals]:
        """Return the totals so far for each kind of Honcho read."""
        values = {}
        for metric in [*self._read_seconds.collect(), *self._read_characters.collect()]:
            for sample in metric.samples:
                values[sample.name, sample.labels["read"]] = sample.value
        return {
            kind: ReadTotals(
                reads=values["rapport_honcho_read_seconds_count", kind],
                seconds=values["rapport_honcho_read_seconds_sum", kind],
                characters=values["rapport_honcho_read_characters_sum", kind],
            )
            for kind in HONCHO_READS
        }
