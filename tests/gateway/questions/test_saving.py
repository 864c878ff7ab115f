"""A moderator's answer can become a vetted one, for those who could read its question."""

from tests.gateway.communities.server import MIRA, TOBIN
from tests.gateway.questions.desk import KILN, MODERATOR
from tests.world import ADMIN

ANSWER = "Hold the SECRETbutton."


async def answer_first(desk, moderator=MODERATOR):
    id = await desk.first_id(user=moderator)
    await desk.moderate(f"/questions answer {id} {ANSWER}", user=moderator)
    await desk.relayed()
    return id


async def test_the_next_asker_is_given_it_and_erasing_the_first_takes_their_words(desk):
    await desk.stump(MIRA, f"{KILN} SECRETmine", "dev")
    id = await answer_first(desk)
    assert "SECRETbutton" not in await desk.prompt(TOBIN, KILN, "support")
    assert "nothing to save" in await desk.moderate(f"/questions save {id}", user=ADMIN)
    for _ in range(2):
        assert "answer 1. I will use it in every chat of" in await desk.moderate(
            f"/questions save {id}"
        )
    assert "SECRETbutton" in await desk.prompt(TOBIN, KILN, "general")
    await desk.say(MIRA, "/forget all yes")
    assert await desk.world.rows("SELECT question, text FROM vetted_answers") == [("", ANSWER)]


async def test_a_closed_chats_stays_with_its_readers(desk):
    await desk.stump(MIRA, KILN, "staff")
    id = await answer_first(desk, ADMIN)
    assert "not open" in await desk.moderate(f"/questions save {id}", user=ADMIN)
    assert "SECRETbutton" not in await desk.prompt(TOBIN, KILN, "general")
    assert "SECRETbutton" in await desk.prompt(MIRA, KILN, "staff")


async def test_a_direct_chats_is_saved_only_in_the_moderators_words(desk):
    await desk.stump(MIRA, "well?", wording=f"{KILN} SECRETmine")
    await desk.say(MIRA, "yes")
    id = await answer_first(desk)
    assert "in your own" in await desk.moderate(f"/questions save {id}")
    await desk.moderate(f"/questions save {id} {KILN}")
    prompt = await desk.prompt(TOBIN, KILN, "general")
    assert "SECRETbutton" in prompt and "SECRETmine" not in prompt
