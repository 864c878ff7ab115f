import pytest

from agent_core.skills import history, offers, removal
from agent_core.skills.forgetting import SkillSearch
from agent_core.skills.types import SkillError
from common import files
from tests.agent_core.learning import (
    GROUP,
    MIRA,
    MIRA_IN_GROUP,
    TOBIN,
    TOBIN_IN_GROUP,
    Learner,
    says,
    skill_text,
)


@pytest.fixture
def bot(archive, home):
    return Learner(archive, home)


def search(bot, word):
    return SkillSearch(bot.skills, says(word))


async def test_everybody_gets_what_the_admin_reviewed(any_archive, home):
    bot = Learner(any_archive, home)
    await bot.learn(MIRA)
    id = await bot.offer(MIRA)
    await bot.patch(MIRA, "bud", "quince")
    assert bot.names(TOBIN) == []
    assert await bot.archive.read(bot.offers.waiting) == [
        (id, "roses", "Use when pruning.", MIRA.account)
    ]
    assert skill_text() in await bot.archive.read(bot.offers.offered_text, id)
    await bot.archive.write(bot.offers.accept, id)
    assert await bot.view(TOBIN) == skill_text()
    assert "quince" in await bot.view(MIRA)
    with pytest.raises(SkillError, match="No offer"):
        await bot.archive.write(bot.offers.accept, id)
    with pytest.raises(SkillError, match="only the operator"):
        await bot.archive.write(bot.skills.delete, TOBIN, "roses", admin=False)
    await bot.archive.write(bot.skills.delete, TOBIN, "roses", admin=True)
    assert bot.names(TOBIN) == []


async def test_only_the_owner_offers_and_only_so_many(bot, monkeypatch):
    monkeypatch.setattr(offers, "MAX_OFFERS", 1)
    await bot.learn(MIRA_IN_GROUP)
    await bot.learn(MIRA, name="lilies")
    with pytest.raises(SkillError, match="who made that skill"):
        await bot.offer(TOBIN_IN_GROUP)
    id = await bot.offer(MIRA_IN_GROUP)
    with pytest.raises(SkillError, match="waiting for an admin"):
        await bot.offer(MIRA, "lilies")
    await bot.archive.write(bot.offers.decline, id)
    await bot.offer(MIRA, "lilies")
    assert bot.names(TOBIN) == []


async def test_an_offer_replaces_only_one_from_the_same_place(bot):
    await bot.learn(MIRA)
    await bot.learn(TOBIN, "pear")
    late = await bot.offer(TOBIN)
    await bot.archive.write(bot.offers.accept, await bot.offer(MIRA))
    with pytest.raises(SkillError, match="already"):
        await bot.archive.write(bot.offers.accept, late)
    await bot.patch(MIRA, "bud", "leaf")
    await bot.archive.write(bot.offers.accept, await bot.offer(MIRA))
    assert "leaf" in await bot.view(TOBIN_IN_GROUP)


async def test_an_offer_cannot_replace_one_of_the_operators_categories(bot):
    files.write_atomically(bot.home / "skills/roses/red/SKILL.md", skill_text(name="red"))
    await bot.learn(MIRA)
    with pytest.raises(SkillError, match="already"):
        await bot.offer(MIRA)


async def test_undo_goes_back_turn_by_turn(bot):
    await bot.learn(MIRA, "bud", turn="1")
    await bot.patch(MIRA, "bud", "quince", turn="2")
    await bot.manage(MIRA, "write_file", file_path="a/quince.md", file_content="x", turn="2")
    await bot.offer(MIRA)
    await bot.manage(MIRA, "delete", turn="3")
    await bot.archive.write(removal.revert_turn, bot.skills, MIRA.place, "3")
    assert "a/quince.md" in await bot.view(MIRA)
    await bot.archive.write(removal.revert_turn, bot.skills, MIRA.place, "2")
    assert await bot.view(MIRA) == skill_text("bud")
    assert await bot.files_with("quince") == []
    await bot.archive.write(removal.revert_turn, bot.skills, MIRA.place, "1")
    assert await bot.files_with("roses") == []


async def test_old_versions_are_dropped_and_erasure_still_works(bot, monkeypatch):
    monkeypatch.setattr(history, "UNDO_TURNS", 2)
    await bot.learn(TOBIN_IN_GROUP, "bud")
    await bot.learn(MIRA_IN_GROUP, name="lilies")
    await bot.manage(MIRA_IN_GROUP, "delete", "lilies")
    for _ in range(6):
        await bot.patch(MIRA_IN_GROUP, "bud", "bud quince")
    assert await bot.archive.read(lambda tx: tx.value("SELECT COUNT(*) FROM skill_writes")) == 4
    await bot.patch(TOBIN_IN_GROUP, "bud", "leaf")
    await bot.offer(TOBIN_IN_GROUP)
    assert await bot.archive.write(removal.erase_author, bot.skills, MIRA.account) == {GROUP}
    assert await bot.view(TOBIN_IN_GROUP) == skill_text("bud")
    assert await bot.files_with("quince") == []


async def test_forgetting_reaches_skills_versions_offers_and_names(bot):
    await bot.learn(MIRA, "quince")
    await bot.offer(MIRA)
    await bot.patch(MIRA, "quince", "pear")
    await bot.learn(MIRA, "Boil the quince.", "jam")
    await bot.learn(MIRA, name="quince-tart")
    await bot.manage(MIRA, "delete", "quince-tart")
    assert search(bot, "quince").find_current(MIRA) == ["jam"]
    assert search(bot, "SKILL").find_current(MIRA) == []
    assert search(bot, "quince").find_current(TOBIN) == []
    await bot.archive.write(search(bot, "quince").remove_from_direct_chat, MIRA.place)
    assert bot.names(MIRA) == ["roses"]
    assert await bot.files_with("quince") == []


async def test_in_a_group_one_forgets_only_ones_own_part(bot):
    await bot.learn(TOBIN_IN_GROUP, "Tobin's soup", "cooking")
    await bot.learn(TOBIN_IN_GROUP, "bud")
    await bot.patch(MIRA_IN_GROUP, "bud", "quince soup")
    await bot.archive.write(search(bot, "soup").remove_from_group, MIRA_IN_GROUP)
    assert bot.names(TOBIN_IN_GROUP) == ["cooking", "roses"]
    assert await bot.files_with("quince") == []


async def test_an_accepted_skill_outlives_its_giver_without_their_name(bot):
    await bot.learn(MIRA)
    await bot.archive.write(bot.offers.accept, await bot.offer(MIRA))
    await bot.learn(MIRA, "quince", "jam")
    await bot.offer(MIRA, "jam")
    await bot.archive.write(removal.erase_place, bot.skills, MIRA.place)
    assert bot.names(MIRA) == ["roses"]
    assert await bot.files_with("quince") == []
    givers = await bot.archive.read(lambda tx: tx.all("SELECT account, place FROM skill_offers"))
    assert givers == [("", "")]
