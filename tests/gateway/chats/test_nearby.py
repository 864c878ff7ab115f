"""Late link previews and other bots' posts reach the model with the next question."""

import pytest

from gateway.platforms import nearby
from tests.gateway.chats.driving import asked, flush, spoken
from tests.world import ADMIN

pytestmark = pytest.mark.parametrize("platform", ["discord", "slack"])

MIRA, CI = 101, 900
ASIDE = {"group": 1, "mention": False}
PREVIEW = "[Link preview]"


async def with_late_preview(bot, **where):
    said = await asked(bot, MIRA, "see https://example.org", **where)
    await bot.chat.unfurl(said)
    return said


async def prompt_for(bot, text, **where):
    await asked(bot, MIRA, text, **where)
    return bot.model.turns[-1].text


async def test_a_late_preview_is_shown_once_and_gets_no_answer_of_its_own(bot):
    await with_late_preview(bot)
    assert "Example" in await prompt_for(bot, "what is it?")
    assert (await prompt_for(bot, "really?")).count(PREVIEW) == 1
    assert len(bot.model.turns) == len(bot.chat.texts(user=MIRA)) == 3


async def test_a_late_preview_goes_to_the_thread_that_its_message_opened(bot):
    said = await with_late_preview(bot, group=1)
    assert PREVIEW not in await prompt_for(bot, "another matter", group=1)
    assert PREVIEW in await prompt_for(bot, "what is it?", group=1, thread=said)


@pytest.mark.parametrize("command", ["/new", "/undo"])
async def test_a_late_preview_does_not_outlast_its_message(bot, command):
    await with_late_preview(bot)
    await bot.ask(MIRA, command)
    assert PREVIEW not in await prompt_for(bot, "hello")


async def test_a_preview_that_was_shown_is_deleted_with_its_message(bot):
    said = await with_late_preview(bot)
    assert PREVIEW in await prompt_for(bot, "what is it?")
    await bot.chat.delete(said)
    await bot.ask(MIRA, "/skills")
    assert PREVIEW not in await prompt_for(bot, "hello")


async def test_an_incognito_preview_stays_in_its_session(bot):
    await bot.ask(MIRA, "/incognito")
    await with_late_preview(bot)
    await bot.ask(MIRA, "/incognito off")
    assert PREVIEW not in await prompt_for(bot, "hello")


async def test_other_bots_are_read_like_people_only_where_the_bot_listens(bot):
    await bot.chat.say(CI, "Build 41 failed", bot=True, name="CI", **ASIDE)
    assert "Build 41" not in await prompt_for(bot, "why?", group=1)

    await bot.ask(ADMIN, "/listen on", group=1)
    await bot.chat.say(CI, "Build 42 failed", bot=True, name="CI", **ASIDE)
    assert "Build 42 failed</quoted>" in await prompt_for(bot, "why?", group=1)
    assert "Build" not in await prompt_for(bot, "why?", group=2)
    assert await spoken(bot) == ["why?"] * 3


async def test_only_a_bots_newest_posts_are_read_and_as_they_now_are(bot, monkeypatch):
    monkeypatch.setattr(nearby, "MAX_QUOTES", 3)
    await bot.ask(ADMIN, "/listen on", group=1)
    texts = ("quince", "damson", "medlar", "sloe " * nearby.MAX_CHARACTERS)
    _, edited, deleted, _ = [await bot.chat.say(CI, text, bot=True, **ASIDE) for text in texts]
    await bot.chat.edit(edited, "greengage")
    await bot.chat.delete(deleted)
    await flush(bot)
    prompt = await prompt_for(bot, "what is new?", group=1)
    assert "greengage" in prompt and "The rest is left out" in prompt
    assert [fruit for fruit in texts[:3] if fruit in prompt] == []
