import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_core.notes.entries import holds, join, split, swap
from common import files
from tests.agent_core.learning import (
    GROUP,
    MIRA,
    MIRA_IN_GROUP,
    TOBIN,
    TOBIN_IN_GROUP,
    Killed,
    Learner,
    kill,
    says,
)

ENTRY = st.lists(st.sampled_from("abcdef"), min_size=1, max_size=3, unique=True).map("\n".join)


@pytest.fixture
def bot(archive, home):
    return Learner(archive, home)


@given(st.text("ab §\n\t"))
def test_entries_read_back_as_they_were_written(text):
    assert split(join(split(text))) == split(text)


@given(st.lists(ENTRY, min_size=1, unique=True), ENTRY)
def test_a_swap_touches_one_entry(entries, new):
    after = swap(entries, entries[0], new)
    assert holds(after, new)
    assert set(after) == {new, *entries[1:]}


async def test_undo_takes_back_a_turn_and_what_was_built_on_it(any_archive, home):
    bot = Learner(any_archive, home)
    for entry in ("Meet on Monday", "Bring cups"):
        await bot.note(TOBIN_IN_GROUP, entry)
    await bot.note(MIRA_IN_GROUP, "Meet at quince hall", "Monday", turn="t")
    await bot.note(MIRA_IN_GROUP, old_text="cups", turn="t")
    await bot.note(MIRA_IN_GROUP, "Mira likes quince", target="user", turn="t")
    await bot.note(TOBIN_IN_GROUP, "Meet at quince hall, at six", "hall")
    session = (await bot.session(MIRA_IN_GROUP)).id
    assert await any_archive.write(bot.notes.revert_turn, GROUP, "t") == {session}
    assert bot.notes.read(MIRA_IN_GROUP) == {"memory": ["Meet on Monday", "Bring cups"], "user": []}
    assert await bot.files_with("quince") == []


async def test_forgetting_reaches_entries_earlier_versions_and_lines_typed_by_hand(bot):
    bot.path(MIRA, "USER.md").write_text("# Mira\n- grows quince\n- keeps bees\n")
    await bot.note(MIRA, "Locker word is quince")
    await bot.note(MIRA, "Locker word is pear", "quince", turn="t")
    await bot.note(MIRA, "Sells quince jam")
    await bot.note(MIRA, "Had a quince tree")
    await bot.note(MIRA, old_text="tree")
    assert len(bot.notes.matching(MIRA, says("quince"))) == 2
    assert bot.notes.matching(TOBIN, says("quince")) == []
    await bot.archive.write(bot.notes.remove_matching, MIRA.place, says("quince"))
    assert bot.notes.read(MIRA) == {
        "memory": ["Locker word is pear"],
        "user": ["# Mira\n- keeps bees"],
    }
    await bot.archive.write(bot.notes.revert_turn, MIRA.place, "t")
    assert await bot.files_with("quince") == []


async def test_in_a_group_one_forgets_only_ones_own_part(bot):
    await bot.note(MIRA_IN_GROUP, "Mira brings soup")
    await bot.note(TOBIN_IN_GROUP, "Tobin hates soup")
    await bot.archive.write(bot.notes.remove_matching, GROUP, says("soup"), MIRA.account)
    assert bot.entries(TOBIN_IN_GROUP) == ["Tobin hates soup"]


async def test_erasing_a_person_takes_what_others_built_on_their_words(bot):
    await bot.note(MIRA, "quince at home")
    await bot.note(MIRA_IN_GROUP, "Mira brings quince")
    await bot.note(TOBIN_IN_GROUP, "Mira brings quince, twice", "Mira")
    await bot.note(TOBIN_IN_GROUP, "Tobin brings bread")
    await bot.archive.write(bot.notes.erase_author, MIRA.account)
    assert bot.entries(TOBIN_IN_GROUP) == ["Tobin brings bread"]
    assert await bot.files_with("quince") == []


@pytest.mark.parametrize(
    "removal",
    [
        ("erase_author", MIRA.account),
        ("erase_place", MIRA.place),
        ("revert_turn", MIRA.place, "t"),
        ("remove_matching", MIRA.place, says("quince")),
    ],
    ids=lambda removal: removal[0],
)
async def test_every_removal_takes_the_draft_that_a_kill_left(bot, monkeypatch, removal):
    def torn(path, text):
        kill(bot.path(MIRA, ".draft-1").write_text(text))

    await bot.note(TOBIN, "Keeps bees")
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(files, "write_atomically", torn)
        await bot.note(MIRA, "quince", turn="t")
    assert ".draft-1" in await bot.files_with("quince")
    await bot.archive.write(getattr(bot.notes, removal[0]), *removal[1:])
    assert await bot.files_with("quince") == []
    assert bot.entries(TOBIN) == ["Keeps bees"]
