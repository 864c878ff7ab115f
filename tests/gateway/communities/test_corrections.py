"""Whatever /me shows can be corrected or removed, at once."""

import json

import pytest

from agent_core.audience import Place
from agent_core.memory.corrections import Correction
from tests.fakes.model import tool
from tests.gateway.communities.server import MIRA, TOBIN


@pytest.fixture
async def known(server):
    """The bot has concluded, in every chat, what nobody said in those words."""

    def conclude(request):
        fields = dict.fromkeys(request.schema["properties"], "Is a nurse. Runs a nursery.")
        return json.dumps(
            fields | {"summary": "They spoke. They are a nurse.", "assistant": "Be brief."}
        )

    server.model.writer = conclude
    for user, group in [(MIRA, None), (MIRA, "dev"), (TOBIN, "dev")]:
        await server.say(user, "I work night shifts", group)
    await server.world.go_idle()
    for group in (None, "support"):
        assert "Is a nurse." in await server.prompt(MIRA, "hello", group)
    return server


async def test_me_says_who_can_see_each_thing(known):
    me = await known.say(MIRA, "/me")
    assert "as I see it (used only in our direct chat)" in me
    assert "(used wherever you speak in `garden`, and in our direct chat)" in me
    assert "(used only in `#dev`)" in me


@pytest.mark.parametrize("in_plain_words", [True, False])
async def test_a_correction_in_a_direct_chat_shows_at_once_and_stays_there(known, in_plain_words):
    if in_plain_words:
        known.model.queue.append(tool("correct_memory", wrong="Nurse", right="teacher"))
        await known.say(MIRA, "no, I teach")
    else:
        assert "Corrected" in await known.say(MIRA, "/me correct nurse -> teacher")

    assert "Is a teacher. Runs a nursery." in await known.say(MIRA, "/me")
    direct = await known.prompt(MIRA, "hello")
    assert "Is a teacher." in direct
    in_channel = await known.prompt(MIRA, "hello", "support")
    assert "Runs a nursery." in in_channel
    assert "teacher" not in in_channel
    assert "Is a nurse." not in in_channel
    assert "a nurse." not in direct
    assert "Is a nurse." in await known.prompt(TOBIN, "hello", "general")


async def test_a_correction_in_an_open_chat_reaches_the_community_until_it_is_undone(known):
    known.model.queue.append(tool("correct_memory", wrong="nurse", right="teacher"))
    await known.say(MIRA, "no, I teach", "dev")
    assert "Is a teacher." in await known.prompt(MIRA, "hello", "support")
    await known.say(MIRA, "and the weather?", "dev")
    await known.say(MIRA, "/undo", "dev")
    me = await known.say(MIRA, "/me")
    assert "Is a nurse" not in me
    assert "Is a teacher" in me.partition("`#dev`")[2]

    await known.say(MIRA, "/undo", "dev")
    assert "teacher" not in await known.say(MIRA, "/me")


@pytest.mark.parametrize("typed", [["/me remove nurse"], ["/forget nurse", "/forget yes"]])
async def test_a_removed_conclusion_is_not_written_again(known, typed):
    for command in typed:
        await known.say(MIRA, command)
    await known.world.bot.idle_sessions.sweep()
    await known.world.settled()
    me = await known.say(MIRA, "/me")
    assert "Runs a nursery." in me
    assert "Is a nurse." not in me + await known.prompt(MIRA, "hello", "support")
    assert "Is a nurse." in await known.say(TOBIN, "/me", "dev")


async def test_the_profile_is_corrected_too(apart):
    await apart.say(MIRA, "/profile Answer in Japanese.")
    assert "changed your profile" in await apart.say(MIRA, "/me correct japanese -> French")
    assert "Answer in French." in await apart.prompt(MIRA, "hello", "dev")


@pytest.mark.parametrize(
    ("wrong", "before", "after"),
    [
        ("Ana", "Ana llega mañana.", "X llega mañana."),
        ("врач", "Врач, врачебный стаж.", "X, врачебный стаж."),
        ("看護師", "彼女は看護師です。", "彼女はXです。"),
        ("Python", "Pythonが好き。", "Xが好き。"),
        ("C++", "Likes C++.", "Likes X."),
        ("night  shifts", "Works night\nshifts", "Works X"),
    ],
)
def test_only_whole_words_are_replaced_in_any_script(wrong, before, after):
    assert Correction(wrong, "X", Place("")).replace_in(before) == after


async def test_a_note_is_corrected_too(apart):
    await apart.use(MIRA, None, "memory", action="add", target="user", content="Is a nurse")
    await apart.say(MIRA, "/me correct nurse → teacher")
    assert "Is a teacher" in await apart.prompt(MIRA, "hello")


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("correct baker -> cook", "those exact words"),
        ("correct nurse", "OLD -> NEW"),
        ("correct -> cook", "OLD -> NEW"),
        ("remove", "OLD -> NEW"),
    ],
)
async def test_a_correction_that_changes_nothing_says_so(apart, typed, words):
    assert words in await apart.say(MIRA, f"/me {typed}")
