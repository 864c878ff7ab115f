from datetime import UTC, datetime

import pytest

from adapters.messages import Chat
from agent_core.archive import reminders
from gateway.queues.items import Origin

MIRA = {"platform": "telegram", "chat_id": "101", "user_id": "101"}
DAILY = {"kind": "cron", "expr": "0 8 * * *"}


def job(id="a", **fields):
    usual = {"prompt": "Brief me", "schedule": DAILY, "deliver": "origin", "origin": MIRA}
    return {"id": id, "name": id, "enabled": True, **usual, **fields}


async def tasks(hermes):
    return sorted(await hermes.archived(reminders.due, 2**40, 99), key=lambda task: task.text)


async def test_jobs_become_their_owners_tasks_once(hermes):
    hermes.session("U1", "C1", "group", source="slack", scope_id="T1")
    slack = {"platform": "slack", "chat_id": "C1", "thread_id": "1.2", "user_id": "U2"}
    beat = {"schedule": {"kind": "interval", "minutes": 30}, "next_run_at": "2030-01-01T00:10:00Z"}
    once = {"kind": "once", "run_at": "2030-01-01T09:00:00"}
    jobs = [
        job("a", skills=["weather"]),
        job("b", prompt="Check", origin=slack, **beat),
        job("c", prompt="Dentist", schedule=once, origin=None, deliver="telegram:-5:12"),
    ]
    hermes.write("cron/jobs.json", {"jobs": jobs})
    report = await hermes.run_import("telegram:102")
    brief, check, dentist = await tasks(hermes)
    assert (brief.text, brief.task) == ("Brief me\nUse the skill weather.", 1)
    assert f"{datetime.fromtimestamp(brief.due_at, UTC):%H:%M}" == "02:30"
    assert check.due_at == datetime(2030, 1, 1, 0, 10, tzinfo=UTC).timestamp()
    assert dentist.due_at == datetime(2030, 1, 1, 3, 30, tzinfo=UTC).timestamp()
    assert [
        (t.account, t.place, Origin.decode(t.origin).chat) for t in (brief, check, dentist)
    ] == [
        ("telegram:101", "dm:telegram:101", Chat("telegram", "101", True)),
        ("slack:T1:U2", "group:slack:T1:C1", Chat("slack", "C1", False, "1.2", "T1")),
        ("telegram:102", "group:telegram:-5", Chat("telegram", "-5", False, "12")),
    ]
    assert any("job b runs more than once an hour" in notice for notice in report["notices"])
    await hermes.archived(reminders.erase_account, "telegram:101")
    await hermes.run_import("telegram:102")
    assert await tasks(hermes) == [check, dentist]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"enabled": False}, "paused"),
        ({"script": "backup.sh"}, "script"),
        ({"prompt": None}, "no prompt"),
        ({"repeat": {"times": 3}}, "number of runs"),
        ({"schedule": {"kind": "cron", "expr": "99 8 * * *"}}, "cron expression"),
        ({"schedule": {"kind": "once", "run_at": "soon"}}, "ISO 8601"),
        ({"schedule": "daily"}, "cannot be read"),
        ({"deliver": "local"}, "no chat"),
        ({"deliver": "telegram:102"}, "another chat"),
        ({"deliver": "telegram:-5", "origin": None}, "--owner"),
        ({"origin": {"platform": "discord", "chat_id": "7"}}, "cannot place"),
    ],
)
async def test_a_job_that_cannot_come_is_listed_and_the_rest_come(hermes, fields, reason):
    hermes.write("cron/jobs.json", {"jobs": [job("a", **fields), job("b")]})
    assert reason in (await hermes.run_import())["left"]["job a"]
    assert len(await tasks(hermes)) == 1
