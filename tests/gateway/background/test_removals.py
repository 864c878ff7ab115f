"""Removals beside the bot's other work, and across a restart."""

import asyncio

from agent_core.audience import Person
from agent_core.deletion import edits, erasure
from tests.agent_core import removing
from tests.fakes.loopback import until
from tests.fakes.model import Answer, blocks, summarise
from tests.gateway.chats.driving import asked


async def test_a_removal_that_was_cut_off_is_finished_after_a_restart(bot):
    await bot.ask(101, "my locker word is SECRETquince", group=1)
    await bot.ask(102, "hello", group=1)
    await bot.go_idle()
    archive = bot.bot.archive
    await removing.begin(archive, bot.home.path, erasure.erase_person, Person("telegram:101"), [])
    await archive.write(lambda tx: tx.run("UPDATE removals SET begun_at = 1"))
    await bot.restart()

    async def is_written_again():
        return await bot.rows("SELECT summary FROM sessions") == [("summary: In short.",)]

    await until(is_written_again)
    await until(lambda: not bot.files_with("SECRETquince"))
    assert await bot.rows("SELECT id FROM removals") == []


async def test_a_typo_fixed_today_leaves_yesterdays_reflection_alone(bot):
    gate = asyncio.Event()
    bot.model.writer = lambda request: Answer(blocks(summarise(request)), pause=gate)
    await bot.ask(101, "yesterday")
    await bot.ask(101, "/new")
    await until(lambda: bot.model.writings)
    said = await bot.chat.say(101, "teh roses")
    await until(lambda: len(bot.chat.texts(user=101)) == 3)
    await bot.chat.edit(said, "the roses")
    await until(lambda: bot.rows("SELECT 1 FROM messages WHERE text = 'the roses'"))
    gate.set()
    await bot.settled()
    assert len(bot.model.writings) == 1
    assert len(await bot.rows("SELECT 1 FROM sessions WHERE summary <> ''")) == 1


async def test_an_edit_leaves_a_running_turn_in_another_thread_alone(bot):
    said = await asked(bot, 101, "teh roses", group=1, thread=5)
    gate = asyncio.Event()
    bot.model.queue.append(Answer(blocks("slow"), pause=gate))
    await bot.chat.say(102, "tulips", group=1, thread=6)
    await until(lambda: len(bot.model.turns) == 2)
    await bot.chat.edit(said, "the roses")
    await until(lambda: bot.rows("SELECT 1 FROM messages WHERE text = 'the roses'"))
    gate.set()
    await bot.settled()
    assert len(bot.model.turns) == 2


async def test_a_purge_is_removed_in_one_batch(world, monkeypatch):
    discord = await world.add_platform("discord")
    await world.start(platforms={"discord": {"chats": {discord.group_id(1): "listen"}}})
    said = [await discord.say(101, f"ad{number}", group=1, mention=False) for number in range(100)]
    await until(lambda: world.rows("SELECT 1 FROM messages WHERE text = 'ad99'"))
    await world.settled()
    batches = []
    delete_messages = edits.delete_messages

    def counting(deletion, keys, echoes):
        batches.append(len(keys))
        delete_messages(deletion, keys, echoes)

    monkeypatch.setattr(edits, "delete_messages", counting)
    await discord.delete(*said)
    await until(lambda: batches)
    await world.settled()
    assert batches == [100]
    assert await world.rows("SELECT text FROM messages") == []
