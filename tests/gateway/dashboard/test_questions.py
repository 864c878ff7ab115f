"""The Questions page: answering, correcting and retracting with no chat command."""

import pytest
from playwright.async_api import expect

from gateway.services import answers
from gateway.services.questions import QuestionService
from tests.fakes.instant import PLATFORM, Instant
from tests.gateway.communities.server import MIRA, TOBIN
from tests.gateway.dashboard.asking import (
    RIGHT,
    WRONG,
    answer_id,
    desk_of,
    question_ids,
    relays,
    stored,
    voted_down,
)
from tests.gateway.moderation.people import MOD
from tests.gateway.questions.desk import KILN
from tests.world import ADMIN

LATEST = "/questions?view=answers"
HOSTILE = '<img src=/x> **b** "><script>x</script> \u202eمرحبا ' + "w" * 400


@pytest.fixture
def desk(site):
    return desk_of(site)


def headings(answer):
    return [heading.get_text() for heading in answer.page.select("article h2")]


# The main jobs, in a browser


async def test_a_moderator_corrects_a_voted_down_answer_in_one_form(desk, visit):
    await voted_down(desk, MIRA, KILN, WRONG, "dev")
    await desk.stump(TOBIN, "how can I reset the kiln controller", "support")
    tab = await visit(MOD, "general")
    await tab.get_by_role("link", name="Questions").click()
    await expect(tab.get_by_role("article")).to_contain_text(["2 people"])
    await expect(tab.get_by_text(WRONG)).to_be_visible()

    await tab.get_by_text("Write an answer").press("Enter")
    await tab.get_by_label("Your answer").fill(RIGHT)
    await tab.get_by_role("button", name="Send the answer").press("Enter")
    await tab.get_by_role("button", name="Go back").press("Enter")
    await expect(tab.get_by_label("Your answer")).to_have_value(RIGHT)
    await expect(tab.get_by_label("Your answer")).to_be_in_viewport()
    await expect(tab.get_by_text(WRONG)).to_be_visible()
    await tab.get_by_role("button", name="Send the answer").press("Enter")
    await tab.get_by_role("button", name="Send and retract").press("Enter")
    await expect(tab.get_by_role("status")).to_contain_text("2 people who asked. I've saved it")
    await expect(tab.get_by_text("No question is waiting")).to_be_visible()

    await desk.relayed()
    for group in ("dev", "support"):
        [sent] = relays(desk, group=group)
        assert sent.startswith(f"`User{MOD}`") and sent.endswith(RIGHT)
    prompt = await desk.prompt(TOBIN, KILN, "general")
    assert "RIGHTbutton" in prompt and "SECRETwrong" not in prompt


async def test_the_operator_corrects_on_a_phone_what_nobody_voted_down(desk, visit):
    await desk.answered(MIRA, KILN, WRONG, "dev")
    await desk.answered(MIRA, HOSTILE, HOSTILE * 3, "support")
    tab = await visit(None, viewport={"width": 390, "height": 800})
    await tab.goto("/questions")
    await tab.get_by_role("link", name="latest answers").click()
    await expect(tab.get_by_role("article")).to_have_count(3)  # one is the fixture's hello
    assert await tab.evaluate("document.documentElement.scrollWidth") == 390
    await tab.get_by_role("combobox").select_option(label="#dev")
    await tab.get_by_role("button", name="Show").click()

    await expect(tab.get_by_role("article")).to_have_count(1)
    await tab.get_by_text("Correct it").click()
    await tab.get_by_role("textbox", name="Your answer").first.fill(RIGHT)
    await tab.get_by_label("Your name").fill("The garden team")
    await tab.get_by_role("button", name="Send the answer").click()
    await tab.get_by_role("button", name="Send and retract").click()
    await expect(tab.get_by_role("article")).to_contain_text("Retracted")
    await expect(tab.get_by_role("article")).to_contain_text(RIGHT)

    await desk.relayed()
    [sent] = relays(desk, group="dev")
    assert sent.startswith("`The garden team`, a moderator")
    prompt = await desk.prompt(TOBIN, KILN, "general")
    assert "RIGHTbutton" in prompt and "SECRETwrong" not in prompt


# The list


