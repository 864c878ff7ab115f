"""/tasks: what moderators see of what is scheduled, and what they can cancel."""

from tests.fakes.model import tool
from tests.gateway.chats.driving import DAILY
from tests.gateway.communities.server import MIRA, TOBIN
from tests.gateway.communities.test_posts import fire, schedule
from tests.gateway.moderation.people import MOD
from tests.world import ADMIN


async def remind(server, user, text, group=None, **where):
    server.model.queue += [tool("remind", text=text, cron=DAILY, time_zone="UTC"), "Done."]
    await server.say(user, "every day", group, **where)
    (id,) = (await server.world.rows("SELECT id FROM reminders WHERE text = ?", text))[0]
    return id[:6]


async def test_a_moderator_sees_and_cancels_only_what_runs_where_they_can_read(moderated):
    await remind(moderated, TOBIN, "OPENstandup", "dev")
    hidden = [
        await remind(moderated, MIRA, "SECRETpills"),
        await remind(moderated, MIRA, "SECRETstaff", "staff"),
        await remind(moderated, MIRA, "SECRETthread", "general", thread=8, private=True),
    ]
    listed = await moderated.say(MOD, "/tasks", "general")
    assert "OPENstandup" in listed and f"discord:{TOBIN}" in listed
    assert "SECRET" not in listed
    for id in hidden:
        assert "Nothing that you can see" in await moderated.say(MOD, f"/tasks cancel {id}", "dev")
    assert len(await moderated.world.rows("SELECT 1 FROM reminders")) == 4

    assert "SECRETthread" in await moderated.say(MOD, "/tasks", "general", thread=8, private=True)
    for_admin = await moderated.say(ADMIN, "/tasks")
    assert "SECRETstaff" in for_admin and "SECRETpills" not in for_admin


async def test_a_post_gives_away_nothing_of_its_direct_chat_and_its_owner_is_told(moderated):
    await schedule(moderated, task=True)
    listed = await moderated.say(MOD, "/tasks", "dev")
    assert "Task: `Post a digest" in listed and "`#general`" in listed
    for private in ("Kolkata", "0 9", "NightOwl"):
        assert private not in listed

    id = listed.split("- ")[1][:6]
    assert "Cancelled" in await moderated.say(MOD, f"/tasks cancel {id.upper()}", "dev")
    assert "A moderator has cancelled" in moderated.chat.texts(MIRA)[-1]
    assert await fire(moderated) == []


async def test_a_moderator_of_one_group_sees_only_its_tasks(moderated_channel):
    await remind(moderated_channel, TOBIN, "HERE", "general")
    await remind(moderated_channel, TOBIN, "ELSEWHERE", "dev")
    listed = await moderated_channel.say(MOD, "/tasks", "general")
    assert "HERE" in listed and "ELSEWHERE" not in listed


async def test_with_no_answer_from_the_platform_other_chats_are_left_out(moderated):
    await remind(moderated, TOBIN, "ELSEWHERE", "dev")
    moderated.chat.is_down = True
    await moderated.chat.readers_changed(MOD)
    listed = await moderated.say(MOD, "/tasks", "general")
    assert "ELSEWHERE" not in listed and "isn't saying" in listed
