import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from agent_core.archive.connect import open_database
from agent_core.audience import Audience
from agent_core.honcho import HonchoUnavailable, ledger
from agent_core.honcho.api import mapping
from tests.agent_core.honcho.world import MIRA, MIRA_IN_GROUP, TOBIN


async def fill(world):
    said = await world.say(MIRA, "one")
    await world.note(said, None, "keeps bees")
    await world.reflect(said, "summary", user="Keeps bees")
    await world.say(MIRA, "two")
    await world.settle()


async def assert_filled(world):
    await world.honcho.audit()
    await world.settle()
    await world.recheck()
    assert await world.texts() == ["one", "two"]
    assert await world.written() == ["Note saved: keeps bees", "Session ended: summary"]
    assert await world.card(MIRA.place, MIRA.account) == ["Keeps bees"]


async def test_a_late_honcho_is_filled_and_then_left_alone(world):
    await fill(world)
    await assert_filled(world)
    await world.honcho.audit()
    assert await world.due() == []


async def test_an_emptied_honcho_is_filled_again(world, double):
    await fill(world)
    double.empty()
    assert (await world.honcho.recall(MIRA, "s", "bees")).facts == []
    assert not world.honcho.problem
    await assert_filled(world)


async def test_a_session_deleted_by_hand_is_filled_again(world, double):
    await fill(world)
    await world.api("DELETE", f"/sessions/{double.messages()[0].session}")
    double.work()
    await world.honcho.audit()
    await world.settle()
    assert sorted(await world.texts()) == ["one", "two"]


async def test_a_move_fills_the_new_workspace_and_a_move_back_purges_the_old(world):
    await fill(world)
    secret, first = await world.say(MIRA, "quince"), world.settings.workspace
    await world.settle()
    world.configure(workspace=f"{first}-b")
    assert (await world.honcho.recall(MIRA, "s", "quince")).facts == []
    await world.remove(secret)
    await assert_filled(world)
    world.configure(workspace=first)
    await assert_filled(world)
    assert "quince" not in await world.all_conclusions()


async def test_a_new_address_for_the_same_honcho_sends_nothing_again(world):
    await fill(world)
    world.configure(url=world.server.url.replace("127.0.0.1", "localhost"))
    await assert_filled(world)
    assert len(world.server.asked("add_messages")) == 2


async def test_an_audit_that_was_cut_short_is_finished(world):
    world.server.fail("lose", only="configure", times=1)
    with pytest.raises(HonchoUnavailable):
        await world.honcho.audit()
    await fill(world)
    await assert_filled(world)


async def test_a_restored_backup_takes_honcho_back_with_it(world, home, tmp_path):
    await fill(world)
    with (
        closing(sqlite3.connect(home / "archive.db")) as source,
        closing(sqlite3.connect(tmp_path / "archive.db")) as backup,
    ):
        source.backup(backup)
    await world.say(MIRA, "after the backup")
    await world.say(MIRA, "in a new session", conversation="thread")
    await world.settle()
    world.archive = await open_database(tmp_path)
    world.honcho = world.start()
    await world.say(MIRA, "three")
    await world.settle()
    assert await world.texts() == ["one", "two", "three"]
    await world.archive.close()


async def test_a_new_filling_replaces_all_that_honcho_holds(world):
    await fill(world)
    before = {message["session_id"] for message in await world.stored_messages()}
    await world.archive.write(ledger.start_new_filling)
    await assert_filled(world)
    assert before.isdisjoint(message["session_id"] for message in await world.stored_messages())


async def test_two_bots_never_share_a_workspace(world, tmp_path):
    await fill(world)
    world.archive = await open_database(tmp_path)
    await world.say(MIRA, "other bot")
    world.honcho = world.start()
    for attempt in (world.honcho.check, world.settle):
        with pytest.raises(HonchoUnavailable, match=r"another archive.*honcho\.workspace"):
            await attempt()
    world.honcho = world.start(profile="work")
    await world.settle()
    assert await world.texts() == ["one", "two"]
    world.configure(workspace=mapping.workspace_name(world.settings.workspace, "work"))
    assert await world.texts() == ["other bot"]
    await world.archive.close()


async def flags(world, message, peer):
    path = f"/sessions/{mapping.session_name(message.session)}/peers/{peer}/config"
    found = await world.api("GET", path)
    return found["observe_me"], found["observe_others"]


@pytest.mark.parametrize("side", ["user", "ai"])
@pytest.mark.parametrize("switch", ["observeMe", "observeOthers"])
async def test_each_switch_is_honoured_when_it_changes(world, side, switch):
    old = await world.say(MIRA, "hello")
    await world.settle()
    world.configure(observation={side: {switch: False}})
    await world.honcho.audit()
    new = await world.say(TOBIN, "hello")
    await world.settle()
    off = (switch != "observeMe", switch != "observeOthers")
    for said in (old, new):
        user = await flags(world, said, mapping.person_peer(said.account))
        ai = await flags(world, said, mapping.assistant_peer(said.place))
        assert (user, ai) == ((off, (True, True)) if side == "user" else ((True, True), off))


async def test_a_groups_members_are_never_observers(world):
    for number in range(12):
        said = await world.say(Audience(MIRA_IN_GROUP.place, f"slack:T:{number}"), "hello")
    await world.settle()
    assert len(await world.texts()) == 12
    assert await flags(world, said, mapping.person_peer(said.account)) == (True, False)


async def test_check_names_the_cause_and_the_fix_but_no_secret(world):
    await world.honcho.check()
    world.server.key = "another"
    world.configure(url=world.server.url.replace("//", "//me:hush@"))
    with pytest.raises(HonchoUnavailable, match="HONCHO_API_KEY") as raised:
        await world.honcho.check()
    assert "hush" not in str(raised.value)
    world.configure(url=f"{world.server.url}/v3")
    with pytest.raises(HonchoUnavailable, match=r"honcho\.url is the server's root"):
        await world.honcho.check()


def test_the_ledger_and_the_tool_do_not_load_the_sdk():
    code = "import sys, agent_core.honcho.ledger, agent_core.tools.ask_memory as _"
    subprocess.run(
        [sys.executable, "-c", f"{code}; assert 'honcho' not in sys.modules"], check=True
    )