async def test_a_question_can_be_set_apart_and_dismissed(site, desk):
    await desk.stump(MIRA, "Where is the clay kept?", "dev")
    await desk.stump(MIRA, KILN, "dev")
    await desk.stump(TOBIN, "How do I not reset the kiln controller?", "support")
    clay, _, unlike = await question_ids(desk)
    moderator = await site.sign_in(MOD, "general")
    listed = await moderator.get("/questions")
    assert headings(listed) == [KILN, "Where is the clay kept?"]
    assert listed.page.select("article a[href^='https://chat.example/support/']")

    assert len(headings(await moderator.post("/questions/split", id=unlike))) == 3
    before = await stored(desk)
    assert "Dismiss 1 question?" in (await moderator.post("/questions/dismiss", id=clay)).text
    assert await stored(desk) == before
    left = await moderator.post("/questions/dismiss", id=clay, confirmed="yes")
    assert headings(left) == [KILN, "How do I not reset the kiln controller?"]


async def test_both_lists_have_pages(site, desk):
    for number in range(21):
        await desk.stump(200 + number, f"What is error {number}?", "dev")
    moderator = await site.sign_in(MOD, "general")
    for path, last in [("/questions?", "error 20?"), (f"{LATEST}&", "hello")]:
        first = await moderator.get(f"{path}page=²")
        assert len(headings(first)) == 20
        second = await moderator.get(first.page.select_one("[rel=next]")["href"])
        assert headings(second)[-1].endswith(last)
        assert headings(await moderator.get(f"{path}page=99")) == headings(second)


async def test_peoples_and_the_models_words_stay_text(site, desk):
    await voted_down(desk, MIRA, HOSTILE, HOSTILE * 3, "dev")
    moderator = await site.sign_in(MOD, "general")
    [id] = await question_ids(desk)
    typed = "\n</textarea>" + HOSTILE * 10
    refused = await moderator.post("/questions/answer", id=id, text=typed, wording=HOSTILE)
    assert "1 to 4000 characters" in refused.text
    assert refused.page.select_one("details[open] textarea").get_text() == f"\n{typed}"
    for answer in (refused, await moderator.get(LATEST)):
        assert HOSTILE in headings(answer) and HOSTILE * 3 in answer.text
        assert not answer.page.select("main img, script")


async def test_a_silent_platform_is_owned_up_to(site, desk):
    await desk.stump(MIRA, KILN, "dev")
    operator = await site.sign_in(None)
    assert "may be missing" not in (await operator.get("/questions")).text
    desk.chat.is_down = True
    await desk.chat.readers_changed()
    listed = await operator.get("/questions")
    assert "may be missing" in listed.text and headings(listed) == []


async def test_a_group_in_no_community_has_only_its_own(site, desk):
    await desk.reconfigure(communities={"garden": []})
    await voted_down(desk, MIRA, KILN, WRONG, "dev")
    await voted_down(desk, MIRA, "SECRETasked?", "SECRETsaid.", "support")
    admin = await site.sign_in(ADMIN, "dev")
    for path in ("/questions", LATEST):
        answer = await admin.get(path)
        assert headings(answer) == [KILN] and "SECRETsaid" not in answer.body
    await admin.post("/questions/retract", retract=await answer_id(desk, WRONG), confirmed="yes")
    assert await answer_id(desk, WRONG) is None

    in_private = await (await site.sign_in(ADMIN)).get("/questions")
    assert headings(in_private) == [] and "in no community" in in_private.text


# Privacy


@pytest.mark.parametrize("who", [(MOD, "general"), (None, None)], ids=["moderator", "operator"])
async def test_what_a_visitor_cannot_read_is_neither_shown_nor_changed(site, desk, who):
    await voted_down(desk, MIRA, "What is the SECRETsalary?", "SECRETstaff.", "staff")
    await desk.answered(MIRA, "SECRETask", "SECRETthread.", "dev", thread=8, private=True)
    await desk.answered(MIRA, "SECRETask", "SECRETdirect.")
    await desk.answered(MOD, "SECRETask", "SECRETown.")
    visitor = await site.sign_in(*who)
    for place in (
        "",
        f"dm:{PLATFORM}:{MIRA}",
        f"dm:{PLATFORM}:{MOD}",
        "group:discord:server:staff",
    ):
        assert "SECRET" not in (await visitor.get(f"{LATEST}&chat={place}")).body
    listed = await visitor.get("/questions")
    assert "SECRET" not in listed.body and "staff" not in (await visitor.get(LATEST)).body

    before = await stored(desk)
    form = {"text": RIGHT, "name": "Ada", "save": "yes", "confirmed": "yes"}
    [hidden] = await question_ids(desk)
    for action in ("answer", "dismiss", "split"):
        refused = await visitor.post(f"/questions/{action}", id=hidden, **form)
        assert refused.status == 422 and "not on your list" in refused.text
    for text in ("SECRETstaff.", "SECRETthread.", "SECRETdirect.", "SECRETown."):
        id = await answer_id(desk, text)
        for action in ("correct", "retract"):
            refused = await visitor.post(f"/questions/{action}", id=id, retract=id, **form)
            assert "can't find that answer" in refused.text and "SECRET" not in refused.body
    assert await stored(desk) == before


