"""A released home opens with today's code, and everything in it is still there."""

from tests.fakes.loopback import until
from tests.fakes.model import tool
from tests.release.driving import assert_reports_match, export, prompt_for, start, use_tool
from tests.release.people import (
    ADMIN,
    BLOCKED,
    GARDEN,
    INES,
    MIRA,
    NOOR,
    OPTED_OUT,
    PIA,
    STRANGER,
    TOBIN,
)
from tests.release.program import report


async def test_the_program_reports_what_it_did_and_imports_nothing_twice(upgraded, home, sample):
    hermes = sample.folder / "hermes"
    again = await report(home, "import", "hermes", hermes, "--owner", f"telegram:{NOOR}")
    assert again["imported"] == {}
    await assert_reports_match(home, sample)


async def test_people_find_their_memory_skills_and_reminders(upgraded, sample):
    bot = await start(upgraded)

    me = await bot.ask(MIRA, "/me")
    for known in ("of summer", "Mira keeps two hives.", "Europe/Warsaw", "beekeeper", "slack:"):
        assert known in me
    assert "of spring" not in me
    released = sample.read("reports.json")["exports"][f"telegram:{PIA}"]
    assert (await export(bot, PIA))["usage"] == released["usage"]
    assert "$" in await bot.ask(PIA, "/usage")

    assert "2070-03-05 09:00 Europe/Warsaw · Order jars" in await bot.ask(MIRA, "/reminders")
    assert bot.chat.texts(user=NOOR)[:3].count("Noted.") == 2
    assert "Reminder: Water the figs" in "".join(bot.chat.texts(user=NOOR))
    tasks = "".join(turn.said for turn in bot.model.turns)
    assert "Plan the beds" in tasks and "Check the compost" in tasks
    repeating = await bot.ask(NOOR, "/reminders")
    for kept in ("Water the figs", "Plan the beds", "Check the compost", "0 8 1 1 *", "Kolkata"):
        assert kept in repeating

    skills = await bot.ask(MIRA, "/skills")
    assert "smoking" in skills and "pruning" in skills and "grafting" not in skills
    fuel = {"name": "smoking", "file_path": "references/fuel.md"}
    assert await use_tool(bot, MIRA, "skill_view", fuel) == "Hay"
    offer = sample.read("facts.json")["waiting_offer"]
    assert offer in await bot.ask(ADMIN, "/skills offers")
    await bot.ask(ADMIN, f"/skills accept {offer}")
    assert "Bind with raffia." in await use_tool(bot, MIRA, "skill_view", {"name": "grafting"})


async def test_the_model_is_given_what_was_stored(upgraded):
    bot = await start(upgraded)

    direct = await prompt_for(bot, MIRA, "What is new?")
    for layer in ("You are Bramble", "pruning", "smoking", "two hives", "metric", "as a beekeeper"):
        assert layer in direct.system
    for stored in ("summary of summer", "Here is my hive", "image/png", "Queen seen on frame 4"):
        assert stored in direct.text

    group = await prompt_for(bot, TOBIN, "What is new?", group=GARDEN)
    assert "meets on Fridays" in group.system and "Welcome every newcomer" in group.system
    assert "summary of spring" in group.text
    assert "two hives" not in group.text

    compressed = await prompt_for(bot, INES, "What is new?")
    assert "Digest of the allotment." in compressed.text and "gate is green" in compressed.text
    assert "floods" not in compressed.text

    async def search(user, query, **where):
        return await use_tool(bot, user, "session_search", {"query": query}, **where)

    assert "Kraków: pszczoły 🐝" in await search(MIRA, "pszczoły")
    assert "At work I grow basil" in await search(MIRA, "basil")
    assert "came from Hermes" in await search(NOOR, "medlar")
    assert "marigold" in await search(PIA, "shed code", group=GARDEN)
    assert "Kraków" not in await search(PIA, "bees", group=GARDEN)


async def test_choices_made_in_chat_still_hold(upgraded):
    bot = await start(upgraded, platforms={"telegram": {"admins": []}})
    chat = bot.chat

    await chat.say(PIA, "Bring gloves", group=GARDEN, mention=False)
    await chat.say(OPTED_OUT, "Not for the bot", group=GARDEN, mention=False)
    await chat.say(BLOCKED, "Cheap bulbs", group=GARDEN)
    bot.model.queue.append(tool("memory", action="add", content="Tobin is in charge."))
    request = await prompt_for(bot, TOBIN, "Note this", group=GARDEN)

    assert "Bring gloves" in request.text
    assert "Not for the bot" not in request.text and "Cheap bulbs" not in request.text
    assert request.last[0]["is_error"], "the group's notes are locked"
    assert len(chat.texts(group=GARDEN)) == 1, "listening along is not announced again"
    assert f"telegram:{STRANGER}" in await bot.ask(ADMIN, "/allow")


async def test_the_first_admin_code_still_works(upgraded, home, sample):
    upgraded.configure(platforms={"telegram": {"admins": []}})
    await report(home, "people", "allow", f"telegram:{ADMIN}")  # which leaves no admin
    bot = await start(upgraded)
    await bot.ask(PIA, sample.read("facts.json")["admin_code"])
    roles = {person["account"]: person["role"] for person in await report(home, "people")}
    assert roles[f"telegram:{PIA}"] == "admin"


async def test_the_histories_of_notes_skills_and_representations_can_be_gone_back_in(
    upgraded, sample
):
    bot = await start(upgraded)

    await bot.ask(TOBIN, "/undo")
    tobin = await export(bot, TOBIN)
    assert "Bind with raffia." in str(tobin["skills"])
    assert "prefers tape" not in str(tobin["notes"]["USER.md"])

    # Telegram sends the /undo again that the release carried out.
    before = len(bot.chat.texts(user=PIA))
    await bot.chat.say(PIA, "/undo", message_id=sample.read("facts.json")["undo_message"])
    await until(lambda: len(bot.chat.texts(user=PIA)) > before)
    assert "I sow radishes" in str((await export(bot, PIA))["messages"])

    await bot.ask(MIRA, "/forget quince")
    await bot.ask(MIRA, "/forget yes")
    await bot.settled()
    me = await bot.ask(MIRA, "/me")
    assert "of spring" in me and "of summer" not in me


async def test_sessions_that_went_idle_meanwhile_are_summarised(upgraded):
    bot = await start(upgraded, session={"idle_after": "30m", "max_age": "1d"})
    await until(lambda: any("Here is my hive" in job.text for job in bot.model.writings))
    await bot.settled()
    summaries = [summary["text"] for summary in (await export(bot, MIRA))["summaries"]]
    assert summaries[:2] == ["summary of spring", "summary of summer"]
    assert "summary: In short." in summaries
    assert bot.files_with("Queen seen") == []


async def test_nothing_is_shared_until_an_admin_acts(upgraded):
    bot = await start(upgraded)
    [(said,)] = await bot.rows(
        "SELECT text FROM messages WHERE place = ? AND role = 'user' AND account NOT IN (?, ?)"
        " ORDER BY id LIMIT 1",
        f"group:telegram:{bot.chat.group_id(GARDEN)}",
        bot.chat.account(PIA),
        bot.chat.account(BLOCKED),
    )

    async def is_found(**where):
        return said in await use_tool(bot, PIA, "session_search", {"query": said}, **where)

    assert not await is_found()
    assert not await is_found(group=3)
    assert await bot.rows("SELECT * FROM chats") == []
    for group in (GARDEN, 3):
        await bot.ask(ADMIN, "/community on garden", group=group)
    assert await is_found()
    assert await is_found(group=3)
