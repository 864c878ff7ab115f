"""What moderators see of the list, and where their answers go."""

from agent_core.archive import questions
from agent_core.memory.questions.asking import MAX_WAITING
from gateway.platforms.delivery import SENT_PRIVATELY
from tests.fakes.model import tool
from tests.gateway.communities.server import MIRA, TOBIN
from tests.gateway.questions.desk import KILN, MODERATOR
from tests.world import ADMIN

ANSWER = "Hold the red button.\n\n- for five seconds"


def relays(desk, user=None, group=None):
    return [text for text in desk.chat.texts(user, group) if "red button" in text]


async def test_like_questions_are_grouped_and_counted_most_asked_first(desk):
    await desk.stump(MIRA, "Where is the clay kept?", "dev")
    await desk.stump(MIRA, KILN, "dev")
    await desk.stump(MIRA, KILN, "dev")
    await desk.stump(TOBIN, "hi, how can i reset my kiln's controller please", "support")
    kiln, clay = await desk.listed()
    assert f"`{KILN}` (2 people, 2 wordings, `#dev`) https://chat.example/dev/" in kiln
    assert "clay kept?` (1 person" in clay
    assert desk.chat.texts(group="general")[-1] == SENT_PRIVATELY


async def test_a_group_lists_the_askers_words_and_never_the_models(desk):
    await desk.stump(MIRA, KILN, "dev", wording="SECRETrecalled")
    assert "SECRETrecalled" not in str(await desk.world.rows("SELECT * FROM questions"))
    assert KILN in (await desk.listed())[0]


async def test_a_moderator_sees_only_the_chats_that_they_can_read_now(desk):
    await desk.stump(MIRA, "What is the SECRETsalary?", "staff")
    await desk.stump(MIRA, "Who has the SECRETkey?", "dev", thread=8, private=True)
    assert await desk.listed() == []
    [line] = await desk.listed(user=MIRA)
    assert "SECRETsalary" in line

    hidden = await desk.first_id(user=MIRA)
    for typed in (f"show {hidden}", f"answer {hidden} No.", f"dismiss {hidden}", f"split {hidden}"):
        assert "not on your list" in await desk.moderate(f"/questions {typed}")
    assert "SECRETkey" in await desk.moderate("/questions", "dev", thread=8, private=True)

    desk.chat.private["staff"].remove(MIRA)
    await desk.chat.readers_changed(MIRA)
    assert await desk.listed(user=MIRA) == []
    assert "SECRETsalary" in (await desk.listed(None, ADMIN))[0]


async def test_outside_a_community_each_group_has_its_own_list(apart):
    await apart.stump(MIRA, KILN, "dev")
    assert await apart.listed("general") == []
    assert len(await apart.listed("dev")) == 1


async def test_each_asker_gets_the_answer_once_with_only_their_own_words(desk):
    await desk.stump(MIRA, "how do I reset the big kiln controller, SECRETstaff?", "staff")
    await desk.stump(TOBIN, "reset the big kiln controller?", "dev", thread=7)
    await desk.stump(TOBIN, "How to reset the big kiln controller?", "dev", thread=7)
    await desk.stump(104, "my thing broke", wording="Can I reset the big kiln controller?")
    await desk.say(104, "yes")
    sent_in = []
    desk.chat.on_send = lambda chat, text: sent_in.append((chat.id, chat.thread, text))

    typed = f"/questions answer {await desk.first_id(user=ADMIN)} {ANSWER}"
    assert "3 people" in await desk.moderate(typed, user=ADMIN, name="Ada")
    assert "not on your list" in await desk.moderate(typed, user=ADMIN)
    await desk.relayed()
    got = {(chat, thread): text for chat, thread, text in sent_in if ANSWER in text}
    assert set(got) == {("staff", ""), ("dev", "7"), ("dm104", "")}
    assert len(relays(desk, group="dev")) == 1
    assert all(text.startswith("`Ada`, a moderator") for text in got.values())
    assert [where for where, text in got.items() if "SECRETstaff" in text] == [("staff", "")]
    assert await desk.listed(user=ADMIN) == []


async def test_an_answer_for_a_private_thread_is_addressed_to_one(desk):
    """An adapter falls back on the channel when any other thread is gone."""
    where = {"thread": 8, "private": True}
    await desk.stump(MIRA, KILN, "dev", **where)
    sent_to = {}
    desk.chat.on_send = lambda chat, text: sent_to.update({ANSWER in text: chat})
    await desk.moderate(f"/questions answer 1 {ANSWER}", "dev", **where)
    await desk.relayed()
    assert (sent_to[True].thread, sent_to[True].private_thread) == ("8", True)


async def test_an_answer_is_sent_once_though_it_is_queued_twice(desk, monkeypatch):
    await desk.stump(MIRA, KILN, "dev")
    settle = questions.settle
    tries = []

    def settle_late(tx, done):
        tries.extend(done)
        settle(tx, done if len(tries) > 1 else [])

    monkeypatch.setattr(questions, "settle", settle_late)
    sent = []
    desk.chat.on_send = lambda chat, text: sent.append(text)
    await desk.moderate(f"/questions answer {await desk.first_id()} {ANSWER}")
    await desk.relayed()
    assert len(tries) == 2
    assert sum(ANSWER in text for text in sent) == 1


