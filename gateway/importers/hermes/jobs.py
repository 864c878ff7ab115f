"""Imports Hermes's cron jobs as scheduled tasks. Each runs with its owner's audience and budget."""

import math
import re
import time
from typing import NamedTuple
from zoneinfo import ZoneInfo

import tzlocal

from agent_core.archive import people
from agent_core.archive.transaction import Tx
from agent_core.reminders import schedule, store
from agent_core.reminders.schedule import BadSchedule
from agent_core.reminders.view import TASK_GAP
from common import files
from common.i18n import error_text, tr
from gateway.access.places import place_of
from gateway.config.reading import load_config
from gateway.config.schema import Config
from gateway.importers.hermes import ledger
from gateway.importers.hermes.job_delivery import UnsupportedJob, find_destination
from gateway.importers.hermes.ledger import ItemKey
from gateway.importers.hermes.run import ImportRun
from gateway.importers.hermes.source import TIMEZONE_VARIABLE, HermesHome, read_json
from gateway.importers.hermes.state_db import Transcript, senders_by_account
from gateway.importers.hermes.values import as_list, is_off, lookup, text_at
from gateway.importers.report import TASKS
from gateway.queues.items import Origin

_SHOWN_NAME_CHARACTERS = 60
_MINUTES = re.compile(r"[1-9]\d{0,6}")
_NOT_RUNNING = tr("These are paused or finished")


class _Timing(NamedTuple):
    """When a task runs. Exactly one of `at`, `cron` and `every_minutes` is set."""

    zone: str
    counted_from: float  # a repeating task first runs after this time
    at: float | None = None
    cron: str = ""
    every_minutes: int = 0

    def shortest_gap(self) -> float:
        """Return the fewest seconds that pass between two runs."""
        if self.cron:
            return schedule.shortest_gap(self.cron)
        return self.every_minutes * 60 if self.every_minutes else math.inf


class _Task(NamedTuple):
    """A job in Rapport's terms."""

    prompt: str
    timing: _Timing
    origin: Origin


async def import_jobs(run: ImportRun, transcripts: list[Transcript]) -> None:
    """Create a task for each job in cron/jobs.json that Rapport can run, and report the others."""
    jobs = _read_jobs(run.source)
    config = load_config(run.home)
    for job in jobs:
        key = ledger.job_key(job)
        if await run.was_imported(key):
            continue
        name = text_at(job, "name")[:_SHOWN_NAME_CHARACTERS] or text_at(job, "id")
        label = tr("job {name}", name=name)
        try:
            task = _as_task(run, job, transcripts)
            await run.write(_store_task, task, key=key, config=config)
        except UnsupportedJob as error:
            run.skip(label, error_text(error))
            continue
        except BadSchedule as error:
            run.skip(label, str(error).rstrip("."))  # a reason is shown with a colon after it
            continue

        run.count(TASKS)
        if task.timing.shortest_gap() < TASK_GAP:
            run.notify(
                tr("The job {name} runs more than once an hour, at its owner's cost.", name=name)
            )


def _read_jobs(source: HermesHome) -> list[object]:
    path = source.path / "cron" / "jobs.json"
    stored = read_json(path)
    jobs = stored.get("jobs") if isinstance(stored, dict) else stored
    if jobs is None:
        return []
    if not isinstance(jobs, list):
        raise files.UnreadableFile(tr("{path} holds no list of jobs. Mend it.", path=path))
    return jobs


def _as_task(run: ImportRun, job: object, transcripts: list[Transcript]) -> _Task:
    _check_runnable(job)
    prompt = _write_prompt(job)
    timing = _read_timing(job, _find_zone(run.source))
    destination = find_destination(run, job, transcripts)
    # A job has only its owner's id. Their sessions have their name too.
    sender = senders_by_account(transcripts).get(destination.sender.account, destination.sender)
    return _Task(prompt=prompt, timing=timing, origin=Origin(destination.chat, sender))


def _store_task(tx: Tx, task: _Task, *, key: ItemKey, config: Config) -> None:
    account = task.origin.sender.account
    people.register(tx, account)
    store.create(
        tx,
        key=ledger.reminder_key(key),
        account=account,
        place=place_of(task.origin.chat, account, config),
        origin=task.origin.encode(),
        text=task.prompt,
        now=task.timing.counted_from,
        at=task.timing.at,
        cron=task.timing.cron,
        every_minutes=task.timing.every_minutes,
        zone=task.timing.zone,
        task=True,
    )
    ledger.record(tx, key)


def _check_runnable(job: object) -> None:
    if is_off(lookup(job, "enabled")) or lookup(job, "state") in ("paused", "completed"):
        raise UnsupportedJob(_NOT_RUNNING)
    if any(lookup(job, key) for key in ("script", "no_agent", "context_from")):
        raise UnsupportedJob(tr("These need a script, or another job's output"))


def _write_prompt(job: object) -> str:
    lines = []
    if prompt := text_at(job, "prompt"):
        lines.append(prompt)
    for skill in as_list(lookup(job, "skills") or lookup(job, "skill")):
        lines.append(f"Use the skill {skill}.")
    if not lines:
        raise UnsupportedJob(tr("These have no prompt"))
    return "\n".join(lines)


def _find_zone(source: HermesHome) -> str:
    """Return the time zone that Hermes runs its jobs in, which by default is the machine's."""
    configured = source.env.get(TIMEZONE_VARIABLE) or text_at(source.config, "timezone")
    try:
        return schedule.zone_named(configured or tzlocal.get_localzone_name() or "UTC")
    except (BadSchedule, LookupError):
        raise UnsupportedJob(
            tr("Set `timezone` in Hermes's config.yaml, such as Asia/Kolkata")
        ) from None


def _read_timing(job: object, zone: str) -> _Timing:
    now = time.time()
    kind = lookup(job, "schedule", "kind")
    if kind == "once":
        if lookup(job, "last_run_at"):
            raise UnsupportedJob(_NOT_RUNNING)
        at = _parse_time(text_at(job, "schedule", "run_at"), zone)
        return _Timing(zone, counted_from=now, at=at)

    if lookup(job, "repeat", "times"):
        raise UnsupportedJob(tr("These stop after a number of runs, which Rapport's tasks cannot"))
    if kind == "cron":
        cron = schedule.parse_cron(text_at(job, "schedule", "expr"))
        return _Timing(zone, counted_from=now, cron=cron)

    typed_minutes = text_at(job, "schedule", "minutes")
    if kind != "interval" or not _MINUTES.fullmatch(typed_minutes):
        raise UnsupportedJob(tr("Their schedule cannot be read"))
    minutes = int(typed_minutes)
    counted_from = now
    if lookup(job, "next_run_at"):  # the task keeps the job's beat
        counted_from = _parse_time(text_at(job, "next_run_at"), zone) - minutes * 60
    return _Timing(zone, counted_from=counted_from, every_minutes=minutes)


def _parse_time(text: str, default_zone: str) -> float:
    moment = schedule.parse_moment(text)
    return moment.replace(tzinfo=moment.tzinfo or ZoneInfo(default_zone)).timestamp()
