import logging
import traceback

import pytest
from aiohttp import web

from adapters.errors import Misconfigured, TryAgain
from adapters.messages import Chat, Target
from adapters.telegram.adapter import TelegramAdapter
from tests.fakes.loopback import serving, until
from tests.fakes.telegram import RIVAL, TOKEN


async def test_messages_sent_while_away_arrive_in_order(fake, inbox, listen):
    words = [f"message {n}" for n in range(130)]  # more than one poll returns
    for text in words:
        await fake.say(1, text)
    listen()
    await until(lambda: not fake.pending)
    assert [event.text for event in inbox.events] == words


async def test_an_update_is_acknowledged_only_once_it_is_stored(fake, inbox, listen):
    inbox.store_is_up.clear()
    said = await fake.say(1, "keep me")
    listener = listen()
    await until(lambda: inbox.offered)
    listener.cancel()
    assert len(fake.pending) == 1
    inbox.store_is_up.set()
    listen()
    await until(lambda: not fake.pending)
    assert [event.id for event in inbox.events] == [said.id]


async def test_a_redelivery_is_the_same_message(fake, inbox, listen):
    listen()
    await fake.redeliver(await fake.say(1, "hello"))
    assert await inbox.next() == await inbox.next()


async def test_update_ids_may_start_anew_after_a_quiet_spell(fake, inbox, hear, monkeypatch):
    await hear(1, "before")
    await until(lambda: fake.listening)
    polls = len(fake.calls("getUpdates"))
    fake._end_poll()
    await until(lambda: len(fake.calls("getUpdates")) > polls)
    monkeypatch.setattr(fake, "_ids", iter(range(1, 9)))
    assert (await hear(1, "after")).text == "after"


async def test_a_conflict_names_the_rival_and_is_never_healthy(fake, inbox, listen):
    fake.fail("getUpdates", 409, RIVAL, times=4)
    await fake.say(1, "waiting")
    for attempt in range(1, 5):
        with pytest.raises(TryAgain, match="another process may be using"):
            await listen()
        assert len(fake.calls("getUpdates")) == attempt
        assert inbox.advice is None
    listen()
    await until(lambda: fake.listening)
    assert [event.text for event in inbox.events] == ["waiting"]
    assert inbox.advice == ""
    assert sum("language_code" not in call for call in fake.calls("setMyCommands")) == 1


async def test_a_rival_that_keeps_coming_back_is_not_mistaken_for_health(fake, inbox, listen):
    fake.fail("getUpdates", 409, RIVAL)
    with pytest.raises(TryAgain):
        await listen()
    listen()
    await until(lambda: fake.listening)
    assert inbox.advice is None


async def test_a_webhook_is_reported_and_left_alone(fake, listen):
    fake.webhook = True
    with pytest.raises(Misconfigured, match="deleteWebhook"):
        await listen()
    assert not fake.calls("deleteWebhook")


async def test_a_token_revoked_while_listening_names_the_fix(fake, listen):
    listener = listen()
    await until(lambda: fake.listening)
    fake.revoke()
    with pytest.raises(Misconfigured, match="TELEGRAM_BOT_TOKEN"):
        await listener


async def test_privacy_mode_comes_with_advice(fake, inbox, listen):
    fake.privacy_mode = True
    listen()
    assert "/setprivacy" in await until(lambda: inbox.advice)


async def test_the_menu_leaves_out_aliases_and_admin_commands(fake, listen):
    listen()
    await until(lambda: fake.listening)
    assert [item["command"] for item in fake.menu] == ["help", "new", "personality"]


async def test_the_menus_that_another_program_left_do_not_hide_ours(fake, listen):
    theirs = [{"command": "update", "description": "Update"}]
    scopes = ("all_private_chats", "all_group_chats", "all_chat_administrators")
    fake.scoped_menus = dict.fromkeys(scopes, theirs)
    listen()
    await until(lambda: not fake.scoped_menus)
    assert fake.menu


async def test_a_menu_that_cannot_be_set_does_not_stop_messages(fake, inbox, listen, caplog):
    fake.fail("setMyCommands", 429, "Too Many Requests", times=9, retry_after=900)
    listen()
    await fake.say(1, "hello")
    assert (await inbox.next()).text == "hello"
    assert "menu was not updated" in caplog.text


async def test_an_unreadable_update_does_not_block_those_behind_it(fake, hear, caplog):
    await fake.say(1, "private words", entities=[{"of": "a newer shape"}])
    assert (await hear(1, "next")).text == "next"
    assert "Skipped Telegram update" in caplog.text
    assert "private words" not in caplog.text


async def test_logs_hold_neither_the_token_nor_what_was_said(fake, hear, caplog):
    caplog.set_level(logging.DEBUG)
    other = fake.adapter()
    message = await hear(1, "quince")
    await other.send(Target(message.chat, "key"), 0, "quince")
    await other.close()
    assert fake.texts(user=1) == ["quince"]
    assert TOKEN not in caplog.text
    assert "quince" not in caplog.text


@pytest.mark.parametrize(
    ("status", "kind"), [(200, TryAgain), (401, Misconfigured), (502, TryAgain), (None, TryAgain)]
)
async def test_errors_never_hold_the_token(status, kind, caplog):
    async def proxy_page(request):
        if status is None:
            request.transport.close()
        return web.Response(status=status or 200, text=f"<h1>No way to {request.path}</h1>")

    app = web.Application()
    app.router.add_post("/{path:.*}", proxy_page)
    async with serving(app) as url:
        adapter = TelegramAdapter(TOKEN, url + "/")
        target = Target(Chat("telegram", "1", direct=True), "key")
        for attempt in (adapter.open(), adapter.send(target, 0, "hello")):
            with pytest.raises(kind) as caught:
                await attempt
            assert TOKEN not in "".join(traceback.format_exception(caught.value)) + caplog.text
        await adapter.close()
