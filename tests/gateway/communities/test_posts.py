"""Reminders and tasks that post in another chat, through the whole bot."""

import itertools
import time

import pytest

from tests import world as worlds
from tests.fakes.instant import PLATFORM
from tests.fakes.loopback import until
from tests.fakes.model import Failure, tool
from tests.gateway.communities.backlogs import DAY, configure, points, said
from tests.gateway.communities.server import MIRA, TOBIN, Server
from tests.world import ADMIN

DIGEST = "Post a digest of #dev and #support"
WEEKLY = {"text": DIGEST, "cron": "0 9 * * 1", "time_zone": "Asia/Kolkata", "post_in": "#general"}
_lateness = itertools.count(100, 100)


async def schedule(server, user=MIRA, group=None, answer="yes", **arguments):
    """Return the question that the person was asked, and the tool's result."""
    server.model.queue += [tool("remind", **WEEKLY | arguments), "Done."]
    question = await server.chat.ask(user, "every Monday", group=group, name="NightOwl")
    if question != "Done.":
        await server.chat.ask(user, answer, group=group, name="NightOwl")
    await server.world.settled()
    return question, server.model.turns[-1].results[0]


async def fall_due(server):
    due = int(time.time()) - next(_lateness)
    await server.world.bot.archive.write(lambda tx: tx.run("UPDATE reminders SET due_at = ?", due))
    await server.world.bot.reminder_timer.fire_due()


async def fire(server):
    """Return what the firing posted in #general."""
    await server.world.settled()
    before = len(server.chat.texts(group="general"))
    await fall_due(server)
    await server.world.settled()
    posts = server.chat.texts(group="general")[before:]
    assert all("(Scheduled by `" in post for post in posts)
    return [post.partition("\n\n(Scheduled by")[0] for post in posts]


async def digest(server, *chats):
    """Fire a task whose model reads these chats, and return what it read."""
    server.model.queue += [*(tool("read_chat", chat=chat) for chat in chats), "The digest."]
    assert await fire(server) == ["The digest."]
    return "".join(request.results[0] for request in server.model.turns[-len(chats) :])


async def test_a_digest_runs_under_its_channels_audience_since_its_last_run(server):
    await server.say(MIRA, "my digest word is SECRETdirect")
    await said(server, "dev", ["SECRETdev"], ago=3 * DAY)
    await server.say(MIRA, "I was here", "dev")
    await said(server, "staff", ["SECRETstaff digest"])
    question, result = await schedule(server, task=True)
    assert DIGEST in question and "`#general`" in question and "0 9 * * 1" in question
    assert result.startswith("Set: ")
    assert "in `#general` · Task: " in await server.say(MIRA, "/reminders")

    assert "SECRETdev" in await digest(server, "dev", "staff")
    prompt = server.model.turns[-1].text
    assert DIGEST in prompt
    for private in ("SECRETdirect", "SECRETstaff", "NightOwl", "Kolkata"):
        assert private not in prompt

    await said(server, "dev", ["SECRETsince"], ago=0)
    server.chat.read_only.add("general")
    await server.chat.readers_changed(MIRA)
    assert await fire(server) == []
    server.chat.read_only.clear()
    await server.chat.readers_changed(MIRA)
    read = await digest(server, "dev")
    assert "SECRETsince" in read and "SECRETdev" not in read


async def test_a_reminder_has_the_name_and_zone_that_its_channel_knows(server):
    await schedule(server, group="staff", text="Stand-up")
    (posted,) = await fire(server)
    assert posted.startswith("Reminder: Stand-up") and "UTC" in posted
    await server.say(MIRA, "hello", "general", name="Mira")
    await server.say(MIRA, "/profile Asia/Tokyo")
    (posted,) = await fire(server)
    assert posted.startswith("Reminder for `Mira`") and "Asia/Tokyo" in posted


