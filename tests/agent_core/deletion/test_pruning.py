import time

import pytest

from agent_core.archive import fences, representations, tombstones, withdrawals
from agent_core.archive.fences import Fence
from agent_core.archive.representations import Representation
from agent_core.audience import Person
from agent_core.deletion import erasure, pruning
from tests.agent_core import removing
from tests.agent_core.learning import GROUP, MIRA, MIRA_IN_GROUP, TOBIN_IN_GROUP, Learner

DAY = 86400


@pytest.fixture
def bot(any_archive, home):
    return Learner(any_archive, home)


async def rows(bot, sql):
    return await bot.archive.read(lambda tx: tx.all(sql))


async def age(bot, table, days):
    await bot.archive.write(lambda tx: tx.run(f"UPDATE {table} SET at = at - ?", days * DAY))


async def prune(bot, retention_days=None):
    expired_before = retention_days and time.time() - retention_days * DAY
    return await pruning.prune(bot.archive, bot.home, expired_before)


async def test_a_fence_goes_a_week_after_its_last_write(bot):
    for work in ("ended", "going on"):
        await bot.archive.write(fences.hold, Fence(work, 1))
    await age(bot, "fences", 8)
    await bot.archive.write(fences.hold, Fence("going on", 1))
    await prune(bot)
    assert await rows(bot, "SELECT work FROM fences") == [("going on",)]


async def test_tombstones_stay_while_an_import_could_bring_their_messages_back(bot):
    await bot.archive.write(tombstones.add_messages, [f"key{number}" for number in range(600)])
    await bot.archive.write(withdrawals.add, ["key"])
    for table in ("erased_messages", "withdrawals"):
        await age(bot, table, 400)
    counts = "SELECT (SELECT COUNT(*) FROM erased_messages), (SELECT COUNT(*) FROM withdrawals)"
    for retention_days, left in ((None, (600, 1)), (500, (600, 1)), (300, (0, 0))):
        await prune(bot, retention_days)
        assert await rows(bot, counts) == [left]


@pytest.mark.parametrize(
    ("retention_days", "left"), [(None, ["", "100", "50", "20"]), (10, ["", "", "", "20"])]
)
async def test_a_representation_goes_some_time_after_it_is_replaced(bot, retention_days, left):
    session = (await bot.session(MIRA)).id
    for days in (200, 100, 50, 20):
        version = Representation(MIRA.place, MIRA.account, time.time() - days * DAY, str(days))
        await bot.archive.write(representations.add, session, version)
    assert not await prune(bot)  # as just after an upgrade
    await age(bot, "pruning_start", 91)
    assert await prune(bot, retention_days)
    assert await rows(bot, "SELECT text FROM representations ORDER BY id") == [(t,) for t in left]
    assert not await prune(bot, retention_days)


async def test_replaced_notes_leave_the_history(bot):
    await bot.note(MIRA, "Lives in Leeds")
    await bot.note(MIRA, "Lives in York", "Leeds")
    await bot.note(MIRA, "Has a cold")
    await bot.note(MIRA, old_text="cold")
    await age(bot, "note_writes", 40)
    assert not await prune(bot)
    assert await prune(bot, retention_days=30)
    assert await rows(bot, "SELECT old, new FROM note_writes") == [(None, "Lives in York")]
    assert bot.entries(MIRA) == ["Lives in York"]


async def test_an_erasure_still_finds_a_note_that_was_built_on_a_persons(bot):
    await bot.note(MIRA_IN_GROUP, "Meet at quince hall")
    await bot.note(TOBIN_IN_GROUP, "Meet at quince hall on Monday", "quince")
    await bot.note(TOBIN_IN_GROUP, "Bring cups")
    await age(bot, "note_writes", 100)
    await prune(bot, retention_days=30)
    await removing.delete(bot.archive, bot.home, erasure.erase_person, Person(MIRA.account), [])
    assert bot.notes.load(GROUP, "memory") == ["Bring cups"]
