"""A stored reply reaches its chat once, or else does not block it."""

import pytest

from adapters.messages import Chat
from adapters.pacing import Rate
from adapters.telegram import adapter as telegram
from gateway.platforms import delivery
from tests.fakes.loopback import until


async def test_a_long_reply_goes_on_from_its_next_part_after_a_restart(bot, monkeypatch):
    words, post = [f"word{number}" for number in range(1100)], bot.chat._post

    def post_and_fail(query, **content):
        monkeypatch.setattr(bot.chat, "_post", post)
        bot.chat.fail("sendMessage", 502, "Bad Gateway", times=1000)
        return post(query, **content)

    monkeypatch.setattr(bot.chat, "_post", post_and_fail)
    bot.model.queue.append(" ".join(words))
    await bot.chat.say(101, "a long one, please")
    await until(lambda: len(bot.chat.calls("sendMessage")) > 1)
    await bot.stop()
    bot.chat._failures.clear()
    await bot.start()
    await bot.settled()
    assert " ".join(bot.chat.texts(user=101)).split() == words
    assert len(bot.model.turns) == 1


async def test_a_reply_that_cannot_be_sent_lets_the_next_one_pass(bot, monkeypatch, caplog):
    adapter = bot.bot.adapters["telegram"]
    send = adapter.send

    async def faulty(target, index, part, **options):
        assert "MSG2X" not in part
        await send(target, index, part, **options)

    monkeypatch.setattr(adapter, "send", faulty)
    monkeypatch.setattr(delivery, "FAULTY_FOR", 0)
    bot.chat.fail("sendMessage", 403, "Forbidden: bot was blocked by the user")
    for marker, logged in (("MSG1X", "Not delivered"), ("MSG2X", "is dropped")):
        await bot.chat.say(101, marker)
        await until(lambda logged=logged: logged in caplog.text)
    assert await bot.ask(101, "MSG3X") == "Noted. MSG3X"
    assert await bot.bot.state.mailboxes.count_unsent() == 0


async def post_to_group(bot, count):
    group = Chat("telegram", bot.chat.group_id(1), direct=False)
    for number in range(count):
        await bot.bot.state.mailboxes.post(group, f"notice{number}", f"Notice {number}")


@pytest.mark.parametrize(("replies", "warnings"), [(4, 0), (5, 1), (12, 1)])
async def test_a_group_is_warned_once_before_its_limit_is_reached(
    bot, monkeypatch, replies, warnings
):
    monkeypatch.setattr(telegram, "ONE_GROUP", Rate(5, 60))
    await post_to_group(bot, replies)
    await until(lambda: len(bot.chat.texts(group=1)) == min(replies, 5))
    assert "\n".join(bot.chat.texts(group=1)).count(delivery.SLOWED_DOWN) == warnings


async def test_a_warning_that_did_not_get_through_is_given_again(bot, monkeypatch):
    monkeypatch.setattr(telegram, "ONE_GROUP", Rate(5, 60))
    bot.chat.fail("sendMessage", 502, "Bad Gateway")
    monkeypatch.setattr(delivery, "LONG_WAIT", 0)
    await post_to_group(bot, 1)
    await bot.settled()
    assert bot.chat.texts(group=1) == [f"Notice 0\n\n{delivery.SLOWED_DOWN}"]