async def test_of_a_direct_chat_only_the_agreed_words_are_shown_and_none_are_saved(site, desk):
    await voted_down(desk, MIRA, f"{KILN} MINEonly", WRONG)
    await desk.say(MIRA, "yes")
    await desk.answered(ADMIN, "SECRETask", "SECRETown.")
    admin = await site.sign_in(ADMIN)
    listed = await admin.get("/questions")
    assert "MINEonly" in listed.text and "can't see or retract" in listed.text
    for body in (listed.body, (await admin.get(LATEST)).body):
        assert "SECRET" not in body and f"User{MIRA}" not in body

    before = await stored(desk)
    form = {"id": (await question_ids(desk))[0], "text": RIGHT, "save": "yes"}
    refused = await admin.post("/questions/answer", wording=" ", **form)
    assert "in your own words" in refused.page.select_one("[role=alert]").get_text()
    assert await stored(desk) == before
    await admin.post("/questions/answer", wording=KILN, **form)
    await desk.relayed()
    assert len(relays(desk, MIRA)) == 1
    prompt = await desk.prompt(TOBIN, KILN, "general")
    assert "RIGHTbutton" in prompt and "MINEonly" not in prompt


async def test_an_answer_is_saved_with_an_open_chats_words_or_stays_in_its_closed_one(site, desk):
    await desk.stump(MIRA, "how do I reset the big kiln controller, SECRETstaff?", "staff")
    await desk.stump(TOBIN, "How to reset the big kiln controller?", "dev")
    await desk.answered(MIRA, "What is the salary?", "Nothing.", "staff")
    admin = await site.sign_in(ADMIN)
    [card] = (await admin.get("/questions")).page.select("article")
    id = card.select_one(".reply [name=id]")["value"]
    await admin.post("/questions/answer", id=id, text=RIGHT, save="yes")
    closed = await answer_id(desk, "Nothing.")
    await admin.post("/questions/correct", id=closed, text="The salary is SECRETpay.", save="yes")
    await desk.relayed()

    prompt = await desk.prompt(TOBIN, "How to reset the big kiln controller?", "general")
    assert "RIGHTbutton" in prompt and "SECRET" not in prompt
    assert "SECRETpay" not in await desk.prompt(TOBIN, "What is the salary?", "general")
    assert "SECRETpay" in await desk.prompt(MIRA, "What is the salary?", "staff")


# Retracting


async def test_a_moderator_of_one_group_retracts_only_there(site, desk):
    """Mira's role is from before the community, and for #dev alone."""
    await desk.reconfigure(communities={"garden": []})
    await desk.say(MIRA, "hi", "dev")
    await desk.say(ADMIN, f"/grant moderator {MIRA}", "dev")
    await desk.say(ADMIN, "/community on garden", "general")
    await voted_down(desk, TOBIN, KILN, WRONG, "support")
    await desk.answered(TOBIN, "Where is the clay?", "Gone.", "dev")
    moderator = await site.sign_in(MIRA, "dev")

    before = await stored(desk)
    form = {"id": (await question_ids(desk))[0], "text": RIGHT, "save": "yes", "confirmed": "yes"}
    ids = f"{await answer_id(desk, 'Gone.')} {await answer_id(desk, WRONG)}"
    refused = await moderator.post("/questions/answer", retract=ids, **form)
    assert "Only a moderator who can write in #support" in refused.text
    assert await stored(desk) == before
    done = await moderator.post("/questions/answer", retract=ids.split()[0], **form)
    assert "I've retracted 1 answer" in done.text and await answer_id(desk, WRONG)


async def test_a_platforms_moderator_retracts_across_their_server(site, desk, monkeypatch):
    async def moderates_space(self, person, space):
        return person.id == str(TOBIN)

    monkeypatch.setattr(Instant, "moderates_space", moderates_space)
    await desk.reconfigure(platforms={PLATFORM: {"moderators": True}})
    await desk.answered(MIRA, KILN, WRONG, "dev", thread=7)
    moderator = await site.sign_in(TOBIN, "general")
    id = await answer_id(desk, WRONG)
    assert "cannot be undone" in (await moderator.post("/questions/retract", retract=id)).text
    assert await answer_id(desk, WRONG) == id
    await moderator.post("/questions/retract", retract=id, confirmed="yes")
    assert await answer_id(desk, WRONG) is None


