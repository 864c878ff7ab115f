"""The My memory page."""

import asyncio
import json

import pytest
from playwright.async_api import expect

from gateway.access.actor import OPERATOR
from gateway.services.portraits import PortraitService
from tests.fakes.loopback import until
from tests.fakes.model import Answer, blocks
from tests.gateway.communities.server import MIRA, TOBIN
from tests.gateway.dashboard.forms import agree
from tests.gateway.moderation.people import link
from tests.world import ADMIN

HOSTILE = "</textarea><script>alert(1)</script> **שלום** " + "x" * 400
DIRECT = f"dm:discord:{MIRA}"
DEV = "group:discord:server:dev"


@pytest.fixture
async def known(site):
    """The bot takes Mira for a nurse: in her direct chat, in #dev and in the community."""

    def conclude(request):
        fields = dict.fromkeys(request.schema["properties"], "Is a nurse. Keeps bees.")
        return json.dumps(fields | {"summary": "They spoke.", "assistant": "Be brief."})

    site.server.model.writer = conclude
    for group in (None, "dev"):
        await site.server.say(MIRA, "I work night shifts", group)
    await site.world.go_idle()
    return site


def cards(answer):
    """Return what each card of learned things says, by its heading."""
    return {card.h3.text: card.get_text(" ", strip=True) for card in answer.page.select("article")}


def offer_in(answer):
    return answer.page.select_one('[name="offer"]')["value"]


async def test_a_member_sees_corrects_downloads_and_erases(known, visit):
    tab = await visit(MIRA, viewport={"width": 390, "height": 800})
    await tab.get_by_role("textbox", name="Your profile").fill("Call me Mi.")
    await tab.get_by_role("button", name="Save the profile").click()
    assert "Call me Mi." in await known.server.prompt(MIRA, "my locker word is quince", "dev")

    card = tab.get_by_role("article").filter(has_text="Only you")
    await card.get_by_text("Correct something here").press("Enter")
    await card.get_by_label("The wrong words").fill("nurse")
    await card.get_by_label("The right words").fill("teacher")
    await card.get_by_role("button").click()
    await expect(card).to_contain_text("Is a teacher.")
    assert await tab.locator("html").evaluate("page => page.scrollWidth") == 390

    await tab.get_by_label("Forget a subject").fill("quince")
    await tab.keyboard.press("Enter")
    await expect(tab.get_by_text("my locker word is quince")).to_be_visible()
    await tab.get_by_role("button", name="Forget these").click()
    await expect(tab.get_by_role("status")).to_have_text("That's forgotten.")

    async with tab.expect_download() as download:
        await tab.get_by_role("button", name="Download").click()
    export = (await (await download.value).path()).read_text()
    assert "night shifts" in export and "quince" not in export

    await tab.get_by_role("button", name="Clear").click()
    await tab.get_by_role("button", name="Clear the profile").click()
    await expect(tab.get_by_role("textbox", name="Your profile")).to_be_empty()

    await tab.get_by_role("button", name="Erase").click()
    await tab.get_by_role("button", name="Erase everything").click()
    await expect(tab.get_by_role("heading")).to_have_text("You are signed out")
    await until(lambda: not known.world.files_with("night shifts"), 30)


async def test_each_item_says_who_can_see_it(known):
    await known.server.use(MIRA, None, "memory", action="add", target="user", content="Likes tea")
    shown = cards(await (await known.sign_in(MIRA, "general")).get("/memory"))
    assert list(shown) == ["In our direct chat", "In the community garden", "In #dev"]
    for text, readers in zip(
        shown.values(), ["Only you", "whole community", "That chat"], strict=True
    ):
        assert readers in text and "Is a nurse." in text
    assert "Likes tea" in shown["In our direct chat"] and "Be brief." in shown["In our direct chat"]


