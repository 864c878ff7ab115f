"""A profile goes everywhere, and nothing else leaves a direct chat."""

import pytest

from tests.fakes.model import tool
from tests.gateway.communities.server import MIRA, TOBIN

WISH = "A beginner. Answer in SECRETjapanese."


async def offer(server, group=None):
    server.model.queue += [tool("offer_profile", text=WISH), "Gladly."]
    return await server.say(MIRA, "always answer me simply", group)


async def test_it_is_read_in_every_chat_until_it_is_cleared(apart):
    assert "no profile" in await apart.say(MIRA, "/profile")
    assert f"{WISH}\nCall me Mi." in await apart.say(MIRA, f"/profile {WISH}\n\n Call me  Mi.")
    for group in ("dev", "staff", None):
        assert WISH in await apart.prompt(MIRA, "hello", group)
    assert WISH not in await apart.prompt(TOBIN, "hello", "support")
    assert "used in every chat" in await apart.say(MIRA, "/me")

    await apart.say(MIRA, "/profile off")
    for group in ("dev", None):
        assert WISH not in await apart.prompt(MIRA, "hello", group)


@pytest.mark.parametrize(("yes", "group"), [("Yes!", None), ("/profile yes", None), ("yes", "dev")])
async def test_an_offer_shows_its_exact_words_and_is_saved_on_a_yes(apart, yes, group):
    assert WISH in await offer(apart, group)
    assert "no profile" in await apart.say(MIRA, "/profile")
    assert "This is your profile" in await apart.say(MIRA, yes, group)
    assert WISH in await apart.prompt(MIRA, "hello", "support")


@pytest.mark.parametrize(
    "answers",
    [
        [(TOBIN, "yes", "dev")],
        [(MIRA, "yes", "support")],
        [(MIRA, "no", "dev"), (MIRA, "yes", "dev")],
        [(MIRA, "/profile no", "dev"), (MIRA, "yes", "dev")],
        [(MIRA, "/undo", "dev"), (MIRA, "/profile yes", "dev")],
    ],
)
async def test_no_other_answer_saves_it(apart, answers):
    await offer(apart, "dev")
    for user, text, group in answers:
        await apart.say(user, text, group)
    assert await apart.world.rows("SELECT * FROM profiles") == []


async def test_nothing_is_offered_in_incognito(apart):
    await apart.say(MIRA, "/incognito")
    assert WISH not in await offer(apart)


async def test_a_long_one_is_refused_and_the_old_one_stays(apart):
    await apart.say(MIRA, f"/profile {WISH}")
    assert "can have 500" in await apart.say(MIRA, "/profile " + "word " * 200)
    assert WISH in await apart.say(MIRA, "/profile")


async def test_forgetting_takes_out_the_sentence(apart):
    await apart.say(MIRA, f"/profile {WISH}")
    assert "Your profile (1)" in await apart.say(MIRA, "/forget SECRETjapanese")
    await apart.say(MIRA, "/forget yes")
    assert await apart.world.rows("SELECT text FROM profiles") == [("A beginner.",)]


async def test_a_time_zone_reaches_a_group_only_by_the_persons_own_act(apart):
    await apart.use(MIRA, None, "remind", time_zone="Asia/Tokyo")
    assert "Tokyo" in await apart.prompt(MIRA, "hello")
    assert "Tokyo" not in await apart.prompt(MIRA, "hello", "dev")
    assert "zone is unknown" in await apart.use(MIRA, "dev", "remind", text="tea", cron="0 8 * * *")

    await apart.use(MIRA, "dev", "remind", time_zone="Asia/Tokyo")
    assert "Tokyo" in await apart.prompt(MIRA, "hello", "dev")
    assert "Tokyo" not in await apart.prompt(MIRA, "hello", "support")
    await apart.use(MIRA, None, "remind", time_zone="Europe/Oslo")
    assert "Oslo" not in await apart.prompt(MIRA, "hello", "dev")

    await apart.say(MIRA, "/profile she/her, in america/lima.")
    for group in ("support", None):
        assert "America/Lima" in await apart.prompt(MIRA, "hello", group)
    await apart.say(MIRA, "/profile off")
    assert "Lima" not in await apart.prompt(MIRA, "hello", "support")


async def test_a_nickname_stays_in_its_chat(server):
    await server.say(MIRA, "hello", "dev", name="Mira")
    await server.say(MIRA, "hello", "staff", name="SECRETnickname")
    await server.world.go_idle()
    assert sum("SECRETnickname" in request.text for request in server.model.writings) == 1
    assert "SECRETnickname" not in await server.prompt(MIRA, "hello", "support", name="Mira")


@pytest.mark.parametrize("group", ["dev", None])
async def test_a_cleared_profile_leaves_the_windows_that_had_it(apart, group):
    await apart.say(MIRA, f"/profile {WISH}")
    assert WISH in await apart.prompt(MIRA, "hello", group)
    await apart.say(MIRA, "/profile off")
    await apart.world.bot.cleanup.scrub()
    [(session,)] = await apart.world.rows("SELECT id FROM sessions")
    assert await apart.world.bot.state.windows.load(session) is None