@pytest.mark.parametrize("who", [(MOD, "general"), (None, None)], ids=["moderator", "operator"])
async def test_an_answer_in_a_pool_can_be_retracted(site, desk, who):
    pooled = {PLATFORM: {"places": {"work": ["dev", "support"]}}}
    await desk.reconfigure(platforms=pooled)
    await desk.answered(MIRA, KILN, WRONG, "dev")
    visitor = await site.sign_in(*who)
    await visitor.post("/questions/retract", retract=await answer_id(desk, WRONG), confirmed="yes")
    assert await answer_id(desk, WRONG) is None


async def test_the_earlier_answer_that_a_wrong_one_repeated_is_offered_next(site, desk):
    await desk.answered(MIRA, KILN, WRONG, "dev")
    await desk.answered(MIRA, KILN, WRONG, "staff")
    await desk.answered(TOBIN, KILN, WRONG, "support")
    moderator = await site.sign_in(MOD, "general")
    last = await answer_id(desk, WRONG)
    done = await moderator.post("/questions/retract", retract=last, confirmed="yes")
    [original] = done.page.select(".originals .said")
    assert "#dev" in original.get_text()
    first = original.select_one("[name=retract]")["value"]
    await moderator.post("/questions/retract", retract=first, confirmed="yes")
    assert "SECRETwrong" not in await desk.prompt(TOBIN, KILN, "general")


# Refusals


async def test_whatever_is_refused_nothing_is_half_done(site, desk, monkeypatch):
    await voted_down(desk, MIRA, KILN, WRONG, "dev")
    wrong = await answer_id(desk, WRONG)
    operator = await site.sign_in(None)
    before = await stored(desk)
    monkeypatch.setattr(answers, "MAX_PER_PLACE", 0)
    good = {"text": RIGHT, "name": "Ada", "save": "yes", "retract": wrong, "confirmed": "yes"}
    for action, id in [("answer", (await question_ids(desk))[0]), ("correct", wrong)]:
        for change, reason in [
            ({}, "Delete one first"),
            ({"text": " \0 "}, "1 to 4000"),
            ({"name": " "}, "Give a name"),
            ({"wording": "x" * 501}, "up to 500 characters"),
            ({"retract": wrong - 1}, "can't find that answer"),  # it is the question
            ({"retract": "1 x"}, "incomplete"),
            ({"retract": " ".join(map(str, range(31)))}, "up to 30"),
        ]:
            refused = await operator.post(f"/questions/{action}", id=id, **good | change)
            assert refused.status == 422 and reason in refused.text
    assert await stored(desk) == before


async def test_a_form_that_is_posted_twice_sends_once_and_loses_no_words(site, desk):
    await desk.stump(MIRA, KILN, "dev")
    await desk.answered(TOBIN, "Where is the clay?", "Gone.", "support")
    moderator = await site.sign_in(MOD, "general")
    for action, id in [
        ("answer", (await question_ids(desk))[0]),
        ("correct", await answer_id(desk, "Gone.")),
    ]:
        await moderator.post(f"/questions/{action}", id=id, text=RIGHT, name="Somebody else")
        again = await moderator.post(f"/questions/{action}", id=id, text="My LONGdraft.")
        assert again.status == 422 and "not sent My LONGdraft." in again.text
    await desk.relayed()
    sent = relays(desk, group="dev") + relays(desk, group="support")
    assert [text.split(",")[0] for text in sent] == [f"`User{MOD}`"] * 2


async def test_a_dismissed_question_can_still_be_corrected(site, desk):
    await voted_down(desk, MIRA, KILN, WRONG, "dev")
    moderator = await site.sign_in(MOD, "general")
    await moderator.post("/questions/dismiss", id=(await question_ids(desk))[0], confirmed="yes")
    await moderator.post("/questions/correct", id=await answer_id(desk, WRONG), text=RIGHT)
    await desk.relayed()
    assert len(relays(desk, group="dev")) == 1


async def test_it_says_so_if_another_moderator_was_a_moment_quicker(site, desk, monkeypatch):
    answer = QuestionService.answer

    async def answer_late(self, actor, id, text, *, name):
        await self.dismiss(actor, id)
        return await answer(self, actor, id, text, name=name)

    monkeypatch.setattr(QuestionService, "answer", answer_late)
    await desk.stump(MIRA, KILN, "dev")
    moderator = await site.sign_in(MOD, "general")
    [id] = await question_ids(desk)
    done = await moderator.post("/questions/answer", id=id, text=RIGHT, save="yes")
    assert "I sent nothing. I've saved it" in done.text
