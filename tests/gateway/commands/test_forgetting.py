"""/me, /export, /forget and retention."""

import asyncio
import json
import time

import pytest

from agent_core import words
from agent_core.archive import choices, search_keys
from agent_core.honcho.mirror import place as honcho_place
from gateway.platforms.delivery import SENT_PRIVATELY
from tests.fakes.loopback import until
from tests.fakes.model import Answer, blocks, summarise, tool
from tests.gateway.chats.driving import asked

MIRA, TOBIN = 101, 102


def keeping(word):
    """A reply that puts the word in every store that a tool can reach."""
    name = word.lower()
    skill = f"---\nname: {name}\ndescription: About {word}\n---\nUse {word}."
    calls = [
        tool("memory", action="add", target="user", content=f"Likes {word}"),
        tool("skill_manage", action="create", name=name, content=skill),
        tool("remind", text=f"Buy {word}", at="2060-01-01T09:00+00:00"),
    ]
    return [Answer(calls), f"Kept {word}."]


async def tell(world, user, word, **where):
    world.model.queue += keeping(word)
    await world.ask(user, f"remember {word}", **where)


def traces(world, word):
    named = [path.name for path in world.home.path.rglob("*") if word.lower() in path.name]
    return named + world.files_with(word) + world.files_with(word.lower())


async def everywhere(world):
    """Each table and each of Redis's windows, as one text."""
    tables = "messages sessions representations note_writes skill_writes reminders accounts choices"
    rows = [await world.rows(f"SELECT * FROM {table}") for table in tables.split()]
    redis = world.bot.state.redis
    return str([rows, [await redis.lrange(key, 0, -1) for key in await redis.keys("*:window:*")]])


async def test_me_and_export_show_ones_own_and_only_in_private(world):
    await world.add_honcho(dialectic={"every_turns": 0})
    await world.start()
    await tell(world, MIRA, "SECRETown")
    await world.ask(MIRA, "I said SECRETaloud", group=1)
    await world.ask(TOBIN, "and I SECRETtobin", group=1)
    await world.ask(TOBIN, "privately SECRETprivate")
    await world.go_idle()
    await until(lambda: "said: remember SECRETown" in world.honcho.dump())

    me = await world.ask(MIRA, "/me")
    for part in ("person_1: In short. SECRETown", "assistant: In short", "Likes SECRETown"):
        assert part in me
    assert "said: remember SECRETown" in me and "separate picture of you: 1" in me
    await world.ask(MIRA, "/export")
    ((_, raw),) = world.chat.uploads(user=MIRA)
    export = json.loads(raw)
    texts = [message["text"] for message in export["messages"]]
    assert texts == ["remember SECRETown", "Kept SECRETown.", "I said SECRETaloud"]
    for part in ("representations", "honcho", "notes", "skills", "reminders", "summaries"):
        assert "SECRETown" in str(export[part]), part
    assert "SECRETtobin" not in me + str(export) and "SECRETprivate" not in me + str(export)

    assert await world.ask(MIRA, "/me", group=1) == SENT_PRIVATELY
    assert "SECRETaloud" in world.chat.texts(user=MIRA)[-1]
    assert await world.ask(MIRA, "/export", group=1) == SENT_PRIVATELY
    assert len(world.chat.uploads(user=MIRA)) == 2 and world.chat.uploads(group=1) == []


async def test_forgetting_words_takes_a_confirmation_and_they_stay_gone(bot):
    await tell(bot, MIRA, "SECRETquince")
    await tell(bot, MIRA, "SECRETplum")
    await tell(bot, MIRA, "SECRETquince", group=1)
    await bot.ask(TOBIN, "mine is SECRETfig", group=1)
    await bot.go_idle()
    assert "nothing to confirm" in await bot.ask(MIRA, "/forget yes")
    assert "a few words" in await bot.ask(MIRA, "/forget ?!")
    for user, typed in ((TOBIN, "SECRETplum"), (MIRA, "SECRETplum yes")):
        assert "Nothing that I remember" in await bot.ask(user, f"/forget {typed}")
    shown = await bot.ask(MIRA, "/forget secretquince")
    for part in (
        "Messages, each",
        "Notes (1)",
        "Skills (1)",
        "Reminders (2)",
        "Summaries",
        "Groups",
    ):
        assert part in shown
    assert "SECRETquince" in await everywhere(bot)

    assert "forgotten" in await bot.ask(MIRA, "/forget yes")
    bot.model.requests.clear()
    bot.model.queue += [tool("session_search", query="remember"), "ok"]
    await bot.ask(MIRA, "what do you know?")
    assert "remember SECRETplum" in bot.model.turns[-1].results[0]
    await bot.go_idle()
    assert not any("SECRETquince" in request.text for request in bot.model.requests)
    assert "SECRETplum" in await bot.ask(MIRA, "/me")
    assert "SECRETfig" in await bot.ask(1, "/memory", group=1)
    await until(lambda: not traces(bot, "SECRETquince"))