async def test_it_is_the_owners_alone(known):
    await known.server.say(MIRA, "/profile SECRETprofile")
    for user, group in [(TOBIN, None), (ADMIN, "dev"), (None, None)]:
        other = await known.sign_in(user, group)
        page = await other.get("/memory")
        assert "Nothing to show yet" in page.text and "SECRET" not in page.body
        assert "night shifts" not in (await other.post("/memory/export")).body
        assert "Nothing that I remember" in (await other.post("/memory/find", words="night")).text
        for right in ("spy", ""):
            fields = {"place": DIRECT, "wrong": "nurse", "right": right, "confirmed": "yes"}
            assert (await other.post("/memory/correct", **fields)).status == 422
    assert (await known.server.say(MIRA, "/me")).count("Is a nurse.") == 3


async def test_a_closed_chats_picture_is_shown_only_while_one_can_read_it(known):
    await known.server.say(MIRA, "hello", "staff")
    await known.world.go_idle()
    mira = await known.sign_in(MIRA, "staff")
    assert "In #staff" in cards(await mira.get("/memory"))

    known.server.chat.private["staff"].remove(MIRA)
    await known.server.chat.readers_changed(MIRA)
    page = await mira.get("/memory")
    assert "In #staff" not in cards(page) and "separate picture of you: 1" in page.text
    staff = DEV.replace("dev", "staff")
    answer = await mira.post("/memory/correct", place=staff, wrong="nurse", right="spy")
    assert answer.status == 422 and "can only remove" in answer.text


@pytest.mark.parametrize(
    ("place", "reaches"),
    [
        (DIRECT, ["In our direct chat"]),
        ("", ["In our direct chat"]),
        (DEV, ["In the community garden", "In #dev"]),
        ("community:garden", ["In the community garden", "In #dev"]),
    ],
)
async def test_new_words_go_to_the_item_and_not_to_where_one_signed_in(known, place, reaches):
    mira = await known.sign_in(MIRA, "dev")
    answer = await mira.post("/memory/correct", place=place, wrong="nurse", right="teacher")
    assert [name for name, text in cards(answer).items() if "teacher" in text] == reaches
    assert "nurse" not in answer.text


async def test_a_linked_accounts_picture_is_corrected_too(known):
    await link(known.server, MIRA, TOBIN)
    alt = await known.sign_in(TOBIN)
    answer = await alt.post("/memory/correct", place="community:garden", wrong="bees", right="hens")
    assert "Keeps hens." in cards(answer)["In the community garden"]


async def test_a_removal_is_confirmed_and_a_miss_keeps_what_was_typed(known):
    mira = await known.sign_in(MIRA)
    assert "Remove the sentences" in (await mira.post("/memory/correct", wrong="nurse")).text
    assert "Is a nurse." in (await mira.get("/memory")).text
    answer = await mira.post("/memory/correct", wrong="nurse", confirmed="yes")
    assert "nurse" not in answer.text and "Keeps bees." in answer.text

    for wrong, why in [
        ("baker", "those exact words"),
        (" ", "wrong words"),
        (HOSTILE, "up to 300"),
    ]:
        answer = await mira.post("/memory/correct", place=DEV, wrong=wrong, right="cook")
        assert why in answer.page.select_one("[role=alert]").text
        assert answer.page.select_one('details[open] [name="wrong"]')["value"] == wrong


async def test_hostile_text_stays_text_and_a_long_profile_is_not_lost(site):
    await site.server.use(MIRA, None, "memory", action="add", content=HOSTILE)
    mira = await site.sign_in(MIRA)
    for text, status in [(HOSTILE, 200), (HOSTILE * 2, 422)]:
        answer = await mira.post("/memory/profile", text=text, form="{}")
        assert (answer.status, answer.page.textarea.text) == (status, text)
        assert answer.page.select("script") == []
    found = await mira.post("/memory/find", words="<script>alert")
    assert "Notes" in found.text and found.page.select("script") == []
    assert "a few words" in (await mira.post("/memory/find", words="?!")).text


