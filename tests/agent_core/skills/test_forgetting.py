"""What /forget finds and removes of skills, and what /export includes."""

import contextlib
import json
import random

import pytest

from agent_core.audience import Person
from agent_core.deletion import forgetting
from agent_core.deletion.export import export_person
from agent_core.deletion.stores.base import ExportRequest, Match
from agent_core.skills import folders, history
from agent_core.skills.types import SkillError
from agent_core.tools.base import ToolError
from tests.agent_core import removing
from tests.agent_core.learning import (
    GROUP,
    MIRA,
    MIRA_IN_GROUP,
    TOBIN,
    TOBIN_IN_GROUP,
    Killed,
    Learner,
    kill,
    skill_text,
)

IN_GROUP = [Match("skill", None, MIRA_IN_GROUP)]


@pytest.fixture
def bot(archive, home):
    return Learner(archive, home)


async def find(bot, who=MIRA, words="quince"):
    return await bot.archive.read(forgetting.find, bot.home, Person(who.account), words)


async def forget(bot, who=MIRA, words="quince"):
    await removing.forget(bot.archive, bot.home, Person(who.account), words)
    assert await find(bot, who, words) == []


async def export(bot, who=MIRA, groups=()):
    request = ExportRequest(Person(who.account), groups, [])
    return json.loads(await bot.archive.read(export_person, bot.home, request))


async def in_an_earlier_version(bot, who):
    await bot.learn(who, "quince")
    await bot.patch(who, "quince", "pear")


async def in_a_deleted_skill(bot, who):
    await bot.learn(who, "quince")
    await bot.manage(who, "delete")


async def in_the_name_of_a_deleted_skill(bot, who):
    await bot.learn(who, name="quince-tart", turn="1")
    await bot.manage(who, "delete", "quince-tart", turn="1")


async def in_an_offer(bot, who):
    await bot.learn(who, "quince", turn="1")
    await bot.offer(who)
    await bot.patch(who, "quince", "pear", turn="1")


HIDING_PLACES = {
    in_an_earlier_version: "roses (an earlier version)",
    in_a_deleted_skill: "roses (an earlier version)",
    in_the_name_of_a_deleted_skill: "quince-tart (an earlier version)",
    in_an_offer: "roses (offered to everybody)",
}


@pytest.mark.parametrize("hide", HIDING_PLACES)
async def test_words_that_linger_are_found_exported_and_removed(any_archive, home, hide):
    bot = Learner(any_archive, home)
    await hide(bot, MIRA)
    skills = bot.names(MIRA)
    assert await find(bot) == [Match("skill", HIDING_PLACES[hide])]
    assert "quince" in str(await export(bot))
    assert await find(bot, TOBIN) == []
    assert "quince" not in str(await export(bot, TOBIN))
    await forget(bot)
    assert "quince" not in str(await export(bot))
    assert await bot.files_with("quince") == []
    assert bot.names(MIRA) == skills


@pytest.mark.parametrize("hide", HIDING_PLACES)
async def test_in_a_group_they_are_found_for_their_writer_alone(bot, hide):
    await hide(bot, MIRA_IN_GROUP)
    assert await find(bot) == IN_GROUP
    assert "quince" not in str(await export(bot))
    assert "quince" in str(await export(bot, groups=[MIRA_IN_GROUP]))
    assert await find(bot, TOBIN) == []
    assert "quince" not in str(await export(bot, TOBIN, [TOBIN_IN_GROUP]))
    await forget(bot)
    assert await bot.files_with("quince") == []


async def test_a_skill_that_has_the_words_now_is_listed_once(bot):
    await bot.learn(MIRA, "quince bud")
    await bot.patch(MIRA, "bud", "leaf")
    await bot.offer(MIRA)
    assert await find(bot) == [Match("skill", "roses")]
    await forget(bot)
    assert await bot.files_with("quince") == []


async def test_other_peoples_lines_in_a_skill_are_not_ones_own(bot):
    await bot.learn(TOBIN_IN_GROUP, "Tobin's soup\nbud\nleaf")
    await bot.patch(MIRA_IN_GROUP, "bud", "quince")
    await bot.patch(TOBIN_IN_GROUP, "leaf", "Tobin's stew")
    assert await find(bot, words="soup") == []
    assert await find(bot, words="stew") == []
    assert await find(bot) == IN_GROUP
    exported = await export(bot, groups=[MIRA_IN_GROUP])
    assert exported["skill_history"] == [
        {"place": GROUP, "name": "roses", "added": [{"SKILL.md": "quince"}]}
    ]
    await forget(bot)
    assert await bot.view(TOBIN_IN_GROUP) == skill_text("Tobin's soup\nbud\nleaf")


async def test_words_are_found_after_the_change_that_wrote_them_was_pruned(bot, monkeypatch):
    monkeypatch.setattr(history, "UNDO_TURNS", 2)
    await bot.learn(MIRA_IN_GROUP, "bud\nleaf")
    await bot.patch(TOBIN_IN_GROUP, "leaf", "stem")
    await bot.patch(MIRA_IN_GROUP, "bud", "quince")
    await bot.learn(MIRA_IN_GROUP, name="lilies")
    await bot.learn(MIRA_IN_GROUP, name="tulips")
    assert await find(bot) == IN_GROUP
    await forget(bot)
    assert await bot.files_with("quince") == []


@pytest.mark.parametrize("who", [MIRA, MIRA_IN_GROUP])
async def test_a_change_that_a_kill_kept_from_the_disk_is_found(bot, monkeypatch, who):
    await bot.learn(who, "bud")
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(folders, "restore", kill)
        await bot.patch(who, "bud", "quince")
    assert len(await find(bot)) == 1
    await forget(bot)
    assert await bot.files_with("quince") == []


async def test_words_are_found_in_a_text_that_starts_like_a_picture(bot):
    await bot.learn(MIRA)
    bot.path(MIRA, "skills/roses/formats.md").write_text("GIF89a suits a quince")
    assert await find(bot) == [Match("skill", "roses")]


@pytest.mark.parametrize("seed", range(12))
async def test_after_any_history_what_is_found_is_removed(bot, monkeypatch, seed):
    monkeypatch.setattr(history, "UNDO_TURNS", 3)
    chance = random.Random(seed)
    for number in range(25):
        who = chance.choice([MIRA, MIRA_IN_GROUP, MIRA_IN_GROUP, TOBIN_IN_GROUP])
        name = chance.choice(["roses", "quince-tart"])
        text = "\n".join(chance.sample(["quince", "pear", "fig", "plum"], 2))
        turn = f"{who} {number // 2}"
        arguments = chance.choice(
            [
                {"action": "create", "content": skill_text(text, name)},
                {"action": "create", "content": skill_text(text, name)},
                {"action": "edit", "content": skill_text(text, name)},
                {"action": "write_file", "file_path": "a.md", "file_content": text},
                {"action": "remove_file", "file_path": "a.md"},
                {"action": "delete"},
            ]
        )
        with contextlib.suppress(ToolError, SkillError):  # such as editing a deleted skill
            await bot.manage(who, name=name, turn=turn, **arguments)
            if chance.random() < 0.2:
                await bot.offer(who, name)
    assert await find(bot) != []
    await forget(bot)
    assert "quince" not in str(await export(bot))