async def test_what_the_bot_noted_in_a_group_in_its_own_words_can_be_forgotten(bot):
    bot.model.queue += [tool("memory", action="add", content="Mira has an allergy"), "Noted."]
    await bot.ask(MIRA, "nuts make me ill", group=1)
    assert "Nothing that I remember" in await bot.ask(TOBIN, "/forget allergy")
    assert "have those words: 1" in await bot.ask(MIRA, "/forget allergy")
    await bot.ask(MIRA, "/forget allergy yes")
    assert "allergy" not in await bot.ask(1, "/memory", group=1) + await everywhere(bot)


@pytest.mark.parametrize("how", ["/forget all yes", "/forget allergic", "edit"])
async def test_what_the_bot_repeated_to_others_goes_too(bot, how):
    bot.model.queue += [
        "Lunch is at noon.",
        "Noted.",
        "No SECRETnuts for her! Soup at noon is fine.",
    ]
    await bot.ask(TOBIN, "when do we eat?", group=1)
    said = await asked(bot, MIRA, "allergic to SECRETnuts, so soup at noon", group=1)
    await bot.ask(TOBIN, "is soup all right?", group=1)
    await bot.go_idle()
    assert "SECRETnuts" in await bot.ask(1, "/memory", group=1)

    if how == "edit":
        await bot.chat.edit(said, "soup at noon")
        await until(lambda: "SECRETnuts" not in str(bot.model.requests[-1].text))
    else:
        await bot.ask(MIRA, how)
        await bot.ask(MIRA, "/forget yes")
        await until(lambda: not traces(bot, "SECRETnuts"))
    await bot.settled()
    assert "SECRETnuts" not in await everywhere(bot)
    answers = await bot.rows("SELECT text FROM messages WHERE role = 'assistant' ORDER BY id")
    assert (answers[0], answers[-1]) == (("Lunch is at noon.",), ("… Soup at noon is fine.",))


async def test_forget_all_leaves_no_trace(world, any_database_url, monkeypatch):
    monkeypatch.setattr(honcho_place, "REFILL_GAP", 0)
    honcho = await world.add_honcho()
    await world.start(database={"url": any_database_url})
    await world.bot.archive.write(choices.put, "hermes", "telegram:101", "imported")
    mira = {"name": "SECRETname"}
    await tell(world, MIRA, "SECRETdirect", **mira)
    await tell(world, MIRA, "SECRETgroup", group=1, **mira)
    await world.ask(TOBIN, "mine is SECRETtobin", group=1)
    await world.go_idle()
    await world.ask(TOBIN, "a later session", group=1)  # whose reflection builds on hers
    await world.go_idle()
    await world.ask(MIRA, "see", files=[("a.txt", "text/plain", b"SECRETfile")], **mira)
    await world.ask(MIRA, "still SECRETopen", group=1, **mira)
    await world.ask(TOBIN, "go on", group=1)
    await until(lambda: "SECRETopen" in honcho.dump())
    honcho.dream()
    hers = ["SECRETname", "SECRETdirect", "SECRETgroup", "SECRETfile", "SECRETopen"]
    filed = search_keys.make_keys("dm:telegram:101", words.terms("SECRETdirect"))
    on_disk = hers + ([] if any_database_url else filed)
    assert all(traces(world, word) for word in on_disk if word != "SECRETname")

    assert "cannot erase" in await world.ask(MIRA, "/forget all")
    assert "SECRETdirect" in await everywhere(world)
    honcho.fail(500)
    assert "erased you" in await world.ask(MIRA, "/forget all yes")
    await until(lambda: not any(traces(world, word) for word in on_disk), 30)
    honcho.restore()
    await until(lambda: not any(word in honcho.dump() for word in hers))
    await until(lambda: "mine is SECRETtobin" in honcho.dump())

    await world.settled()
    assert "SECRETtobin" in await world.ask(1, "/memory", group=1)
    await world.ask(TOBIN, "where were we?", group=1)
    assert "go on" in world.model.turns[-1].text
    left = await everywhere(world) + world.model.turns[-1].text
    assert [word for word in hers if word in left] == []
    assert await world.bot.archive.read(choices.get, "hermes", "telegram:101") == "imported"
    assert await world.ask(MIRA, "hello again MSG1X") == "Noted. MSG1X"


