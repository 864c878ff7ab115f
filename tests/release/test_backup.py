"""A released backup is restored by today's code, to either database."""

from ruamel.yaml import YAML

from tests.fakes import model
from tests.release.driving import assert_reports_match, prompt_for, start, use_tool
from tests.release.people import GARDEN, MIRA, TOBIN
from tests.release.program import report


async def test_a_backup_is_restored_whole(world, home, sample, any_database_url):
    if any_database_url:
        world.configure(database={"url": any_database_url})
    await report(home, "restore", sample.folder / "backup.zip")

    assert model.KEY in (home / ".env").read_text()
    await assert_reports_match(home, sample)

    bot = await start(world, **YAML(typ="safe").load(home / "config.yaml"))
    direct = await prompt_for(bot, MIRA, "What is new?")
    for stored in ("You are Bramble", "pruning", "as a beekeeper", "Queen seen on frame 4"):
        assert stored in direct.text
    assert "Kraków" in await use_tool(bot, MIRA, "session_search", {"query": "pszczoły"})
    await bot.chat.say(MIRA, "Bring gloves", group=GARDEN, mention=False)
    group = await prompt_for(bot, TOBIN, "What is new?", group=GARDEN)
    assert "Bring gloves" in group.text and "Welcome every newcomer" in group.system
