"""Slack's Home tab shows /me to its owner, and an app from an older manifest does without it."""

import time

import pytest

from gateway.cli.checks.services import check_platforms
from gateway.config.secrets import Secrets
from gateway.queues import home_tabs
from gateway.queues.items import INBOX_FORMAT
from tests.fakes.loopback import until
from tests.fakes.model import tool
from tests.gateway.chats.driving import held, on
from tests.world import ADMIN

MIRA, TOBIN = 101, 102

pytestmark = on("slack")


def page(world, user):
    return world.chat.home_tabs.get(world.chat.user_id(user), "")


async def opened(world, user):
    await world.chat.open_app(user)
    return await until(lambda: page(world, user))


@pytest.fixture
async def known(bot):
    bot.model.queue += [tool("memory", action="add", target="user", content="Has gout"), "So."]
    await bot.ask(MIRA, "my diagnosis is gout")
    await bot.ask(MIRA, "/profile I play the oboe")
    return bot


async def test_it_shows_each_person_their_own_even_during_a_turn(known):
    held(known, "A long story.")
    await known.chat.say(MIRA, "tell a story")
    await known.chat.open_app(ADMIN, tab="messages")
    shown = await opened(known, MIRA)
    assert "Has gout" in shown and "oboe" in shown and "!forget" in shown
    assert "gout" not in await opened(known, TOBIN)
    assert not page(known, ADMIN) and "Has gout" not in str(known.chat.texts(user=MIRA))


@pytest.mark.parametrize(
    ("commands", "word"),
    [
        (["/forget gout", "/forget yes"], "gout"),
        (["/forget all yes"], "gout"),
        (["/me remove gout"], "gout"),
        (["/profile off"], "oboe"),
    ],
)
async def test_what_is_erased_leaves_it_without_another_visit(known, commands, word):
    assert word in await opened(known, MIRA)
    await known.restart()
    for command in commands:
        await known.ask(MIRA, command)
    await until(lambda: word not in page(known, MIRA))
    assert "On record" in page(known, MIRA)


async def test_writing_it_again_brings_back_nothing_of_an_erased_person(bot):
    bot.chat.locales[bot.chat.user_id(MIRA)] = "ja-JP"
    await bot.ask(MIRA, "/profile I play the oboe")
    assert "oboe" in await opened(bot, MIRA)
    await bot.ask(MIRA, "/forget all yes")
    await until(lambda: "oboe" not in page(bot, MIRA))
    assert "ja-JP" not in str(await bot.rows("SELECT * FROM choices"))
    state = bot.bot.state
    [entry] = await state.redis.hvals(f"{state.prefix}home-tabs")
    assert INBOX_FORMAT.decode(entry).message.sender.name == ""


async def test_it_is_emptied_after_a_while_and_filled_at_the_next_visit(known, monkeypatch):
    assert "gout" in await opened(known, MIRA)
    state = known.bot.state
    due_at = await state.redis.zscore(state.chores.key, home_tabs.EMPTY_HOME_TABS) / 1000
    assert due_at == pytest.approx(time.time() + home_tabs.SHOWN_SECONDS, abs=60)
    with monkeypatch.context() as patch:  # that time has come
        patch.setattr(home_tabs, "SHOWN_SECONDS", 0)
        await state.chores.poke(home_tabs.EMPTY_HOME_TABS)
        await until(lambda: page(known, MIRA).startswith("Open this tab again"))
    await known.chat.open_app(MIRA)
    await until(lambda: "gout" in page(known, MIRA))


async def test_a_page_that_slack_refuses_still_replaces_the_old_one(known):
    await opened(known, MIRA)
    known.chat.fail("views.publish", "view_too_large")
    await known.ask(MIRA, "/profile off")
    await until(lambda: "!me" in page(known, MIRA) and "oboe" not in page(known, MIRA))


async def test_a_stranger_sees_nothing_and_has_asked_for_nothing(world):
    await world.start(platforms={"slack": {"allow": []}})
    assert await opened(world, MIRA) == "You don't have access to this bot."
    assert "Nobody is waiting" in await world.ask(ADMIN, "/allow")


@pytest.mark.parametrize("has_reactions", [True, False])
async def test_an_older_app_works_and_doctor_says_what_updating_would_add(world, has_reactions):
    async def finding():
        secrets = Secrets(**{name.lower(): value for name, value in world.env.items()})
        [found] = await check_platforms(world.bot.config, secrets)
        assert not found.failed
        return found.message

    await world.start()
    assert "manifest" not in await finding()
    world.chat.has_home_tab = False
    if not has_reactions:
        world.chat.scopes.remove("reactions:read")
    await world.restart()
    advice = await finding()
    assert "App Home" in advice and "shortcuts" in advice and ("votes" in advice) != has_reactions
    assert "On record" in await world.ask(MIRA, "/me", group=1)
