import time

import pytest
from playwright.async_api import expect

from agent_core.archive import usage
from agent_core.archive.usage import Payer, Spend
from agent_core.audience import Person, Place
from gateway.access.actor import Actor, Role
from gateway.access.errors import Refusal
from gateway.config.editing import set_keys
from tests.agent_core.archive.asking import ask
from tests.fakes.instant import PLATFORM, SERVER
from tests.fakes.loopback import until
from tests.fakes.model import Failure, tool
from tests.gateway.communities.server import MIRA, TOBIN
from tests.gateway.moderation.people import MOD
from tests.world import ADMIN

DAY = 86400
DIRECT = Place.direct(f"{PLATFORM}:{TOBIN}")


def channel(name):
    return Place.group(PLATFORM, SERVER, name)


async def store(site, place, *, days_ago=0, cost=0, **how):
    at = (time.time() // DAY - days_ago) * DAY

    def write(tx):
        ask(tx, place, at, **how)
        usage.record(tx, Payer(place), Spend(calls=1, cost=cost), at)

    await site.world.bot.archive.write(write)


@pytest.fixture
async def unused(site):
    """The site, without the question that its moderator asked while it was set up."""

    def clear(tx):
        tx.run("UPDATE messages SET turn = ''")
        tx.run("DELETE FROM usage")
        tx.run("DELETE FROM chat_usage")

    await site.world.bot.archive.write(clear)
    return site


@pytest.fixture
async def used(unused):
    await store(unused, channel("dev"), cost=1, wait=4, thumbs=["up", "up", "down"])
    await store(unused, channel("staff"), cost=2)
    await store(unused, Place.group("telegram", "-77"), cost=4)
    await store(unused, DIRECT, cost=8)
    await store(unused, Place.direct(f"{PLATFORM}:{ADMIN}"), cost=16)
    return unused


def by_chat(answer):
    rows = answer.page.select(".by-chat tbody tr")
    return {row.a.text: [cell.text for cell in row.select("td")] for row in rows}


def spend_by_chat(answer):
    return {name: cells[-1] for name, cells in by_chat(answer).items()}


def headline(answer):
    return [figure.text for figure in answer.page.select(".headline dt + dd")]


async def health_showing(client, words):
    """A worker's news reaches the page with its next heartbeat."""

    async def shown():
        answer = await client.get("/overview")
        return words in answer.text and answer

    return await until(shown)


async def test_a_moderator_opens_a_chats_charts_and_reads_them_by_keyboard(used, visit):
    await store(used, channel("dev"), days_ago=10, cause="unknown")
    tab = await visit(MOD, "general")
    await expect(tab.get_by_role("region", name="Health")).to_contain_text("Connected")
    await tab.get_by_role("link", name="#dev").press("Enter")
    await expect(tab.get_by_role("heading", name="#dev")).to_be_visible()
    questions = tab.get_by_role("figure", name="Questions")
    await expect(questions.locator(".plot g rect")).to_have_count(2)

    await tab.get_by_role("link", name="7 days").press("Enter")
    await expect(questions.locator(".plot g rect")).to_have_count(1)
    await questions.get_by_text("Show as a table").press("Enter")
    await expect(questions.get_by_role("row").nth(1).get_by_role("cell")).to_have_text(["1", "0"])
    await expect(tab.get_by_role("heading", name="#dev")).to_be_visible()


async def test_on_a_phone_nothing_scrolls_sideways_and_no_labels_overlap(used, visit):
    long_name = "<b>שלום</b>" + "w" * 200
    used.server.chat.public.add(long_name)
    await used.server.chat.readers_changed()
    await store(used, channel(long_name), cost=12_345, wait=5000)
    tab = await visit(ADMIN, "general", viewport={"width": 390, "height": 800}, locale="ja")
    await tab.goto("/overview?days=90")
    await expect(tab.get_by_role("link", name=f"#{long_name}")).to_be_visible()
    assert await tab.evaluate("document.documentElement.scrollWidth") == 390
    labels = await tab.locator(".plot").first.locator("text[text-anchor=middle]").all()
    boxes = [await label.bounding_box() for label in labels]
    assert len(boxes) == 4 and all(box["height"] >= 12 for box in boxes)
    assert all(boxes[at]["x"] + boxes[at]["width"] < boxes[at + 1]["x"] for at in range(3))


async def test_the_figures_follow_what_happens_in_a_chat(unused):
    server = unused.server
    await server.say(MIRA, "When do I sow beans?", "dev")
    server.chat.react(TOBIN, server.chat.newest_id, "up", group="dev")
    server.model.queue += [tool("ask_moderators", question="Kiln?"), "I don't know."]
    await server.say(MIRA, "How hot is the kiln?", "dev")
    await server.overhear(TOBIN, "Nice weather", "dev")
    await server.say(TOBIN, "/help", "dev")

    moderator = await unused.sign_in(MOD, "general")
    questions, passed_on, median, _, up, down, cost = by_chat(await moderator.get("/"))["#dev"]
    assert (questions, passed_on, up, down) == ("2", "1", "1", "0")
    assert median.endswith(" s") and float(cost[1:]) > 0


async def test_reply_times_and_periods(unused):
    for wait in range(1, 11):
        await store(unused, channel("dev"), days_ago=6, wait=wait, cost=0.5)
    await store(unused, channel("dev"), days_ago=7, wait=90)
    await store(unused, channel("dev"), days_ago=90)
    moderator = await unused.sign_in(MOD, "general")
    week = await moderator.get("/overview?days=7")
    assert by_chat(week) == {"#dev": ["10", "0", "5 s", "9 s", "0", "0", "$5"]}
    assert headline(await moderator.get("/overview?days=90")) == ["11", "6 s", "0", "$5"]
    odd = await moderator.get("/overview?days=999999999999")
    assert odd.page.select_one(".tabs [aria-current]").text == "30 days"


async def test_a_moderator_sees_only_the_chats_that_they_can_read(used):
    moderator = await used.sign_in(MOD, "general")
    answer = await moderator.get("/overview")
    assert by_chat(answer) == {"#dev": ["1", "0", "4 s", "4 s", "2", "1", "$1"]}
    assert headline(answer) == ["1", "4 s", "2", "$1"]
    assert "staff" not in answer.body
    for place in (channel("staff"), channel("gone"), DIRECT, "dm:", "elsewhere", "\0<b>"):
        refused = await moderator.get("/overview", params={"chat": place})
        assert refused.status == 403 and "not a chat that you can see" in refused.text


@pytest.mark.parametrize(
    ("user", "group", "spend"),
    [
        (ADMIN, "general", {"#dev": "$1", "#staff": "$2", "Everything else": "$4"}),
        (ADMIN, None, {"#dev": "$1", "#staff": "$2", "Everything else": "$4"}),
        (None, None, {"#dev": "$1", "Everything else": "$6"}),
    ],
)
async def test_an_admin_sees_the_whole_bot_with_direct_chats_as_one(used, user, group, spend):
    admin = await used.sign_in(user, group)
    answer = await admin.get("/overview")
    assert spend_by_chat(answer) == spend | {"All direct chats": "$24"}
    assert headline(answer) == ["5", "2 s", "2", "$31"]
    assert headline(await admin.get("/overview?chat=dm:")) == ["2", "2 s", "0", "$24"]
    for place in (DIRECT, f"dm:{PLATFORM}:{ADMIN}"):
        assert (await admin.get("/overview", params={"chat": place})).status == 403


async def test_an_admin_is_not_told_the_name_of_a_chat_that_they_cannot_read(used):
    used.server.chat.private["staff"] = {MIRA}
    await used.server.chat.readers_changed()
    admin = await used.sign_in(ADMIN, "general")
    answer = await admin.get("/overview")
    assert "staff" not in answer.body and spend_by_chat(answer)["Everything else"] == "$6"
    assert (await admin.get("/overview", params={"chat": channel("staff")})).status == 403


async def test_a_group_in_no_community_sees_itself(unused):
    server = unused.server
    await server.say(ADMIN, "/community off", "general")
    await server.say(ADMIN, f"/grant moderator {MOD}", "general")
    await server.say(MIRA, "hello", "general")
    await server.say(MIRA, "hello", "dev")
    moderator = await unused.sign_in(MOD, "general")
    assert list(by_chat(await moderator.get("/overview"))) == ["#general"]


async def test_a_silent_platform_is_named_as_the_cause_of_missing_chats(used):
    admin = await used.sign_in(ADMIN)
    used.server.chat.is_down = True
    await used.server.chat.readers_changed()
    answer = await admin.get("/overview")
    assert "isn't saying which chats" in answer.text
    assert spend_by_chat(answer) == {"Everything else": "$7", "All direct chats": "$24"}


async def test_a_long_list_shows_the_busiest_chats_first(unused):
    names = [f"room{number}" for number in range(22)]
    unused.server.chat.public.update(names)
    await unused.server.chat.readers_changed()
    for name in [*names, "room7"]:
        await store(unused, channel(name))
    moderator = await unused.sign_in(MOD, "general")
    answer = await moderator.get("/overview")
    assert len(by_chat(answer)) == 20 and next(iter(by_chat(answer))) == "#room7"
    more = answer.page.find("a", string="Show 2 more chats")
    assert len(by_chat(await moderator.get(more["href"]))) == 22


async def test_a_moderator_is_told_the_share_of_a_budget_and_an_admin_its_dollars(used):
    moderator = await used.sign_in(MOD, "general")
    admin = await used.sign_in(ADMIN)
    set_keys(used.world.home, {"limits.daily_budget": "none"})
    assert "No budget is set" in (await moderator.get("/overview")).text

    set_keys(used.world.home, {"limits.monthly_budget": 1240, "limits.daily_budget": 31.01})
    text = (await moderator.get("/overview")).text
    assert "This month 2% used Today (UTC) 99% used" in text and "used up" not in text
    assert "1,240" not in text and "$31" not in text
    text = (await admin.get("/overview")).text
    assert "$31 of $1,240" in text and "Daily budget: $31.01" in text
    assert "Daily budget" not in (await admin.get("/overview?chat=dm:")).text

    set_keys(used.world.home, {"limits.monthly_budget": 31})
    assert "A budget is used up" in (await moderator.get("/overview")).text
    assert "Monthly budget, spread evenly" in (await admin.get("/overview")).text


@pytest.mark.parametrize(
    ("state", "badge"), [("failing", "Not connected"), ("listening", "Connected, with limits")]
)
async def test_a_platforms_fix_is_for_admins_and_a_moderator_is_sent_to_them(site, state, badge):
    moderator = await site.sign_in(MOD, "general")
    admin = await site.sign_in(ADMIN, "general")
    fix = "Put a new <b>token</b> in /srv/SECRET/.env."
    site.world.bot.metrics.set_platform_state(PLATFORM, state, fix)
    answer = await health_showing(moderator, badge)
    assert "Tell one of the bot's admins" in answer.text and "SECRET" not in answer.body
    assert fix in (await admin.get("/overview")).text


async def test_other_problems_are_only_counted_for_a_moderator(site):
    moderator = await site.sign_in(MOD, "general")
    admin = await site.sign_in(ADMIN)
    assert "reports no problem" in (await moderator.get("/overview")).text
    site.world.home.config_file.write_text("nonsense: 1")
    answer = await health_showing(moderator, "reports 1 problem")
    assert "config.yaml" not in answer.body and "reports no problem" not in answer.text
    assert str(site.world.home.config_file) in (await admin.get("/overview")).text


async def test_no_one_is_shown_an_mcp_servers_command(site):
    await site.server.reconfigure(mcp={"wiki": {"command": "/srv/SECRETcommand"}})
    operator = await site.sign_in(None)
    answer = await health_showing(operator, "The MCP server wiki has a problem")
    assert "SECRET" not in answer.body
    assert "SECRETcommand" in await site.server.say(ADMIN, "/status")


async def test_a_model_out_of_reach_and_a_long_wait_are_told_to_a_moderator(site, monkeypatch):
    moderator = await site.sign_in(MOD, "general")
    monkeypatch.setattr("gateway.services.status._OVERDUE_SECONDS", 0.1)
    site.server.model.trouble = Failure(529)
    site.server.chat.post(MIRA, "hello", group="dev")
    await health_showing(moderator, "can't reach its model")
    await health_showing(moderator, "A message has been waiting")


async def test_an_unused_bot_says_what_to_do(unused):
    operator = await unused.sign_in(None)
    assert "Mention the bot in a chat" in (await operator.get("/overview")).text
    quiet = await operator.get("/overview", params={"chat": channel("dev")})
    assert "#dev" in quiet.text and "Nothing has happened in these 30 days" in quiet.text


async def test_a_period_longer_than_the_retention_says_so(used):
    admin = await used.sign_in(ADMIN)
    set_keys(used.world.home, {"memory.retention": "30 days"})
    assert "deletes old messages" not in (await admin.get("/overview?days=30")).text
    assert "deletes old messages" in (await admin.get("/overview?days=90")).text


async def test_each_service_refuses_a_member(site):
    services = site.world.bot.services
    person = Person(f"{PLATFORM}:{MIRA}")
    member = Actor(Role.MEMBER, person.audience, person)
    for asking in (
        services.activity.over(member, 7),
        services.status.health(member),
        services.usage.budget_use(member),
    ):
        with pytest.raises(Refusal):
            await asking
