"""/personality, /model, /skills, /memory and edits to the config while the bot runs."""

import re

from tests.fakes.loopback import until
from tests.fakes.model import tool
from tests.world import ADMIN

MIRA, TOBIN = 101, 102
VOICES = """# Our club's bot
agent:
  system_prompt: Be brief.  # keep this
  personalities:
    Pirate: PIRATE VOICE
    poet: {system_prompt: POET VOICE, tone: soft}
display:
health: {port: 0}
limits: {messages_per_minute: 1000}
platforms:
  telegram: {api_url: "%s", allow: everyone, admins: [1]}
"""


async def overlay(world, user, **where):
    await world.ask(user, "hello", **where)
    (found,) = re.findall(r"Be brief|PIRATE|POET|BARD", world.model.turns[-1].system)
    return found


async def test_personality_has_three_scopes_and_only_one_writes_the_config(world):
    file = world.home.config_file
    file.write_text(original := VOICES % world.chat.api_url)
    await world.start()
    assert await overlay(world, TOBIN) == "Be brief"

    assert "this direct chat only" in await world.ask(MIRA, "/personality POET")
    assert "this group only" in await world.ask(ADMIN, "/personality poet here", group=1)
    assert "Only an admin" in await world.ask(MIRA, "/personality pirate", group=1)
    assert "pirate, poet" in await world.ask(ADMIN, "/personality wizard")
    assert file.read_text() == original

    assert "bot-wide" in await world.ask(ADMIN, "/personality Pirate")
    assert "personality: pirate" in file.read_text()
    assert set(original.splitlines()) <= set(file.read_text().splitlines())
    assert await overlay(world, TOBIN) == "PIRATE"
    await world.restart()
    places = [(TOBIN, None), (MIRA, None), (TOBIN, 1), (MIRA, 2)]
    found = [await overlay(world, user, group=group) for user, group in places]
    assert found == ["PIRATE", "POET", "POET", "PIRATE"]
    assert "pirate, applies" in await world.ask(ADMIN, "/personality none here", group=1)
    assert "agent.system_prompt is set" in await world.ask(ADMIN, "/personality none")
    assert await overlay(world, TOBIN, group=1) == "Be brief"

    file.write_text(original.replace("POET", "BARD"))
    assert await overlay(world, MIRA) == "BARD"
    file.write_text(original.replace("display:", "display: {personal_choice: false}"))
    assert "turned off" in await world.ask(TOBIN, "/personality poet")
    assert await overlay(world, MIRA) == "Be brief"
    assert world.model.refusals == []


async def test_a_broken_edit_keeps_the_last_good_config_and_is_reported_once(bot):
    bot.configure(platforms={"telegram": {"allow": [MIRA]}})
    assert "passed on your request" in await bot.ask(TOBIN, "hello")
    bot.home.config_file.write_text("platforms:\n\ttelegram: 3\n")
    assert await bot.ask(MIRA, "hello") == "Noted."
    assert "couldn't change the config" in await bot.ask(ADMIN, "/personality pirate")
    assert bot.home.config_file.read_text() == "platforms:\n\ttelegram: 3\n"
    (report,) = [text for text in bot.chat.texts(user=ADMIN) if "has a fault" in text]
    assert "line 2" in report
    bot.configure(platforms={"telegram": {"allow": [MIRA, TOBIN]}})
    assert await bot.ask(TOBIN, "hello") == "Noted."


async def test_model_switches_only_to_one_that_exists(bot):
    await bot.ask(MIRA, "hello")
    assert "I've kept claude-sonnet-5-6" in await bot.ask(ADMIN, "/model claude-nonesuch")
    assert "model's id" in await bot.ask(ADMIN, "/model the big one")
    assert "bot-wide" in await bot.ask(ADMIN, "/model claude-opus-5-5")
    await bot.ask(MIRA, "and now?")
    assert bot.model.turns[-1].body["model"] == "claude-opus-5-5" and bot.model.refusals == []
    assert "claude-opus-5-5" in bot.home.config_file.read_text()


async def test_a_skill_becomes_everybodys_only_when_offered_and_accepted(bot):
    content = "---\nname: roses\ndescription: Pruning\n---\nCut low."
    bot.model.queue += [tool("skill_manage", action="create", name="roses", content=content), "ok"]
    await bot.ask(MIRA, "learn this")
    assert "roses" in await bot.ask(MIRA, "/skills")
    assert "no skill of that name" in await bot.ask(ADMIN, "/skills offer roses")
    assert "Offered" in await bot.ask(MIRA, "/skills offer roses")
    offer = re.search(r"id (\w{8})", bot.chat.texts(user=ADMIN)[-1])[1]
    assert "roses" not in await bot.ask(TOBIN, "/skills")
    assert "Cut low." in await bot.ask(ADMIN, f"/skills show {offer}")
    assert "Accepted" in await bot.ask(ADMIN, f"/skills accept {offer}")
    assert "roses" in await bot.ask(TOBIN, "/skills")
    assert "only the operator" in await bot.ask(TOBIN, "/skills delete roses")
    for user in (ADMIN, MIRA):
        assert await bot.ask(user, "/skills delete roses") == "Deleted."
    assert "no skills yet" in await bot.ask(MIRA, "/skills")


async def test_an_admin_sees_locks_and_resets_a_groups_memory_and_no_persons(bot):
    async def note(user, content, **where):
        bot.model.queue += [tool("memory", action="add", content=content), "ok"]
        await bot.ask(user, f"note {content}", **where)
        return bot.model.turns[-1].results[0]

    await note(MIRA, "SECRETown")
    await note(MIRA, "SECRETgroup", group=1)
    await bot.ask(ADMIN, "/memory lock", group=1)
    assert await note(MIRA, "refused", group=1) != "Saved."
    assert await note(ADMIN, "SECRETadmin", group=1) == "Saved."
    await bot.go_idle()
    shown = await bot.ask(ADMIN, "/memory", group=1)
    assert "SECRETgroup" in shown and "summary: In short" in shown and "refused" not in shown
    for command in ("/me 101", "/memory telegram:101", "/export 101", "/forget SECRETown"):
        shown += await bot.ask(ADMIN, command)
    assert "SECRETown" not in shown + str(bot.chat.uploads(user=ADMIN))

    assert "Confirm" in await bot.ask(ADMIN, "/memory reset", group=1)
    await bot.ask(ADMIN, "/memory reset yes", group=1)
    await until(lambda: not bot.files_with("SECRETgroup"))
    assert "SECRETown" in await bot.ask(MIRA, "/me")
