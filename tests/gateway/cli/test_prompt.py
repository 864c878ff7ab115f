import json

from agent_core.archive import choices
from agent_core.notes.store import Notes
from gateway.cli import prompt

CONFIG = """
agent:
  system_prompt: MANUAL OVERLAY
  personalities: {reviewer: REVIEW MODE}
display: {personality: %s}
"""


async def test_each_layer_its_source_and_the_one_overlay(bot, capsys):
    (bot.path / "SOUL.md").write_text("BASE VOICE")
    bot.config_file.write_text(CONFIG % "Reviewer")
    await prompt.run(bot, None, as_json=False)
    shown = capsys.readouterr().out
    assert shown.startswith(f"== soul ({bot.path}/SOUL.md)\nBASE VOICE")
    assert "== overlay: reviewer (display.personality)\nREVIEW MODE" in shown
    assert "MANUAL OVERLAY" not in shown

    bot.config_file.write_text(CONFIG % "none")
    await prompt.run(bot, None, as_json=True)
    overlay = json.loads(capsys.readouterr().out)["overlay"]
    assert (overlay["source"], overlay["text"]) == ("agent.system_prompt", "MANUAL OVERLAY")


async def test_a_place_adds_its_own_notes_and_choice(bot, archive, capsys):
    Notes(bot.path).save("dm:telegram:101", "user", ["Keeps bees"])
    await archive.write(choices.put, "dm:telegram:101", "personality", "pirate")
    for place, own in (("dm:telegram:101", True), ("group:telegram:-1", False)):
        assert await prompt.run(bot, place, as_json=False) == 0
        shown = capsys.readouterr().out
        assert ("Keeps bees" in shown, "overlay: pirate" in shown) == (own, own)
    assert await prompt.run(bot, "101", as_json=False) != 0
