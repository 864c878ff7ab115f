import pytest

from agent_core.honcho import HonchoUnavailable, Recollection, ledger
from agent_core.honcho.api import mapping
from agent_core.honcho.mirror import place, removal
from tests.agent_core.honcho.world import GROUP, MIRA, MIRA_IN_GROUP, TOBIN, TOBIN_IN_GROUP


async def test_a_removal_refills_only_its_session(world):
    await world.reflect(await world.say(MIRA, "earlier"), "kept")
    await world.say(MIRA, "before")
    secret = await world.say(MIRA, "quince")
    await world.say(MIRA, "after")
    await world.note(secret, None, "likes quince")
    await world.reflect(secret, "about quince", user="Says quince")
    await world.derived(MIRA, "quince")
    await world.remove(secret)
    await world.derived(MIRA, "after")
    assert await world.texts() == ["earlier", "before", "after"]
    assert "quince" not in await world.all_conclusions()
    assert await world.card(MIRA.place, MIRA.account) == []
    assert await world.written() == ["Session ended: kept"]
    assert len({asked["session"] for asked in world.server.asked("delete_session")}) == 1


async def test_removals_in_a_row_are_deleted_at_once_and_share_a_refill(world, monkeypatch):
    said = [await world.say(MIRA, word) for word in ("one", "two", "three", "four")]
    await world.settle()
    await world.remove(said[0])
    await world.settle()
    monkeypatch.setattr(place, "REFILL_GAP", 3600)
    for message in said[1:3]:
        await world.remove(message)
        await world.settle()
        assert await world.texts() == []
    assert await world.honcho.is_pending(MIRA)
    monkeypatch.setattr(place, "REFILL_GAP", 0)
    await world.mirror(MIRA.place)
    assert await world.texts() == ["four"]
    assert len(world.server.asked("add_messages")) == 3


async def test_nothing_is_read_from_a_place_until_its_removal_is_done(world, double, monkeypatch):
    await world.say(MIRA, "I keep bees")
    secret = await world.say(MIRA, "quince")
    await world.say(TOBIN, "I row")
    await world.settle()
    double.deriving = False
    await world.remove(secret)
    for _ in ("before the mirror has noticed", "while Honcho has yet to delete"):
        assert await world.honcho.recall(MIRA, "s", "quince") == Recollection([], pending=True)
        assert await world.ask(MIRA, "quince?") == ""
        assert await world.honcho.search(MIRA, "bees") == []
        await world.mirror(MIRA.place)
    assert (await world.honcho.recall(TOBIN, "t", "row")).facts
    monkeypatch.setattr(removal, "OVERDUE_SECONDS", 0)
    with pytest.raises(HonchoUnavailable, match="deriver"):
        await world.mirror(MIRA.place)
    double.deriving = True
    double.work()
    await world.settle()
    (fact,) = (await world.honcho.recall(MIRA, "s", "quince")).facts
    assert fact.endswith("I keep bees")


async def test_a_deletion_waits_for_a_derivation_under_way(world, double):
    double.deriving, double.mid_derivation = False, True
    secret = await world.say(MIRA, "quince")
    await world.settle()
    await world.remove(secret)
    await world.mirror(MIRA.place)
    assert not double.asked("delete_session")
    double.deriving = True
    double.work()
    await world.settle()
    assert "quince" not in double.dump()


async def test_a_new_workspace_ends_a_deletion_that_honcho_failed(world, double):
    await world.say(MIRA, "kept")
    secret = await world.say(MIRA, "quince")
    await world.settle()
    double.deriving = False
    await world.remove(secret)
    await world.mirror(MIRA.place)
    world.configure(workspace="another")
    await world.settle()
    assert await world.texts() == ["kept"]


async def test_what_honcho_inferred_goes_with_a_removal(world, double):
    secret = await world.say(MIRA_IN_GROUP, "quince")
    await world.say(TOBIN, "I row")
    await world.settle()
    double.dream()
    await world.remove(secret)
    await world.settle()
    assert "quince" not in double.dump()
    assert await world.conclusions(
        observer_id=mapping.assistant_peer(TOBIN.place), level="deductive"
    )


