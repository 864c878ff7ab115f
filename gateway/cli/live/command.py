"""`rapport doctor --live`: states the cost, runs the trial, and reports on it."""

import asyncio
import contextlib
import json
import math
import signal
import sys
import time

from agent_core.archive.usage import Spend
from agent_core.model import pricing
from agent_core.settings import ModelSettings
from common.console import say
from common.i18n import error_text, tr
from common.money import dollars
from gateway.cli.checks import model
from gateway.cli.checks.finding import Finding
from gateway.cli.live import script, trial
from gateway.cli.terminal import is_yes
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import load_config, require_model
from gateway.config.schema import Config, LogSettings
from gateway.config.secrets import Secrets, load_secrets
from gateway.health import logs
from gateway.outages import RedisUnavailable

# The script's five requests to the chat model and its one to the utility model, with room for
# thinking. The estimate counts on no cache, so that it holds for a server without one.
_CHAT_USE = Spend(input_tokens=15_000, output_tokens=2_000)
_UTILITY_USE = Spend(input_tokens=1_500, output_tokens=1_500)


class _Report:
    """The findings so far. As text, each is printed as soon as it is known."""

    def __init__(self, *, as_json: bool) -> None:
        self.estimate: float | None = None  # None if a price is not known
        self._cost = 0.0
        self._findings: list[Finding] = []
        self._as_json = as_json

    @property
    def all_work(self) -> bool:
        return self._count_working() == len(script.CHECKS)

    def add(self, *findings: Finding) -> None:
        self._findings += findings
        if not self._as_json:
            for finding in findings:
                say(finding.describe())

    def record_spend(self, spend: Spend) -> None:
        self._cost = spend.cost

    def tell(self, text: str, end: str = "\n") -> None:
        say(text, end=end, file=sys.stderr if self._as_json else sys.stdout, flush=True)

    def tell_cost(self, seconds: float) -> None:
        self.tell("")
        self.tell(
            tr(
                "Working: {working} of {checks}. It took {seconds:.0f} s, and cost {cost}.",
                working=self._count_working(),
                checks=len(script.CHECKS),
                seconds=seconds,
                cost=dollars(self._cost),
            )
        )

    def print_json(self) -> None:
        if self._as_json:
            report = {
                "ok": self.all_work,
                "findings": [finding._asdict() for finding in self._findings],
                "estimated_cost": self.estimate,
                "cost": self._cost,
            }
            print(json.dumps(report, indent=2))

    def _count_working(self) -> int:
        return sum(one.check in script.CHECKS and one.status == "ok" for one in self._findings)


def run(home: Home, *, as_json: bool, agreed: bool) -> int:
    """Run the trial, and return the exit code: 1 unless every check is working."""
    report = _Report(as_json=as_json)
    try:
        config, secrets = _load(home)
    except ConfigError as error:
        report.add(Finding("config", "wrong", error_text(error)))
    else:
        report.estimate = _estimate_cost(config.model)
        report.tell(_describe_plan(config, secrets, report.estimate))
        if agreed or _is_agreed(report):
            _examine(config, secrets, report)
        else:
            report.tell(tr("Nothing was sent."))
    report.print_json()
    return 0 if report.all_work else 1


def _load(home: Home) -> tuple[Config, Secrets]:
    settings = load_config(home).model
    secrets = load_secrets(home)
    require_model(home, secrets)
    # A fallback would answer in the model's place, and so hide its faults.
    return Config(model=settings.model_copy(update={"fallback": None})), secrets


def _estimate_cost(settings: ModelSettings) -> float | None:
    cost = 0.0
    for name, use in ((settings.name, _CHAT_USE), (settings.utility, _UTILITY_USE)):
        price = pricing.price_of(name, settings)
        if price is None:
            return None
        cost += pricing.estimate_cost(
            price, input_tokens=use.input_tokens, output_tokens=use.output_tokens
        )
    return cost


def _describe_plan(config: Config, secrets: Secrets, estimate: float | None) -> str:
    if estimate is None:
        cost = tr(
            "It uses about {sent:,} tokens in and {written:,} out. Their cost is not known, since "
            "a price is missing from model.prices.",
            sent=_CHAT_USE.input_tokens + _UTILITY_USE.input_tokens,
            written=_CHAT_USE.output_tokens + _UTILITY_USE.output_tokens,
        )
    else:
        in_whole_cents = math.ceil(estimate * 100) / 100
        cost = tr("It should cost ${cost:.2f} or less.", cost=in_whole_cents)
    return tr(
        "This holds a short conversation with {name} at {service}, in a throw-away home.\n{cost}",
        name=config.model.name,
        service=model.name_service(config, secrets),
        cost=cost,
    )


def _is_agreed(report: _Report) -> bool:
    """Ask, if somebody is there to answer. A script has agreed by giving the flag."""
    if sys.stdin is None or not sys.stdin.isatty():
        return True
    report.tell(tr("Go ahead? [y/N] "), end="")
    with contextlib.suppress(EOFError):
        return is_yes(input())
    return False


def _examine(config: Config, secrets: Secrets, report: _Report) -> None:
    # The findings have the causes. The log is left for faults of Rapport's own.
    logs.set_up(LogSettings(level="error"), secrets.named().values(), quiet=True, file=None)
    report.tell("")
    began = time.monotonic()
    try:
        if _chat_model_answers(config, secrets, report):
            asyncio.run(_converse(config.model, secrets, report))
        else:
            report.add(*map(script.untried, script.CHECKS))
    except (RedisUnavailable, ConfigError) as error:
        report.add(Finding("redis", "wrong", error_text(error)))
    except trial.Interrupted:
        raise KeyboardInterrupt from None
    finally:
        report.tell_cost(time.monotonic() - began)


def _chat_model_answers(config: Config, secrets: Secrets, report: _Report) -> bool:
    """Rule out a bad key or address first. The utility model is proved by its reflection."""
    alone = Config(model=config.model.model_copy(update={"utility": config.model.name}))
    faults = asyncio.run(model.find_faults(alone, secrets))
    report.add(*model.describe(alone, secrets, faults))
    return not faults


async def _converse(settings: ModelSettings, secrets: Secrets, report: _Report) -> None:
    # A signal only sets this, so that it cannot cut short the start or the clearing up.
    interrupted = asyncio.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop_signal) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(stop_signal, interrupted.set)

    async with trial.running(
        settings, secrets, interrupted=interrupted, on_spend=report.record_spend
    ) as running:
        async for finding in script.play(running):
            report.add(finding)
        for name in running.list_unpriced_models():
            report.add(Finding("price", "note", pricing.describe_unknown(name)))