async def test_nothing_is_set_without_a_yes_or_the_right_to_write(server):
    assert "did not approve" in (await schedule(server, answer="no"))[1]
    server.chat.read_only.add("support")
    await server.chat.readers_changed()
    for user, group, arguments, words in [
        (MIRA, None, {"post_in": "support"}, "Only an admin"),
        (TOBIN, None, {"post_in": "staff"}, "No chat of that name"),
        (MIRA, "dev", {"post_in": "staff"}, "No chat of that name"),
        (MIRA, None, {"cron": "* * * * *"}, "Too frequent"),
    ]:
        question, result = await schedule(server, user, group, **arguments)
        assert question == "Done." and words in result
    assert await server.world.rows("SELECT * FROM reminders") == []

    await schedule(server, ADMIN, post_in="support", text="Hello")
    await fire(server)
    assert "Reminder: Hello" in server.chat.texts(group="support")[-1]


async def test_outside_a_community_it_is_refused_and_not_set_for_this_chat(apart):
    assert "No chat of that name" in (await schedule(apart))[1]
    assert await apart.world.rows("SELECT * FROM reminders") == []


async def test_access_to_one_chat_gives_none_to_another(server):
    configure(server, platforms={PLATFORM: {"allow": [], "allow_chats": ["dev"]}})
    assert "Only an admin" in (await schedule(server, group="dev"))[1]


@pytest.mark.parametrize("change", ["read only", "left", "no access", "no budget"])
async def test_a_firing_is_judged_again_and_only_its_owner_hears_of_a_skip(server, change):
    await schedule(server, task=True)
    turns = len(server.model.turns)
    if change == "read only":
        server.chat.read_only.add("general")
    elif change == "left":
        server.chat.left.add(MIRA)
    elif change == "no access":
        configure(server, platforms={PLATFORM: {"allow": []}})
    else:
        configure(server, limits={"daily_spend_per_person": 1e-9})
    await server.chat.readers_changed(MIRA)

    assert await fire(server) == [] and len(server.model.turns) == turns
    assert "scheduled for `#general`: I skipped" in server.chat.texts(MIRA)[-1]


@pytest.mark.parametrize("owner", [MIRA, ADMIN])
async def test_a_post_waits_while_the_platform_gives_no_answer(server, owner):
    await schedule(server, owner, task=True)
    turns = len(server.model.turns)
    server.chat.is_down = True
    await server.chat.readers_changed()
    lookups = server.chat.lookups
    await fall_due(server)
    await until(lambda: server.chat.lookups > lookups + 1)
    assert len(server.model.turns) == turns

    server.chat.is_down = False
    await server.chat.readers_changed()
    await server.told("general", "(Scheduled by")


async def test_nothing_is_sent_for_a_blocked_owner(server):
    await schedule(server)
    await server.say(ADMIN, f"/block {MIRA}")
    assert await fire(server) == [] and server.chat.texts(MIRA)[-1] == "Done."


async def test_only_the_owner_hears_that_the_model_is_down(server):
    await schedule(server, task=True)
    before = server.chat.texts(group="general")
    server.model.script = lambda request: Failure(401)
    await fall_due(server)
    await until(lambda: "can't reach my model" in server.chat.texts(MIRA)[-1])
    assert server.chat.texts(group="general") == before


async def test_a_posted_task_cannot_leave_a_reminder_behind(server):
    await schedule(server, task=True)
    server.model.queue += [tool("remind", text="Spam", at="2060-01-01T09:00Z"), "Done."]
    await fire(server)
    assert "cannot schedule" in server.model.turns[-1].results[0]


async def test_catching_up_and_digests_on_postgres(home, postgres_url):
    async with worlds.running(home) as world:
        server = await Server(world).start(database={"url": postgres_url})
        server.model.writer = points
        await server.say(ADMIN, "/community on", "general")
        await server.say(ADMIN, "/listen on", "dev")
        await said(server, "support", [], ago=2 * DAY, summary="SECRETsummary")
        await server.say(MIRA, "back soon", "dev")
        for word in ("SECRETone", "SECRETtwo"):
            await server.overhear(TOBIN, word, "dev")
            answer = await server.say(MIRA, "/catchup")
            assert f"{word} https://" in answer
            assert ("SECRETsummary" in answer) == ("SECRETone" in answer) == (word == "SECRETone")
        assert "nothing new" in await server.say(MIRA, "/catchup")

        await schedule(server, task=True)
        assert "SECRETtwo" in await digest(server, "dev")
        assert "SECRETtwo" not in await digest(server, "dev")