@pytest.mark.parametrize("commands", [["all yes"], ["SECRETa", "yes"]])
async def test_a_stop_just_after_the_archive_has_forgotten_leaves_no_trace(bot, commands):
    await bot.ask(MIRA, "first SECRETa")
    await bot.settled()
    for command in commands[:-1]:
        await bot.ask(MIRA, f"/forget {command}")
    has_committed = asyncio.Event()

    async def hang(sessions):
        has_committed.set()
        await asyncio.Event().wait()

    bot.bot.state.windows.drop = hang
    await bot.chat.say(MIRA, f"/forget {commands[-1]}")
    await has_committed.wait()
    await bot.restart()
    await until(lambda: not traces(bot, "SECRETa"), 30)


@pytest.mark.parametrize("commands", [["all yes"], ["SECRETa", "yes"]])
async def test_work_under_way_does_not_write_it_back(bot, commands):
    go_on = asyncio.Event()
    bot.model.writer = lambda request: Answer(blocks(summarise(request)), pause=go_on)
    await bot.ask(MIRA, "first SECRETa")
    await bot.ask(MIRA, "aloud SECRETa", group=2)
    await bot.ask(MIRA, "/new")
    noting = tool("memory", action="add", content="SECRETa")
    bot.model.queue += [Answer([noting], pause=go_on), Answer(blocks("SECRETa"), pause=go_on)]
    await bot.chat.say(MIRA, "again SECRETa", group=1)
    await until(lambda: len(bot.model.turns) == 3)
    await bot.chat.say(TOBIN, "what did she say? MSG2X", group=2)
    await until(lambda: len(bot.model.turns) == 4 and bot.model.writings)
    if commands == ["all yes"]:
        await bot.chat.say(MIRA, "queued SECRETa", group=2)

    for count, command in enumerate(commands, 3):
        await bot.chat.command(MIRA, f"forget {command}")
        await until(lambda: len(bot.chat.texts(user=MIRA)) == count)  # noqa: B023
    go_on.set()
    await bot.settled()
    assert bot.chat.texts(group=2)[-1] == "Noted. MSG2X"
    await bot.go_idle()
    assert "SECRETa" not in await everywhere(bot)
    await until(lambda: not bot.files_with("SECRETa"))


async def test_retention_deletes_old_messages_and_keeps_their_summaries(bot):
    await bot.ask(MIRA, "verbatim SECRETold")
    await bot.go_idle()
    await bot.bot.archive.write(lambda tx: tx.run("UPDATE messages SET at = ?", time.time() - 1e6))
    await bot.ask(TOBIN, "recent")
    bot.configure(memory={"retention": "7d"})
    await until(lambda: not bot.files_with("verbatim"))
    assert await bot.rows("SELECT text FROM messages") == [("recent",), ("Noted.",)]
    assert "SECRETold" in await bot.ask(MIRA, "/me")


async def test_a_stop_just_after_forgetting_leaves_the_words_in_no_file(bot, monkeypatch):
    monkeypatch.setattr("gateway.cleanup.SCRUB_SOON", 600)  # so that only the stop can scrub
    await bot.ask(101, "my locker word is quince")
    for command in ("/forget quince", "/forget yes", "/forget quince"):
        await bot.ask(101, command)
    assert bot.files_with("quince")
    await bot.stop()
    assert bot.files_with("quince") == []


async def test_notes_that_could_not_be_cleaned_are_owned_up_to(bot):
    await bot.ask(101, "my locker word is quince")
    (folder := bot.home.path / "places/dm.telegram.101").mkdir(parents=True, exist_ok=True)
    (folder / "USER.md").write_bytes("quince и айва".encode("cp1251") + b"\0")
    await bot.ask(101, "/forget quince")
    assert "except in a notes file" in await bot.ask(101, "/forget yes")
