"""An entry with a field unknown today is handled. One that cannot be read holds up nothing."""

import json
import time

import pytest

from adapters.messages import Chat, Message, Sender
from agent_core.audience import Place
from agent_core.reminders import store
from gateway.health import report
from gateway.queues.items import INBOX_FORMAT, Incoming, Origin
from tests.fakes.loopback import until
from tests.world import ADMIN

CHAT = Chat("telegram", "101", direct=True)
MIRA = Sender("telegram", "101", "Mira")
DAMAGE = {
    "not JSON": lambda text: text[:-9],
    "a newer version": lambda text: json.dumps(json.loads(text) | {"version": 99}),
    "a missing field": lambda text: text.replace('"chat"', '"room"'),
}


def with_unknown_fields(text):
    return json.dumps(json.loads(text, object_hook=lambda fields: fields | {"mood": "sunny"}))


async def put_in_box(world, box, change):
    state = world.bot.state
    item = Incoming(Message(CHAT, "900", MIRA, "hello MSG1X", time.time(), addressed=True))
    key = f"{state.prefix}{box}:{CHAT.conversation}"
    async with state.redis.pipeline() as pipeline:
        pipeline.xadd(key, {"item": change(INBOX_FORMAT.encode(item))})
        if box == "inbox":
            pipeline.hset(f"{state.prefix}queued", item.key, CHAT.conversation)
        await pipeline.execute()
    await state.mailboxes.queue("telegram").poke(CHAT.conversation)


async def add_reminder(world, text, at, change):
    await world.bot.archive.write(
        store.create,
        key=text,
        account=MIRA.account,
        place=Place.direct(MIRA.account),
        origin=change(Origin(CHAT, MIRA).encode()),
        text=text,
        now=time.time(),
        at=at,
    )


async def test_unknown_fields_are_ignored(bot):
    await put_in_box(bot, "inbox", with_unknown_fields)
    await until(lambda: bot.chat.texts(user=101) == ["Noted. MSG1X"])
    await add_reminder(bot, "Tea", time.time(), with_unknown_fields)
    await until(lambda: "Reminder: Tea" in bot.chat.texts(user=101))


@pytest.mark.parametrize(
    ("box", "damage"), [*(("inbox", name) for name in DAMAGE), ("outbox", "not JSON")]
)
async def test_an_unreadable_entry_is_kept_aside_and_reported(bot, caplog, box, damage):
    state = bot.bot.state
    await put_in_box(bot, box, DAMAGE[damage])
    assert await bot.ask(101, "next MSG2X") == "Noted. MSG2X"
    assert (await state.mailboxes.backlog()).messages == 0
    (kept,) = await state.redis.hvals(state.mailboxes.set_aside.key)
    assert "hello MSG1X" in kept and "MSG1X" not in caplog.text

    await bot.bot.heartbeat.publish()
    await until(lambda: "could not be read" in str(bot.chat.texts(user=ADMIN)))
    status = await report.gather(state, bot.bot.archive, honcho=False)
    assert "could not be read" in status["problems"][0]
    await bot.ask(101, "/forget all yes")
    assert await state.mailboxes.set_aside.count() == 0


async def test_an_unreadable_reminder_lets_those_behind_it_fire(bot):
    await add_reminder(bot, "Lost", 1, DAMAGE["a newer version"])
    await add_reminder(bot, "Tea", time.time(), str)
    await until(lambda: bot.chat.texts(user=101) == ["Reminder: Tea"])
    await until(lambda: "set it aside" in str(bot.chat.texts(user=ADMIN)))
    assert "Lost" in await bot.ask(101, "/reminders")

    mended = Origin(CHAT, MIRA).encode()
    await bot.bot.archive.write(lambda tx: tx.run("UPDATE reminders SET origin = ?", mended))
    await bot.restart()
    await until(lambda: "Reminder: Lost" in bot.chat.texts(user=101)[-1])


async def test_an_unreadable_window_is_rebuilt(bot):
    await bot.ask(101, "my word is quince")
    redis = bot.bot.state.redis
    (window,) = await redis.keys("*:window:*")
    await redis.rpush(window, "{")
    assert await bot.ask(101, "again MSG1X") == "Noted. MSG1X"
    assert "quince" in bot.model.turns[-1].text


async def test_an_event_that_cannot_be_stored_stops_no_other(bot, caplog):
    state = bot.bot.state
    await state.redis.set(f"{state.prefix}seen:{CHAT.conversation}", "of the wrong type")
    await bot.chat.say(101, "hello")
    assert await bot.ask(102, "next MSG2X") == "Noted. MSG2X"
    assert await state.mailboxes.set_aside.count() == 1
    assert any(record.exc_info for record in caplog.records)


async def test_forgetting_some_words_reaches_what_was_set_aside(bot):
    await put_in_box(bot, "inbox", DAMAGE["a newer version"])
    await bot.ask(101, "hello again")
    await bot.ask(101, "/forget hello")
    await bot.ask(101, "/forget yes")
    assert await bot.bot.state.mailboxes.set_aside.count() == 0