async def test_an_erased_person_is_gone_everywhere_despite_an_outage(world):
    theirs = [await world.say(MIRA, "quince"), await world.say(MIRA_IN_GROUP, "quince jam")]
    await world.say(TOBIN_IN_GROUP, "I row")
    for message in theirs:
        await world.reflect(message, "quince talk", user="quince fan", ai="mention quince")
    await world.derived(MIRA_IN_GROUP, "quince jam")
    pair = {
        "observer_id": mapping.assistant_peer(GROUP),
        "observed_id": mapping.person_peer(MIRA.account),
    }
    await world.api("POST", "/conclusions", {"conclusions": [pair | {"content": "loose quince"}]})
    await world.remove(*theirs)
    await world.archive.write(ledger.erase_account, MIRA.account)
    world.server.fail(500, times=5)
    await world.settle(patient=True)
    assert "quince" not in await world.all_conclusions()
    assert await world.texts() == ["I row"]
    for name in (MIRA.place, GROUP):
        assert await world.card(name) == await world.card(name, MIRA.account) == []
    accounts = await world.archive.read(lambda tx: tx.column("SELECT account FROM honcho_people"))
    assert accounts == [TOBIN.account]


async def test_erasing_somebody_honcho_never_knew_ends(world):
    await world.archive.write(ledger.erase_account, MIRA.account)
    assert await world.due() == [MIRA.place]
    await world.settle()
    assert not await world.honcho.is_pending(MIRA)


async def test_a_write_that_lands_after_the_removal_is_removed_too(world):
    secret = await world.say(MIRA, "quince")
    world.server.fail("late", only="add_messages", times=1)
    await world.settle(patient=True)
    await world.remove(secret)
    await world.settle()
    await world.server.delayed.pop()()
    await world.recheck()
    assert "quince" not in await world.all_conclusions()


async def test_removals_are_due_first_and_a_backfill_last(world):
    secret = await world.say(MIRA, "quince")
    await world.say(TOBIN, "old")
    await world.say(MIRA_IN_GROUP, "new")
    await world.remove(secret)
    assert await world.due() == [MIRA.place, GROUP, TOBIN.place]


async def test_hundreds_of_inferences_of_one_instant_all_go_with_a_removal(world, double):
    secret = await world.say(MIRA, "quince")
    await world.settle()
    await world.conclude(MIRA, *(f"quince {number}" for number in range(240)))
    (workspace,) = double.workspaces.values()
    for conclusion in workspace.conclusions[-240:]:
        conclusion.update(level="deductive", created_at=workspace.conclusions[-1]["created_at"])
    await world.remove(secret)
    await world.settle()
    assert "quince" not in double.dump()


async def test_a_block_takes_a_persons_words_out_of_groups_and_an_unblock_returns_them(world):
    await world.say(MIRA_IN_GROUP, "my locker is green")
    spam = await world.say(TOBIN_IN_GROUP, "buy my locker, quince")
    await world.say(TOBIN_IN_GROUP, "no quince, thanks", role="assistant")
    await world.say(TOBIN, "my own locker")
    await world.derived(TOBIN_IN_GROUP, "buy my")

    await world.set_standing(TOBIN.account, "blocked")
    assert "quince" not in await world.seen_by(MIRA_IN_GROUP)
    await world.derived(MIRA_IN_GROUP, "green")
    seen = await world.seen_by(MIRA_IN_GROUP)
    assert "green" in seen
    assert "quince" not in seen
    assert spam.id not in await world.honcho.search(MIRA_IN_GROUP, "locker")
    assert sorted(await world.texts()) == ["my locker is green", "my own locker"]

    await world.set_standing(TOBIN.account, "allowed")
    await world.derived(TOBIN_IN_GROUP, "buy my")
    assert "quince" in await world.seen_by(MIRA_IN_GROUP)
