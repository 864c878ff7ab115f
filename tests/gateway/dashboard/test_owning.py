"""Reading is not owning: a page changes no more of a chat than a command in that chat could."""

import pytest

from tests.gateway.communities.server import MIRA, TOBIN
from tests.gateway.dashboard.asking import WRONG, answer_id, desk_of
from tests.gateway.dashboard.forms import buttons, rows
from tests.gateway.moderation.people import MOD
from tests.world import ADMIN

STAFF = "group:discord:server:staff"
VETTED = "SELECT text FROM vetted_answers"


@pytest.fixture
async def staff(site):
    """The moderator can read #staff, which is closed and has a vetted answer."""
    site.server.chat.private["staff"].add(MOD)
    await site.server.chat.readers_changed()
    await site.server.say(ADMIN, "/answer Pay day? Friday.", "staff")
    return site


async def make_read_only(site, group):
    site.server.chat.read_only.add(group)
    await site.server.chat.readers_changed()


async def assert_cannot_change_answer(site, client):
    row = (await client.get("/knowledge")).page.select_one("li.answer")
    assert "Friday." in row.text and "who can write in its chat" in row.text
    assert buttons(row) == []
    for action in ("change", "delete"):
        refused = await client.post(f"/knowledge/{action}", id=1, text="Mine", confirmed="yes")
        assert refused.status == 422
    assert await site.world.rows(VETTED) == [("Friday.",)]


async def test_a_closed_chats_answer_is_changed_only_by_who_can_write_there(staff):
    moderator = await staff.sign_in(MOD, "general")
    await make_read_only(staff, "staff")
    assert "no answer 1 here" in await staff.server.say(MOD, "/answer delete 1", "general")
    await assert_cannot_change_answer(staff, moderator)

    staff.server.chat.read_only.clear()
    await staff.server.chat.readers_changed()
    await moderator.post("/knowledge/change", id=1, text="Monday.")
    assert await staff.world.rows(VETTED) == [("Monday.",)]


async def test_a_closed_chats_answer_is_not_changed_by_a_moderator_of_another_chat(staff):
    await staff.server.reconfigure(communities={"garden": []})
    await staff.server.say(MIRA, "hi", "dev")
    await staff.server.say(ADMIN, f"/grant moderator {MIRA}", "dev")
    await staff.server.say(ADMIN, "/community on garden", "general")
    await staff.server.say(MIRA, "/answer delete 1", "staff")
    await assert_cannot_change_answer(staff, await staff.sign_in(MIRA, "dev"))


async def test_an_admin_changes_what_they_could_from_their_direct_chat(staff):
    await make_read_only(staff, "staff")
    assert await staff.server.say(ADMIN, "/answer edit 1 Sunday.") == "Changed."
    admin = await staff.sign_in(ADMIN, "general")
    await admin.post("/knowledge/change", id=1, text="Monday.")
    assert await staff.world.rows(VETTED) == [("Monday.",)]


@pytest.mark.parametrize("user", [MOD, ADMIN])
async def test_a_chat_is_set_up_only_by_who_can_write_there(staff, user):
    await make_read_only(staff, "staff")
    client = await staff.sign_in(user, "general")
    assert "Save" not in buttons(rows(await client.get("/chats"))["#staff"])
    before = await staff.world.rows("SELECT * FROM choices")
    for action in ("listen", "personality"):
        refused = await client.post(f"/chats/{action}", chat=STAFF, mode="listen", name="pirate")
        assert "can't confirm that you can write in that chat" in refused.text
    assert await staff.world.rows("SELECT * FROM choices") == before


async def test_an_answer_is_retracted_only_by_who_can_write_in_its_chat(site):
    desk = desk_of(site)
    await desk.answered(TOBIN, "Where is the clay?", WRONG, "dev")
    await make_read_only(site, "dev")
    moderator = await site.sign_in(MOD, "general")
    id = await answer_id(desk, WRONG)
    refused = await moderator.post("/questions/retract", retract=id, confirmed="yes")
    assert "Only a moderator who can write in #dev" in refused.text
    assert await answer_id(desk, WRONG) == id
