"""Hermes's cron jobs as recurring tasks, each run with its owner's audience and budget."""

import functools
import math
import re
import time
from typing import Any
from zoneinfo import ZoneInfo

import tzlocal

from adapters.messages import Chat, Sender
from agent_core.archive import people
from agent_core.archive.transaction import Tx
from agent_core.reminders import schedule, store
from agent_core.reminders.schedule import BadSchedule
from agent_core.reminders.view import TASK_GAP
from common import files
from gateway.access.places import place_of
from gateway.config.reading import load_config
from gateway.importers.hermes.move import Move, remember
from gateway.importers.hermes.source import dig, is_off, listed, read_json, text
from gateway.importers.hermes.state import Transcript
from gateway.queues.items import Origin


class _Stays(Exception):
    """The message is the reason."""


async def bring(move: Move, transcripts: list[Transcript]) -> None:
    stored = read_json(path := move.source.path / "cron" / "jobs.json")
    jobs = stored.get("jobs") if isinstance(stored, dict) else stored
    if jobs is not None and not isinstance(jobs, list):
        raise files.UnreadableFile(f"{path} holds no list of jobs. Mend it.")
    config = load_config(move.home)
    known = {each.sender.account: each.sender for each in transcripts if each.sender}  # with names
    for job in jobs or ():
        key = f"job {text(dig(job, 'id')) or job}"
        thing = f"job {text(dig(job, 'name'))[:60] or text(dig(job, 'id'))}"
        if await move.recall(key) is not None:
            continue
        try:
            request, timing = _request(job), _timing(job, _zone(move))
            chat, sender = _destination(move, job, transcripts)
            sender = known.get(sender.account, sender)
            where = {
                "account": sender.account,
                "place": place_of(chat, sender.account, config),
                "origin": Origin(chat, sender).encode(),
            }
            await move.write(functools.partial(_store, key, {"text": request, **where, **timing}))
        except (_Stays, BadSchedule) as reason:
            move.leave(thing, str(reason).rstrip("."))
            continue
        move.imported["tasks"] += 1
        gap = timing.get("every_minutes", math.inf) * 60
        if (schedule.shortest_gap(timing["cron"]) if "cron" in timing else gap) < TASK_GAP:
            move.notices.append(f"The {thing} runs more than once an hour, at its owner's cost.")


def _store(key: str, fields: dict[str, Any], tx: Tx) -> None:
    people.register(tx, fields["account"])
    store.create(tx, key=f"hermes {key}", task=True, **fields)
    remember(tx, key)


def _request(job: Any) -> str:
    if is_off(dig(job, "enabled")) or dig(job, "state") in ("paused", "completed"):
        raise _Stays("These are paused or finished")
    if any(dig(job, key) for key in ("script", "no_agent", "context_from")):
        raise _Stays("These need a script, or another job's output")
    skills = listed(dig(job, "skills") or dig(job, "skill"))
    lines = [text(dig(job, "prompt")), *(f"Use the skill {name}." for name in skills)]
    if not any(lines):
        raise _Stays("These have no prompt")
    return "\n".join(filter(None, lines))


def _zone(move: Move) -> str:
    named = move.source.env.get("HERMES_TIMEZONE") or text(dig(move.source.config, "timezone"))
    try:
        return schedule.zone_named(named or tzlocal.get_localzone_name() or "UTC")
    except (BadSchedule, LookupError):
        raise _Stays("Set `timezone` in Hermes's config.yaml, such as Asia/Kolkata") from None


def _timing(job: Any, zone: str) -> dict[str, Any]:
    def moment(value: Any) -> float:
        when = schedule.parse_moment(text(value))
        return when.replace(tzinfo=when.tzinfo or ZoneInfo(zone)).timestamp()

    plan, timing = dig(job, "schedule"), {"zone": zone, "now": time.time()}
    kind, minutes = dig(plan, "kind"), text(dig(plan, "minutes"))
    if kind == "once" and dig(job, "last_run_at"):
        raise _Stays("These are paused or finished")
    if kind == "once":
        return timing | {"at": moment(dig(plan, "run_at"))}
    if dig(job, "repeat", "times"):
        raise _Stays("These stop after a number of runs, which Rapport's tasks cannot")
    if kind == "cron":
        return timing | {"cron": schedule.parse_cron(text(dig(plan, "expr")))}
    if kind != "interval" or not re.fullmatch(r"[1-9]\d{0,6}", minutes):
        raise _Stays("Their schedule cannot be read")
    if following := dig(job, "next_run_at"):  # so that it keeps its beat
        timing["now"] = moment(following) - int(minutes) * 60
    return timing | {"every_minutes": int(minutes)}


def _destination(move: Move, job: Any, transcripts: list[Transcript]) -> tuple[Chat, Sender]:
    """A task answers where it was asked for, since it reads that place's memory."""
    fields = ("platform", "chat_id", "thread_id", "user_id")
    *asked_in, user = (text(dig(job, "origin", field)) for field in fields)
    targets = [_target(move, each, asked_in) for each in listed(dig(job, "deliver")) or ["origin"]]
    platform, id, thread = asked_in if asked_in in targets else targets[0]
    if not id:
        raise _Stays("These deliver to no chat")
    if asked_in[1] and [platform, id] != asked_in[:2]:
        raise _Stays("These deliver to another chat than they were made in. Ask for them there")
    if len(targets) > 1:
        move.notices.append(f"The job {text(dig(job, 'id'))} now delivers to {platform}:{id} only.")
    chat, starter = _chat(platform, id, thread, transcripts)
    if chat.direct and starter:
        return chat, starter
    if user:
        return chat, Sender(platform, user, workspace=chat.workspace if platform == "slack" else "")
    if move.owner and (owner := Sender.from_account(move.owner)).platform == platform:
        return chat, owner
    raise _Stays("These have no owner. Name one on their platform with --owner")


def _target(move: Move, deliver: str, asked_in: list[str]) -> list[str]:
    """Platform, chat and thread."""
    if deliver in ("origin", "all", asked_in[0]):
        return asked_in
    platform, id, thread, *_ = *deliver.split(":"), "", ""
    return [platform, id or move.source.env.get(f"{platform.upper()}_HOME_CHANNEL", ""), thread]


def _chat(
    platform: str, id: str, thread: str, transcripts: list[Transcript]
) -> tuple[Chat, Sender | None]:
    """A job has too little of its chat: the rest is in the sessions held there."""
    if platform == "telegram" and re.fullmatch(r"-?\d+", id):
        return Chat(platform, id, not id.startswith("-"), thread), Sender(platform, id)
    for _, source, chat, sender, _ in reversed(transcripts):
        if chat and source == platform == "slack" and chat.id == id:
            return Chat(platform, id, chat.direct, thread, chat.workspace), sender
        if chat and source == platform and (chat.thread or chat.id) == (thread or id):
            return chat, sender
    raise _Stays("These deliver to a chat that Rapport cannot place")
