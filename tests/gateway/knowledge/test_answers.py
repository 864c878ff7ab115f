"""/answer: saving, using, changing and erasing vetted answers."""

import json

import pytest

from adapters.messages import Quote, Sender
from tests.fakes.instant import PLATFORM
from tests.fakes.loopback import until
from tests.gateway.communities.server import MIRA, TOBIN
from tests.gateway.knowledge.test_turns import citing
from tests.world import ADMIN

ASKED = "How long does the kiln cool?"
SAVE = f"/answer {ASKED} Wait SECRETtwelve hours."
BY_TOBIN = Quote("90", Sender(PLATFORM, str(TOBIN), "Tobin"), "The kiln cools in SECRETtwelve.")


@pytest.fixture
def database_url(any_database_url):
    return any_database_url


def bots_answer(to):
    return Quote(f"to-{to}", Sender(PLATFORM, "bot"), "", from_assistant=True)


async def test_it_is_used_all_over_the_community_and_cited_with_its_author(server):
    await server.say(TOBIN, "the kiln cools in one hour, how long else", "dev")
    assert "in every chat of `garden`" in await server.say(ADMIN, SAVE, "general", name="Noor")
    server.model.queue.append(citing("Twelve hours [REF]."))
    answer = await server.say(MIRA, "how long does my kiln need to cool", "support")
    assert answer == "Twelve hours.\n\nSources:\n- Vetted answer 1, by `Noor`"
    assert f'vetted_by="Noor" question="{ASKED}">Wait' in server.model.turns[-1].newest


async def test_it_goes_before_the_documents(server, shelve):
    await shelve({f"{n}.md": f"# {ASKED}\nThe kiln cools long." for n in range(5)})
    await server.say(ADMIN, "/answer The kiln takes long to cool: SECRETtwelve hours.", "general")
    await server.say(MIRA, ASKED, "support")
    assert "SECRETtwelve" in server.model.turns[-1].newest.split("</passage>")[0]


async def test_one_from_a_closed_chat_stays_there_and_follows_its_opening(server):
    assert "people who can read" in await server.say(ADMIN, SAVE, "staff")
    assert "SECRET" not in await server.prompt(TOBIN, ASKED, "support")
    assert "SECRET" not in await server.prompt(TOBIN, ASKED)
    assert "no vetted answers" in await server.say(ADMIN, "/answer", "support")
    assert "SECRETtwelve" in await server.prompt(MIRA, ASKED)
    await server.say(ADMIN, "/community open #staff")
    assert "SECRETtwelve" in await server.prompt(TOBIN, ASKED, "support")


async def test_a_reply_saves_an_answer_or_answers_a_question(server):
    await server.say(ADMIN, "/answer", "general", quote=BY_TOBIN, name="Noor")
    question = Quote("91", Sender(PLATFORM, str(MIRA), "Mira"), "Which clay?")
    await server.say(ADMIN, "/answer delete the old one? Yes.", "general", quote=question)
    server.model.queue.append("Cone six.")
    await server.say(MIRA, "Which cone?", "general")
    await server.say(ADMIN, "/answer", "general", quote=bots_answer(4))
    await server.say(ADMIN, "/answer Cone ten.", "general", quote=bots_answer(4))

    listed = await server.say(ADMIN, "/answer list", "general")
    assert "- 4: `Which cone?` → `Cone ten.`\n- 3: `Which cone?` → `Cone six.`" in listed
    assert "2: `Which clay?` → `delete the old one? Yes.`" in listed
    assert "by `Tobin`, checked by `Noor`" in await server.say(ADMIN, "/answer show 1", "dev")


async def test_a_changed_or_deleted_answer_is_not_served_from_the_chat_either(server):
    await server.say(ADMIN, SAVE, "general")
    server.model.queue.append("Hello. Wait SECRETtwelve hours.")
    await server.say(MIRA, ASKED, "support")

    assert await server.say(ADMIN, "/answer edit 1 Wait SECRETsix hours.", "dev") == "Changed."
    prompt = await server.prompt(TOBIN, ASKED, "support")
    assert "SECRETsix" in prompt and "Hello." in prompt
    assert "SECRETtwelve" not in prompt

    assert await server.say(ADMIN, "/answer delete 1", "dev") == "Deleted."
    assert "SECRET" not in await server.prompt(TOBIN, ASKED, "support")


