"""A session is mirrored in segments, so that a change has Honcho derive little again."""

import pytest

from agent_core.archive import honcho_segments
from agent_core.deletion.transaction import Deletion
from agent_core.honcho.mirror import parts
from tests.agent_core.honcho.world import MIRA, MIRA_IN_GROUP, TOBIN, TOBIN_IN_GROUP


@pytest.fixture
def short_segments(monkeypatch):
    monkeypatch.setattr(parts, "PARTS_PER_SEGMENT", 2)


async def test_an_edit_sends_fifty_messages_again(world):
    await world.say(MIRA, *(f"before {number}" for number in range(70)))
    edited = await world.say(MIRA, "quince")
    await world.say(MIRA, *(f"after {number}" for number in range(70)))
    await world.derived(MIRA, "after 69")
    before = len(world.server.requests)

    await world.delete(Deletion.reword, edited, "medlar")
    await world.derived(MIRA, "medlar")

    assert len(world.sent_since(before)) == 50
    assert len(await world.texts()) == 141
    assert "quince" not in await world.all_conclusions()


async def test_a_new_message_makes_no_request_about_the_full_segments(world, short_segments):
    await world.say(MIRA, "one", "two", "three", "four", "five")
    await world.settle()
    before = len(world.server.requests)
    await world.say(MIRA, "six")
    await world.settle()
    assert len({request.given["session"] for request in world.server.requests[before:]}) == 1


async def test_a_removed_note_and_summary_go_with_no_message_sent_again(world, short_segments):
    await world.say(MIRA, "one", "two", "three")
    secret = await world.say(MIRA, "quince")
    await world.note(secret, None, "likes quince")
    await world.reflect(secret, "about quince")
    await world.derived(MIRA, "said: quince")
    before = len(world.server.requests)
    await world.remove(secret)
    await world.derived(MIRA, "three")
    assert world.sent_since(before) == ["three"]
    assert "quince" not in await world.all_conclusions()


async def test_a_removed_note_is_gone_before_the_place_is_read_again(world, double):
    said = await world.say(MIRA, "hello")
    await world.note(said, None, "likes quince")
    await world.note(said, None, "likes medlar")
    await world.settle()

    def forget_note(deletion):
        deletion.tx.run("DELETE FROM note_writes WHERE new = 'likes quince'")
        deletion.mark_rewritten([said.session])

    await world.delete(forget_note)
    double.provider_down = True
    await world.settle()
    assert await world.written() == ["Note saved: likes medlar"]
    assert not double.asked("delete_session")


async def test_an_edit_between_two_batches_is_not_missed(world, monkeypatch):
    edited = await world.say(MIRA, "quince")
    await world.settle()
    await world.say(MIRA, "two")
    answer = world.server.answer

    async def overtaken(request, action, given):
        if action == "list_messages":
            monkeypatch.setattr(world.server, "answer", answer)
            await world.delete(Deletion.reword, edited, "medlar")
        return await answer(request, action, given)

    monkeypatch.setattr(world.server, "answer", overtaken)
    await world.settle()
    assert await world.texts() == ["medlar", "two"]


async def test_an_unblock_fills_the_gaps_in_every_segment(world, short_segments):
    await world.set_standing(TOBIN.account, "blocked")
    said = []
    for number in range(12):
        said.append(f"number {number}")
        await world.say(MIRA_IN_GROUP if number in (1, 2, 5, 9, 10) else TOBIN_IN_GROUP, said[-1])
    await world.settle()
    assert len(await world.texts()) == 5
    for standing, count in (("allowed", 12), ("blocked", 5), ("allowed", 12)):
        await world.set_standing(TOBIN.account, standing)
        await world.settle()
        assert len(await world.texts()) == count
    assert sorted(await world.texts()) == sorted(said)


async def test_a_session_that_was_mirrored_whole_is_split_at_its_first_edit(world, monkeypatch):
    edited = await world.say(MIRA, "one", "two", "three", "four", "quince")
    await world.settle()
    as_upgraded = "UPDATE honcho_segments SET hashed_through = 0, parts_hash = ''"
    await world.archive.write(lambda tx: tx.run(as_upgraded))
    monkeypatch.setattr(parts, "PARTS_PER_SEGMENT", 2)
    before = len(world.server.requests)
    await world.say(MIRA, "six")
    await world.settle()
    assert world.sent_since(before) == ["six"]

    await world.delete(Deletion.reword, edited, "five")
    await world.settle()
    segments = await world.archive.read(honcho_segments.all_of, MIRA.place, edited.session)
    assert [segment.parts_stored for segment in segments] == [2, 2, 1, 1]
    assert "quince" not in await world.texts()


async def test_a_full_segment_that_honcho_lost_is_sent_again(world, double, short_segments):
    await world.say(MIRA, "one", "two", "three")
    await world.settle()
    await world.api("DELETE", f"/sessions/{double.messages()[0].session}")
    double.work()
    await world.honcho.audit()
    await world.settle()
    assert sorted(await world.texts()) == ["one", "three", "two"]


async def test_honchos_own_summaries_are_turned_off_in_a_workspace_that_had_them(world, double):
    await world.honcho.audit()
    await world.api("PUT", "", {"configuration": {"summary": {"enabled": True}}})
    await world.say(MIRA, *map(str, range(20)))
    await world.settle()
    assert double.summaries == 1
    await world.honcho.audit()
    await world.say(MIRA, *map(str, range(100)))
    await world.settle()
    assert double.summaries == 1
