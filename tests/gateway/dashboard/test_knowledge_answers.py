"""The Knowledge page: its vetted answers."""

from playwright.async_api import expect

from agent_core.archive.vetted_answers import Wording
from agent_core.audience import EVERYBODY, Place
from agent_core.knowledge import answers
from tests.gateway.communities.server import MIRA, TOBIN
from tests.gateway.knowledge.test_answers import ASKED, BY_TOBIN
from tests.gateway.moderation.people import MOD
from tests.world import ADMIN

GARDEN = Place.community("garden")


def listed(answer):
    return [row.get_text(" ", strip=True) for row in answer.page.select("li.answer")]


def offered(answer):
    return [option.text for option in answer.page.select("[action$=add] option")]


async def test_a_moderator_adds_changes_and_deletes_an_answer(site, visit):
    tab = await visit(MOD, "general")
    await tab.goto("/knowledge")
    await tab.get_by_text("Add an answer").press("Enter")
    await tab.get_by_label("Word it as people ask it").fill(ASKED)
    await tab.get_by_label("Answer text").fill("SECRETtwelve hours.\n<b>Really</b>")
    await tab.get_by_role("button", name="Save the answer").click()
    await expect(tab.get_by_role("listitem")).to_contain_text("<b>Really</b> Every chat of garden")
    assert "SECRETtwelve" in await site.server.prompt(TOBIN, ASKED, "support")

    await tab.get_by_role("button", name="Change answer 1").click()
    await expect(tab.get_by_label("Answer text")).to_have_value(
        "SECRETtwelve hours.\n<b>Really</b>"
    )
    await tab.get_by_label("Answer text").fill("SECRETsix hours.")
    await tab.get_by_role("button", name="Save the answer").click()
    await expect(tab.get_by_role("status")).to_have_text("Changed.")
    assert f"`{ASKED}` → `SECRETsix hours.`" in await site.server.say(MOD, "/answer", "dev")

    await tab.get_by_role("button", name="Delete answer 1").click()
    await tab.get_by_role("button", name="Delete the answer").click()
    await expect(tab.get_by_text("There are no vetted answers yet")).to_be_visible()
    assert "SECRET" not in await site.server.prompt(MIRA, ASKED, "support")


async def test_each_says_where_it_is_used_and_a_closed_chats_stays_with_its_readers(site):
    await site.server.say(ADMIN, "/answer SECRETstaff pay.", "staff")
    await site.server.say(ADMIN, "/answer Open pay.", "dev")
    await site.server.say(ADMIN, "/answer Everywhere.")
    admin = await site.sign_in(ADMIN, "general")
    everywhere, opened, closed = listed(await admin.get("/knowledge"))
    assert "Everybody" in everywhere and "Every chat of garden" in opened
    assert "Only those who can read #staff" in closed

    for client in (await site.sign_in(MOD, "general"), await site.sign_in(None)):
        pages = [await client.post("/knowledge/filter", words=words) for words in ("pay", "1")]
        assert [len(listed(page)) for page in pages] == [1, 0]
        refusals = [
            await client.post("/knowledge/edit", id=1),
            await client.post("/knowledge/change", id=1, text="Mine"),
            await client.post("/knowledge/delete", id=1),
            await client.post("/knowledge/delete", id=1, confirmed="yes"),
        ]
        assert all("There is no answer 1" in refusal.text for refusal in refusals)
        assert not any("SECRET" in page.body for page in pages + refusals)
    assert "SECRETstaff" in (await admin.get("/knowledge")).text


async def test_only_an_admin_writes_for_everybody(site):
    await site.server.say(ADMIN, "/answer Everywhere.")
    moderator = await site.sign_in(MOD, "general")
    assert "Only an admin can change it" in listed(await moderator.get("/knowledge"))[0]
    for action in ("change", "delete"):
        answer = await moderator.post(f"/knowledge/{action}", id=1, text="Mine", confirmed="yes")
        assert "Only an admin can do that" in answer.text
    for place in (EVERYBODY, "community:shed", f"dm:instant:{MOD}", ""):
        assert (await moderator.post("/knowledge/add", place=place, text="Mine")).status == 422
    assert await site.world.rows("SELECT text FROM vetted_answers") == [("Everywhere.",)]