async def test_a_reply_that_cited_it_goes_and_an_unrelated_one_stays(server):
    await server.say(ADMIN, "/answer Dogs are allowed at a glaze firing.", "general")
    server.model.queue += [citing("Yes, bring SECRETRex [REF]."), "Dip the pot in glaze twice."]
    await server.say(MIRA, "are dogs allowed?", "support")
    await server.say(MIRA, "and the pot?", "support")
    await server.say(ADMIN, "/answer edit 1 Dogs are not allowed.", "general")
    prompt = await server.prompt(TOBIN, "are dogs allowed?", "support")
    assert "SECRETRex" not in prompt
    assert "in glaze twice" in prompt


async def test_a_slip_of_the_keyboard_saves_nothing(server):
    for typed in ("remove 1", "delete 1 2", "edit 1: foo", "list all", "delete", "3"):
        assert "saved nothing" in await server.say(ADMIN, f"/answer {typed}", "general")


async def test_in_a_thread_its_first_message_is_the_question(server):
    await server.say(MIRA, "Which clay?", "general")
    await server.say(ADMIN, "/answer Stoneware.", "general", thread=2)
    assert "`Which clay?` → `Stoneware.`" in await server.say(ADMIN, "/answer", "general")


async def test_who_may_do_what(server):
    await server.reconfigure(platforms={PLATFORM: {"moderators": True}})
    assert "every chat" in await server.say(ADMIN, SAVE)
    assert "Only an admin or" in await server.say(MIRA, SAVE, "general")
    assert "Only an admin can" in await server.say(MIRA, "/answer delete 1", "dev", moderator=True)
    assert "up to 6,000" in await server.say(ADMIN, "/answer " + "x" * 6001)
    assert "needs some text" in await server.say(ADMIN, "/answer edit 1")
    await server.say(TOBIN, "/listen out")
    assert "not to keep" in await server.say(ADMIN, "/answer", "general", quote=BY_TOBIN)


@pytest.mark.parametrize("command", ["/forget SECRETtwelve", "/forget all"])
async def test_its_author_can_export_and_erase_it(server, command):
    await server.say(ADMIN, "/answer", "general", quote=BY_TOBIN)
    server.model.queue.append("It is SECRETtwelve.")
    await server.say(MIRA, "when does the kiln cool?", "support")
    await server.say(TOBIN, "/export")
    (exported,) = json.loads(server.chat.uploads(TOBIN)[0].content)["vetted_answers"]
    assert exported["answer"] == BY_TOBIN.text

    await server.say(TOBIN, command)
    await server.say(TOBIN, "/forget all yes" if command.endswith("all") else "/forget yes")
    assert "SECRET" not in await server.prompt(MIRA, "when does the kiln cool?", "support")
    await until(lambda: not server.world.files_with("SECRETtwelve"))


async def test_it_outlives_its_asker_but_not_their_words(server):
    question = Quote("91", Sender(PLATFORM, str(MIRA), "Mira"), "Is SECRETmine clay safe?")
    await server.say(ADMIN, "/answer All clay is safe.", "general", quote=question)
    await server.say(MIRA, "/forget all yes")
    assert "- 1: `All clay is safe.`" in await server.say(ADMIN, "/answer", "general")


async def test_a_copy_of_the_bots_answer_loses_what_its_source_forgets(server):
    await server.say(TOBIN, "the kiln firmware needs SECRETfix", "dev")
    server.model.queue.append("Good question. It needs SECRETfix.")
    await server.say(MIRA, "what does the kiln firmware need?", "support")
    await server.say(ADMIN, "/answer", "support", quote=bots_answer(3))
    await server.say(TOBIN, "/forget all yes")
    assert "`Good question. …`" in await server.say(ADMIN, "/answer", "general")


async def test_a_block_hides_it_and_a_reset_erases_it(server):
    await server.say(ADMIN, "/answer", "general", quote=BY_TOBIN)
    await server.say(ADMIN, f"/block {TOBIN}")
    assert "SECRET" not in await server.prompt(MIRA, "when does the kiln cool?", "support")
    await server.say(ADMIN, "/memory reset yes", "general")
    assert await server.world.rows("SELECT text FROM passages") == []
