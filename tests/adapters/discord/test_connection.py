import asyncio
from urllib.parse import parse_qs, urlsplit

import pytest

from adapters.discord import listener, relay
from adapters.discord.adapter import DiscordAdapter
from adapters.errors import Misconfigured, TryAgain
from adapters.messages import MenuItem
from tests.fakes.discord import BOT, EVERYDAY, HISTORY
from tests.fakes.loopback import until


async def texts(inbox, count):
    return [(await inbox.next()).text for _ in range(count)]


@pytest.fixture
async def stopped(inbox, hear, stop):
    """The bot has run, heard from user 1, and stopped."""
    message = await hear(1, "hello")
    await until(lambda: message.id in inbox.saved.values())
    await stop()


async def test_the_first_start_answers_nothing_old(fake, inbox, connect):
    await fake.say(1, "old", group=1)
    await fake.say(1, "old")
    await asyncio.sleep(0.005)  # ids count milliseconds
    await connect()
    await fake.say(1, "new")
    assert await texts(inbox, 1) == ["new"]


async def test_catching_up_covers_new_channels_threads_and_pages(fake, inbox, stopped, connect):
    missed = [f"message {number}" for number in range(130)]
    for text in missed:
        await fake.say(2, text, group=1, moderator=True)
    await fake.say(2, "in a thread", group=2, thread=4, moderator=True)
    await connect()
    await fake.say(2, "live", group=1, moderator=True)
    await until(lambda: {"live", "in a thread"} <= {event.text for event in inbox.events})
    heard = {event.id: event.text for event in inbox.events if event.chat.id == fake.group_id(1)}
    assert list(heard.values()) == [*missed, "live"]
    assert all(event.sender.moderator for event in inbox.events)


async def test_a_stop_while_catching_up_loses_nothing(fake, inbox, stopped, connect, stop):
    for group in (1, 2):
        await fake.say(2, f"in {group}", group=group)
    inbox.store_is_up.clear()
    await connect()
    await until(lambda: inbox.offered > 1)
    await stop()
    inbox.store_is_up.set()
    await connect()
    assert await texts(inbox, 2) == ["in 1", "in 2"]


async def test_a_direct_chat_begun_during_a_stop_is_read_when_it_goes_on(
    fake, inbox, stopped, connect
):
    await fake.say(2, "my question")
    await connect()
    await fake.say(2, "hello?")
    assert await texts(inbox, 2) == ["my question", "hello?"]


async def test_channels_that_are_closed_or_gone_hold_up_no_other(fake, inbox, stopped, connect):
    inbox.saved["12345"] = "1"
    await fake.add_channel(1, deny=HISTORY)
    await fake.say(2, "unreadable", group=1)
    await fake.say(1, "missed")
    inbox.saved["12346"] = "1"
    await connect()
    assert await texts(inbox, 1) == ["missed"]
    assert not any(fake.group_id(1) in path for _, path, _ in fake.requests)


async def test_catching_up_says_where_it_stops(fake, inbox, stopped, connect, monkeypatch, caplog):
    monkeypatch.setattr(relay, "CATCH_UP_MESSAGES", 2)
    for text in "abc":
        await fake.say(1, text)
    await connect()
    await until(lambda: "only the first 2 messages" in caplog.text)
    assert [event.text for event in inbox.events] == ["a", "b"]


async def test_a_dropped_line_is_resumed(fake, inbox, hear):
    await fake.drop()
    assert (await hear(1, "during the gap")).text == "during the gap"
    assert fake.identified == 1


async def test_a_session_that_cannot_be_resumed_is_caught_up(fake, inbox, connect):
    listening = await connect()
    await fake.drop(resumable=False)
    await fake.say(1, "during the gap", group=1)
    with pytest.raises(TryAgain):
        await listening
    await connect()
    assert await texts(inbox, 1) == ["during the gap"]


async def test_a_line_that_keeps_dropping_is_left_to_the_back_off(fake, connect):
    listening = await connect()
    for _ in range(listener.DROPS_A_MINUTE):
        await until(lambda: fake.listening)
        await fake.drop()
    with pytest.raises(TryAgain):
        await listening


@pytest.mark.parametrize(("code", "fix"), [(4004, "Reset Token"), (4014, "Message Content Intent")])
async def test_a_fatal_close_names_the_fix(fake, connect, code, fix):
    listening = await connect()
    await fake.drop(code, resumable=False)
    with pytest.raises(Misconfigured, match=fix):
        await listening


async def test_a_restart_loop_cannot_get_the_token_reset(fake, listen):
    fake.sessions_left = 20
    fake.sessions_reset_after = 60_000
    with pytest.raises(TryAgain, match="restart loop") as caught:
        await listen()
    assert (caught.value.after, fake.identified) == (60, 0)


@pytest.mark.parametrize("token", ["wrong", "two\nlines", "“quoted”"])
async def test_a_bad_token_names_the_fix(fake, token):
    with pytest.raises(Misconfigured, match="DISCORD_BOT_TOKEN"):
        await DiscordAdapter(token, fake.api_url).open()


async def test_the_invite_link_asks_for_just_what_is_used(adapter):
    query = parse_qs(urlsplit(adapter.invite_link()).query)
    assert query == {
        "client_id": [BOT],
        "permissions": [str(EVERYDAY)],
        "scope": ["bot applications.commands"],
    }


async def test_the_menu_is_written_only_when_it_changes(fake, inbox, connect, stop):
    for extra, writes in [((), 1), ((), 1), ((MenuItem("me", "x" * 200),), 2)]:
        inbox.menu += extra
        await connect()
        await stop()
        assert [method for method, _, _ in fake.requests].count("PUT") == writes
    names = ["ask", *(item.name for item in inbox.menu), "Ask about this"]
    assert [one["name"] for one in fake.commands] == names
    assert inbox.advice == ""


async def test_a_menu_that_cannot_be_written_does_not_stop_messages(fake, inbox, connect):
    fake.fail("PUT", "/commands", 400, 30034)
    await connect()
    await fake.say(1, "!new")
    assert (await inbox.next()).command.name == "new"
    assert "!new" in inbox.advice


async def test_completion(fake, inbox, connect):
    await connect()
    assert await fake.complete(1, "personality", "P") == ["pirate", "poet"]
    inbox.completions = lambda command: [f"voice{number}" for number in range(40)]
    assert len(await fake.complete(1, "personality", "")) == 25
    assert not inbox.events


async def test_a_command_is_acknowledged_while_the_store_is_down(fake, inbox, connect):
    await connect()
    inbox.store_is_up.clear()
    await fake.say(1, "first")
    await fake.command(1, "new")
    await until(lambda: fake.sent(user=1))
    inbox.store_is_up.set()
    assert await texts(inbox, 2) == ["first", "/new"]