async def test_only_the_words_that_were_shown_are_forgotten_and_in_no_file_after(site, caplog):
    for word in ("SECRETquince", "SECRETplum"):
        await site.server.say(MIRA, f"I like {word}")
    mira = await site.sign_in(MIRA)
    replaced = offer_in(await mira.post("/memory/find", words="SECRETplum"))
    kept = offer_in(await mira.post("/memory/find", words="SECRETplum"))
    assert "out of date" in (await mira.post("/memory/forget", offer=replaced)).text
    assert "removed nothing" in (await mira.post("/memory/keep", offer=kept)).text
    assert "out of date" in (await mira.post("/memory/forget", offer=kept)).text

    offer = offer_in(await mira.post("/memory/find", words="SECRETquince"))
    assert "forgotten" in (await mira.post("/memory/forget", offer=offer)).text
    await until(lambda: not site.world.files_with("SECRETquince"), 30)
    assert site.world.files_with("SECRETplum") and "SECRET" not in caplog.text


async def test_honchos_conclusions_are_shown_and_its_outage_is_told(site):
    honcho = await site.world.add_honcho(dialectic={"every_turns": 0})
    await site.server.reconfigure()
    await site.server.say(MIRA, "I take insulin")
    await until(lambda: "said: I take insulin" in honcho.dump())
    mira = await site.sign_in(MIRA)
    assert "said: I take insulin" in cards(await mira.get("/memory"))["In our direct chat"]

    honcho.fail(503)
    assert "is missing here" in (await mira.get("/memory")).text
    found = await mira.post("/memory/find", words="insulin")
    assert "haven't searched" in found.text
    assert "again later" in (await mira.post("/memory/forget", offer=offer_in(found))).text


async def test_a_search_and_an_erasure_do_not_load_the_page_as_well(known, monkeypatch):
    mira = await known.sign_in(MIRA)
    monkeypatch.delattr(PortraitService, "portrait")  # which asks Honcho
    assert "night shifts" in (await mira.post("/memory/find", words="night")).text
    assert "You are signed out" in (await agree(mira, await mira.post("/memory/erase"))).text


@pytest.mark.parametrize("route", ["page", "command", "shell"])
async def test_an_erasure_voids_every_pass_of_every_linked_account(site, route):
    await link(site.server, MIRA, TOBIN)
    mira, alt, admin = [await site.sign_in(user) for user in (MIRA, TOBIN, ADMIN)]
    unused = await site.link(MIRA, "dev")

    if route == "page":
        question = await mira.post("/memory/erase")
        assert "all your linked accounts" in question.text
        assert (await mira.post("/memory/erase", confirmed="yes", offer="old")).status == 422
        answer = await mira.post("/memory/erase", confirmed="yes", offer=offer_in(question))
        assert "erased you" in answer.text and f"User{MIRA}" not in answer.body
    elif route == "command":
        await site.server.say(MIRA, "/forget all yes")
    else:
        await site.world.bot.services.privacy.erase_account(OPERATOR, f"discord:{MIRA}")

    assert [(await one.get("/memory")).status for one in (mira, alt, admin)] == [401, 401, 200]
    assert (await mira.post(unused)).status == 410
    keys = await site.world.bot.state.redis.keys("*:dashboard:*")
    kinds = sorted(key.partition("dashboard:")[2][:12] for key in keys)
    assert len(kinds) == 2 and kinds[1] == f"of:discord:{ADMIN}"


async def test_an_erasure_withdraws_the_messages_that_wait(site):
    mira = await site.sign_in(MIRA)
    go_on = asyncio.Event()
    site.server.model.queue.append(Answer(blocks("Noted."), pause=go_on))
    turns = len(site.server.model.turns)
    site.server.chat.post(MIRA, "first SECRETword")
    await until(lambda: len(site.server.model.turns) > turns)
    site.server.chat.post(MIRA, "second SECRETword")
    await until(lambda: site.server.chat.drained)

    await mira.post("/memory/erase", confirmed="yes")
    go_on.set()
    await site.world.settled()
    assert "SECRETword" not in str(await site.world.rows("SELECT text FROM messages"))
    await until(lambda: not site.world.files_with("SECRETword"), 30)
