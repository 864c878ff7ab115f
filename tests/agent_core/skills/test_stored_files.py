import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from agent_core.skills import removal, stored_files
from agent_core.skills.forgetting import SkillSearch
from agent_core.skills.types import SkillError
from common.stored_json import UnreadableEntry
from tests.agent_core.learning import MIRA, MIRA_IN_GROUP, Learner, says, skill_text

PATHS = st.sampled_from(["SKILL.md", "version", "files", "a/é.md", "\udcff"])
FILES = st.dictionaries(PATHS, st.binary(max_size=20))
UNREADABLE = [
    '{"SKILL.md": "quince',
    '["quince"]',
    '{"quince.md": 1}',
    '{"SKILL.md": "quince \\ud800"}',
    '{"version": 3, "files": {"SKILL.md": "quince"}}',
]


@pytest.fixture
def bot(archive, home):
    return Learner(archive, home)


async def store(bot, table, column, text):
    await bot.archive.write(lambda tx: tx.run(f"UPDATE {table} SET {column} = ?", text))


@given(FILES)
@example({"version": b"2", "files": b"{}"})
@example({})
def test_any_files_come_back_exactly_from_either_version(files):
    texts = {path: content.decode(errors="surrogateescape") for path, content in files.items()}
    assert stored_files.decode(json.dumps(texts)) == files
    assert stored_files.decode(stored_files.encode(files)) == files
    assert json.loads(stored_files.encode(files))["version"] == 2


@pytest.mark.parametrize("stored", UNREADABLE)
def test_an_unreadable_entry_is_refused_without_its_words(stored):
    with pytest.raises(UnreadableEntry) as refusal:
        stored_files.decode(stored)
    assert "quince" not in str(refusal.value)


async def test_whoever_made_a_skill_under_version_1_still_owns_it(bot):
    await bot.learn(MIRA_IN_GROUP)
    await store(bot, "skill_writes", "earlier", "{}")
    assert await bot.manage(MIRA_IN_GROUP, "delete") == "Removed."


async def test_an_unreadable_pending_change_holds_up_no_other(bot, caplog):
    await bot.learn(MIRA, "bud")
    await store(bot, "skill_writes", "pending", UNREADABLE[0])
    await bot.patch(MIRA, "bud", "leaf")
    assert await bot.view(MIRA) == skill_text("leaf")
    assert "damaged" in caplog.text
    assert await bot.files_with("quince") == []


async def test_an_unreadable_version_is_not_restored_and_its_author_can_be_erased(bot, caplog):
    await bot.learn(MIRA_IN_GROUP, turn="1")
    await store(bot, "skill_writes", "earlier", UNREADABLE[0])
    await bot.archive.write(removal.revert_turn, bot.skills, MIRA_IN_GROUP.place, "1")
    assert bot.names(MIRA_IN_GROUP) == ["roses"]
    assert "damaged" in caplog.text
    await bot.archive.write(removal.erase_author, bot.skills, MIRA.account)
    assert bot.names(MIRA_IN_GROUP) == []
    assert await bot.files_with("quince") == []


async def test_an_unreadable_offer_can_only_be_declined(bot, caplog):
    await bot.learn(MIRA)
    id = await bot.offer(MIRA)
    await store(bot, "skill_offers", "files", UNREADABLE[0])
    assert [offer.id for offer in await bot.archive.read(bot.offers.waiting)] == [id]
    for action in (bot.offers.offered_text, bot.offers.accept):
        with pytest.raises(SkillError, match=f"/skills decline {id}"):
            await bot.archive.write(action, id)
    assert id in caplog.text
    await bot.archive.write(bot.offers.decline, id)
    assert await bot.files_with("quince") == []


async def test_forgetting_removes_what_it_cannot_search(bot):
    await bot.learn(MIRA)
    await bot.offer(MIRA)
    await store(bot, "skill_writes", "earlier", UNREADABLE[0])
    await store(bot, "skill_offers", "files", UNREADABLE[0])
    search = SkillSearch(bot.skills, says("quince"))
    await bot.archive.write(search.remove_from_direct_chat, MIRA.place)
    assert bot.names(MIRA) == ["roses"]
    assert await bot.files_with("quince") == []