async def test_the_fewest_readers_are_offered_first(site):
    async def choices(user, group=None):
        return offered(await (await site.sign_in(user, group)).get("/knowledge"))

    assert await choices(MOD, "general") == ["Every chat of garden"]
    assert await choices(None) == await choices(ADMIN) == ["Every chat of garden", "Everybody"]
    assert (await choices(ADMIN, "staff"))[0].startswith("Only ")


async def test_a_group_in_no_community_has_its_own(site):
    await site.server.say(ADMIN, "/community off", "general")
    admin = await site.sign_in(ADMIN, "general")
    page = await admin.get("/knowledge")
    assert len(offered(page)) == 2
    own = page.page.select_one("[action$=add] option")["value"]
    saved = await admin.post("/knowledge/add", place=own, question=ASKED, text="SECRETtwelve.")
    assert "Only " in listed(saved)[0]
    assert "SECRET" in await site.server.prompt(TOBIN, ASKED, "general")
    assert "SECRET" not in await site.server.prompt(TOBIN, ASKED, "dev")


async def test_what_was_typed_comes_back_with_a_refusal(site):
    moderator = await site.sign_in(MOD, "general")
    for action, question, text, cause in [
        ("add", "x" * 501, "</textarea>שלום", "up to 500"),
        ("add", '"Why?', "x" * 6001, "up to 6,000"),
        ("add", "Why?", "", "needs some text"),
        ("change", "Why?", "Because.", "may have been deleted"),
    ]:
        more = {"id": 7} if action == "change" else {"place": GARDEN}
        answer = await moderator.post(f"/knowledge/{action}", question=question, text=text, **more)
        assert answer.status == 422 and cause in answer.text
        form = answer.page.select_one(f"[action$={action}]")
        assert (form.select_one("[name=question]")["value"], form.textarea.text) == (question, text)


async def test_a_form_that_is_sent_twice_saves_once(site):
    operator = await site.sign_in(None)
    for text in ("One.", "One.", "Two."):
        answer = await operator.post("/knowledge/add", place=GARDEN, text=text, request="same")
    assert len(listed(answer)) == 2


async def test_words_that_are_not_changed_stay_their_writers(site):
    await site.server.say(ADMIN, "/answer", "general", quote=BY_TOBIN)
    moderator = await site.sign_in(MOD, "general")
    answer = await moderator.post("/knowledge/change", id=1, question=ASKED, text=BY_TOBIN.text)
    assert "by Tobin checked by" in listed(answer)[0]
    await site.server.say(ADMIN, f"/block {TOBIN}")
    assert "Not used while its author is blocked" in (await moderator.get("/knowledge")).text


async def test_many_are_paged_and_found_by_words_or_number(site):
    def add(tx):
        for number in range(1, 41):
            text = "Firing kilns" if number % 2 else "窯を冷却します。"
            wording = Wording(f"Topic t{number}?", text, "", "", "", "", "", at=number)
            answers.add(tx, str(number), GARDEN, wording)

    await site.world.bot.archive.write(add)
    moderator = await site.sign_in(MOD, "general")
    for page, first, count in [("2", 25, 15), ("999", 10, 10), ("-1", 40, 15), ("²", 40, 15)]:
        rows = listed(await moderator.get("/knowledge", params={"page": page}))
        assert rows[0].startswith(f"Topic t{first}?") and len(rows) == count

    for words, count in [("KILN fired", 15), ("冷却", 15), ("t7 kiln", 1), ("#8", 1), ("%", 0)]:
        assert len(listed(await moderator.post("/knowledge/filter", words=words))) == count
    last = await moderator.post("/knowledge/filter", words="kiln", page=2)
    assert len(listed(last)) == 5 and "20 answers" in last.text
    assert not last.page.select("[href*=kiln], [action*=kiln]")
    assert "`/answer list 3` shows older" in await site.server.say(MOD, "/answer list 2", "dev")
