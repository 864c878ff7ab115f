import asyncio
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_core.archive import reminders
from agent_core.archive.connect import open_database
from agent_core.audience import Audience, Place
from agent_core.reminders import schedule, store

MIRA, GROUP = "telegram:101", Place("group:telegram:7")
ALONE = Audience.alone(MIRA)


def seconds(iso):
    return datetime.fromisoformat(iso).timestamp()


def utc(at):
    return f"{datetime.fromtimestamp(at, UTC):%m-%d %H:%M}"


async def make(archive, text="Tea", **fields):
    usual = {"account": MIRA, "place": ALONE.place, "origin": "", "now": 0}
    return await archive.write(store.create, key=text, text=text, **usual | fields)


@pytest.mark.parametrize(
    ("cron", "start", "firings"),
    [
        ("0 8 * * *", "03-27", ["03-27 07:00", "03-28 06:00", "03-29 06:00"]),
        ("0 8 * * *", "10-30", ["10-30 06:00", "10-31 07:00", "11-01 07:00"]),
        ("0 0 * * *", "03-27", ["03-27 23:00", "03-28 22:00", "03-29 22:00"]),
        ("30 2 * * *", "03-27", ["03-27 01:30", "03-28 01:00", "03-29 00:30"]),
        ("30 2 * * *", "10-30", ["10-30 00:30", "10-31 00:30", "11-01 01:30"]),
        ("0 9 * * 1", "03-01", ["03-01 08:00", "03-08 08:00"]),  # Mondays
        ("0 9 3 * 7", "03-01", ["03-03 08:00", "03-07 08:00"]),  # the 3rd, or a Sunday
    ],
)
async def test_cron_keeps_local_time_across_clock_changes(archive, cron, start, firings):
    await make(archive, cron=cron, zone="Europe/Berlin", now=seconds(f"2027-{start}T00:00Z"))
    for expected in firings:
        [reminder] = await archive.read(reminders.readable, ALONE)
        assert utc(reminder.due_at) == expected
        assert await archive.write(store.advance, reminder, reminder.due_at + 0.4)


def test_a_restart_in_the_repeated_hour_does_not_fire_again():
    second_pass = seconds("2027-10-31T01:10Z")
    assert utc(schedule.next_time("30 2 * * *", "Europe/Berlin", second_pass)) == "11-01 01:30"


@given(
    zone=st.sampled_from(
        ["Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "UTC"]
    ),
    hour=st.integers(0, 3) | st.integers(0, 23),
    minute=st.integers(0, 59),
    lateness=st.integers(0, 7200),
)
def test_a_daily_reminder_fires_once_on_every_day_of_a_year(zone, hour, minute, lateness):
    zone_info = ZoneInfo(zone)
    midnight = datetime(2027, 1, 1, tzinfo=zone_info)
    now = midnight.timestamp() - 1
    for day in range(365):
        wanted = midnight + timedelta(days=day, hours=hour, minutes=minute)
        due = schedule.next_time(f"{minute} {hour} * * *", zone, now)
        exists = datetime.fromtimestamp(wanted.timestamp(), zone_info).time() == wanted.time()
        assert 0 <= wanted.timestamp() - due <= (0 if exists else 3600)
        now = due + lateness


@given(st.lists(st.text("0123456789*/,-L#W²", min_size=1, max_size=4), min_size=5, max_size=5))
def test_any_expression_gives_a_later_time_or_a_clear_error(fields):
    for position, field in enumerate(fields):
        cron = " ".join(field if index == position else "*" for index in range(5))
        try:
            assert schedule.next_time(cron, "Europe/Berlin", 1.8e9) > 1.8e9
        except schedule.BadSchedule as error:
            assert "five fields" in str(error)


@pytest.mark.parametrize(
    ("when", "following"),
    [({"at": 50}, []), ({"cron": "0 * * * *"}, [90000]), ({"every_minutes": 7}, [86520])],
)
async def test_missed_firings_are_one_and_one_worker_advances(archive, home, when, following):
    await make(archive, **when)
    other, now = await open_database(home), 86400.5
    [seen] = await other.read(reminders.due, now, 9)
    moved = await asyncio.gather(*(db.write(store.advance, seen, now) for db in (archive, other)))
    await other.close()
    assert sorted(moved) == [False, True]
    assert [each.due_at for each in await archive.read(reminders.readable, ALONE)] == following


async def test_the_longest_overdue_come_first(archive):
    for at in (30, 10, 20, 99):
        await make(archive, f"at {at}", at=at)
    assert [each.due_at for each in await archive.read(reminders.due, 50, 2)] == [10, 20]


@pytest.mark.parametrize(
    "when",
    [{}, {"at": 5, "every_minutes": 5}, {"every_minutes": -1}, {"at": 5, "zone": "Nowhere"}],
)
async def test_a_schedule_that_could_not_advance_is_not_stored(archive, when):
    with pytest.raises(schedule.BadSchedule):
        await make(archive, **when)


async def test_a_description_is_one_short_line_whose_id_cancels(archive):
    line = store.describe(await make(archive, "a\0\nb\ud800 " * 300, every_minutes=90, task=True))
    assert "Thu 1970-01-01 01:30 UTC, repeats every 90 min · Task: a b" in line
    assert len(line) < 200
    assert await archive.write(store.cancel, ALONE, line.split()[0])


@pytest.mark.parametrize(
    ("removal", "gone"),
    [
        ((reminders.delete_made_in_turn, GROUP, "t1"), {"group soup"}),
        ((reminders.delete_made_in_turn, GROUP, ""), set()),
        ((reminders.erase_account, MIRA), {"own soup", "group soup", "group bread"}),
        ((store.remove_matching, ALONE, lambda text: "soup" in text), {"own soup", "group soup"}),
        ((store.remove_matching, Audience(GROUP, MIRA), bool), {"group soup", "group bread"}),
    ],
)
async def test_a_removal_takes_only_its_own(archive, removal, gone):
    made = [
        await make(archive, "own soup", at=1, turn="t1"),
        await make(archive, "group soup", at=1, place=GROUP, turn="t1"),
        await make(archive, "group bread", at=1, place=GROUP),
        await make(archive, "his soup", at=1, place=GROUP, account="telegram:102", turn="t2"),
    ]
    assert await archive.write(*removal) == len(gone)
    assert {each.text for each in set(made) - set(await archive.read(reminders.due, 9, 9))} == gone