async def test_a_dismissed_question_is_not_listed_again_by_a_thumbs_down(desk):
    await desk.stump(MIRA, KILN, "dev")
    asked = desk.chat.newest_id
    assert "dropped 1 question" in await desk.moderate(
        f"/questions dismiss {await desk.first_id()}"
    )
    await desk.react(TOBIN, asked, "down", "dev")
    assert await desk.listed() == []


async def test_a_question_that_only_looks_alike_can_be_answered_by_itself(desk):
    await desk.stump(MIRA, KILN, "dev")
    await desk.stump(TOBIN, "How do I not reset the kiln controller?", "support")
    first = int(await desk.first_id())
    assert f"#{first + 1}" in await desk.moderate(f"/questions show #{first}")
    await desk.moderate(f"/questions split {first + 1}")
    await desk.moderate(f"/questions answer {first} {ANSWER}")
    await desk.relayed()
    assert (len(relays(desk, group="dev")), relays(desk, group="support")) == (1, [])
    assert "not reset" in (await desk.listed())[0]


async def test_one_person_cannot_flood_the_list_and_a_long_list_has_pages(desk):
    for number in range(MAX_WAITING + 1):
        await desk.stump(MIRA, f"What is error {number}?", "dev")
    assert "is the limit" in desk.model.turns[-1].results[0]
    others = await desk.answered(TOBIN, "Where is the clay? " + "x" * 900, "Gone.", "dev")
    await desk.react(MIRA, others, "down", "dev")
    assert "page 1 of 1" in await desk.moderate("/questions")

    await desk.react(TOBIN, others, "down", "dev")
    assert "`/questions 2`" in await desk.moderate("/questions")
    assert (await desk.moderate("/questions 2")).count("\n- ") == 1
    assert await desk.world.rows("SELECT MAX(LENGTH(text)) FROM questions") == [(500,)]


async def test_a_blocked_persons_questions_are_hidden(desk):
    await desk.stump(MIRA, KILN, "dev")
    await desk.say(ADMIN, f"/block {desk.chat.account(MIRA)}")
    assert await desk.listed() == []
    await desk.say(ADMIN, f"/allow {desk.chat.account(MIRA)}")
    assert len(await desk.listed()) == 1


async def test_a_moderators_block_hides_a_persons_questions_and_votes(desk):
    await desk.stump(MIRA, "Where is the clay kept?", "dev")
    await desk.stump(MIRA, "well?")
    await desk.say(MIRA, "yes")
    await desk.react(MIRA, await desk.answered(TOBIN, "Why fire it?", "Eh.", "dev"), "down", "dev")
    assert len(await desk.listed()) == 3
    await desk.moderate(f"/block {desk.chat.account(MIRA)}")
    assert await desk.moderate("/questions") == "No question is waiting."


async def test_bad_arguments_are_refused_with_the_usage(desk):
    await desk.stump(MIRA, KILN, "dev")
    id = await desk.first_id()
    for typed in ("nonsense", f"answer {id}", "answer x y", "dismiss", "show " + "9" * 30, "²"):
        assert "/questions answer ID TEXT" in await desk.moderate(f"/questions {typed}")
    assert "4000" in await desk.moderate(f"/questions answer {id} {'x' * 4001}")
    assert "Only an admin" in await desk.say(TOBIN, f"/questions answer {id} No.", "dev")
    assert len(await desk.listed()) == 1


async def test_a_call_that_is_made_twice_lists_one_question(desk):
    desk.model.queue += [tool("ask_moderators"), tool("ask_moderators"), "I don't know."]
    await desk.say(MIRA, KILN, "dev")
    assert await desk.world.rows("SELECT COUNT(*) FROM questions") == [(1,)]


async def test_a_list_says_what_it_cannot_show(apart):
    await apart.stump(MIRA, KILN, "dev")
    assert "send /questions there" in await apart.say(ADMIN, "/questions")
    await apart.say(ADMIN, "/community on garden", "general")
    assert "may be missing" not in await apart.moderate("/questions")
    apart.chat.is_down = True
    await apart.chat.readers_changed(MODERATOR)
    assert "may be missing" in await apart.moderate("/questions")


async def test_a_moderator_is_refused_in_private_and_told_where_to_answer(desk):
    await desk.stump(MIRA, "well?")
    await desk.say(MIRA, "yes")
    id = await desk.first_id()
    assert "in your own group" in await desk.moderate(f"/questions answer {id} Hold it.", None)
    await desk.moderate(f"/questions answer {id} Hold it.")
    assert "asked in a direct chat" in await desk.moderate(f"/questions save {id}")
    assert "asked in a direct chat" not in str(desk.chat.texts(group="general"))


async def test_answering_a_thumbs_down_says_that_the_wrong_answer_still_stands(desk):
    await desk.stump(MIRA, "Where is the glaze?", "dev")
    assert "/retract" not in await desk.moderate(f"/questions answer {await desk.first_id()} Here.")
    asked = await desk.answered(MIRA, KILN, "Kick it.", "dev")
    await desk.react(TOBIN, asked, "down", "dev")
    reply = await desk.moderate(f"/questions answer {await desk.first_id()} Hold the button.")
    assert "/retract" in reply and f"/dev/{asked}" in reply
