"""Questions and votes are exported, backed up and removed like the rest, on both databases."""

import json

import pytest

from agent_core.deletion import retention
from tests.gateway.communities.server import MIRA, TOBIN
from tests.gateway.questions.desk import KILN, MODERATOR
from tests.release.program import report

ASKED = "Is SECRETglaze safe?"


@pytest.fixture
def database_url(any_database_url):
    return any_database_url


async def stored(desk):
    return str(await desk.world.rows("SELECT * FROM questions"))


async def exported(desk, user):
    await desk.say(user, "/export")
    return json.loads(desk.chat.uploads(user)[-1].content)


async def test_a_question_and_its_votes_go_with_its_message(desk):
    async def expire():
        await desk.world.bot.cleanup.delete(
            lambda deletion: retention.expire(deletion, 2e10), urgent=False
        )

    async def forget():
        await desk.say(MIRA, "/forget SECRETglaze")
        await desk.say(MIRA, "/forget yes")

    for remove in (
        lambda: desk.say(MIRA, "/undo", "dev"),
        lambda: desk.say(MIRA, "/retry", "dev"),
        lambda: desk.revise(MIRA, desk.chat.newest_id, None, "dev"),
        lambda: desk.say(MIRA, "/forget all yes"),
        lambda: desk.moderate("/memory reset yes", "dev"),
        forget,
        expire,
    ):
        await desk.stump(MIRA, ASKED, "dev")
        await desk.react(TOBIN, desk.chat.newest_id, "down", "dev")
        assert ASKED in await stored(desk)
        await remove()
        assert await stored(desk) == "[]"
        assert await desk.world.rows("SELECT * FROM votes") == []


async def test_an_edit_rewords_a_groups_question_and_withdraws_a_direct_chats(desk):
    await desk.stump(MIRA, ASKED, "dev")
    await desk.revise(MIRA, desk.chat.newest_id, KILN, "dev")
    await desk.stump(TOBIN, "well?", wording=ASKED)
    asked = desk.chat.newest_id
    await desk.say(TOBIN, "yes")
    await desk.revise(TOBIN, asked, "SECRETunseen")
    [line] = await desk.listed()
    assert KILN in line
    assert "SECRET" not in await stored(desk)


async def test_forget_finds_words_that_only_the_question_has(desk):
    await desk.stump(MIRA, "well?", wording=ASKED)
    await desk.say(MIRA, "yes")
    assert ASKED in await desk.say(MIRA, "/forget SECRETglaze")
    await desk.say(MIRA, "/forget yes")
    assert await desk.listed() == []


@pytest.mark.parametrize("removal", [["/forget SECRETlead", "/forget yes"], ["/forget all yes"]])
async def test_each_person_exports_and_erases_their_own_part(desk, tmp_path, removal):
    asked = await desk.answered(MIRA, ASKED, "Surely.", "dev")
    await desk.react(TOBIN, asked, "down", "dev")
    typed = f"/questions answer {await desk.first_id()} It has SECRETlead."
    await desk.moderate(typed, name="SECRETname")
    await desk.relayed()

    assert [one["text"] for one in (await exported(desk, MIRA))["questions"]] == [ASKED]
    voter, moderator = [await exported(desk, user) for user in (TOBIN, MODERATOR)]
    assert [vote["thumb"] for vote in voter["votes"]] == ["down"]
    assert moderator["answers_as_moderator"] == ["It has SECRETlead."]
    assert ASKED not in str([voter, moderator])
    saved = await report(desk.world.home.path, "backup", tmp_path / "saved.tar.gz")
    assert (saved["rows"]["questions"], saved["rows"]["votes"]) == (1, 1)

    for text in removal:
        await desk.say(MODERATOR, text)
    assert "SECRETlead" not in await stored(desk) and "SECRETname" not in await stored(desk)


async def test_erasing_a_voter_unlists_what_only_they_had_listed(desk):
    await desk.react(TOBIN, await desk.answered(MIRA, ASKED, "Surely.", "dev"), "down", "dev")
    await desk.say(TOBIN, "/forget all yes")
    assert await stored(desk) == "[]"
    assert await desk.world.rows("SELECT * FROM votes") == []
