import time

import pytest
from playwright.async_api import expect

from agent_core.archive import people, usage
from agent_core.audience import Place
from gateway.services.lookup import PAGE_SIZE
from tests.fakes.instant import PLATFORM, SERVER
from tests.gateway.communities.server import GUEST, MIRA, TOBIN
from tests.gateway.dashboard.forms import agree, buttons, press, rows, words
from tests.gateway.moderation.people import ALT, MOD, is_ignored, link
from tests.world import ADMIN

HOSTILE = "<img src=/static/logo.svg> **`x`** \u202eمرحبا " + "W" * 300


def account(user):
    return f"{PLATFORM}:{user}"


async def close_the_door(site):
    await site.server.reconfigure(platforms={PLATFORM: {"allow": []}})


async def spend(site, user, cost, group=None, at=None):
    place = Place.group(PLATFORM, SERVER, group) if group else Place.direct(account(user))
    payer = usage.Payer(place, (account(user),))
    cost = usage.Spend(cost=cost)
    await site.world.bot.archive.write(usage.record, payer, cost, at or time.time())


async def forget_costs(site):
    for table in ("usage", "chat_usage"):
        await site.world.bot.archive.write(lambda tx, table=table: tx.run(f"DELETE FROM {table}"))


async def register(site, names):
    def write(tx):
        for number, name in enumerate(names):
            people.register(tx, account(1000 + number), name)

    await site.world.bot.archive.write(write)


async def test_an_admin_lets_in_somebody_who_waits(site, visit):
    await close_the_door(site)
    await site.server.say(GUEST, "may I?", name=HOSTILE)
    tab = await visit(ADMIN, viewport={"width": 390, "height": 800})
    await tab.get_by_role("link", name="People").click()
    waiting = tab.get_by_role("region", name="Waiting to be let in")
    await expect(waiting).to_contain_text("<img src=/static/logo.svg>")
    assert await tab.evaluate("document.documentElement.scrollWidth") == 390

    await waiting.get_by_role("button", name="Allow").press("Enter")
    await expect(tab.get_by_role("status")).to_contain_text("can now talk to the bot")
    await expect(waiting).to_have_count(0)
    await expect(tab.locator("main img")).to_have_count(0)
    await site.world.settled()
    assert "has let you in" in site.server.chat.texts(GUEST)[-1]
    assert not await is_ignored(site.server, GUEST)


async def test_a_moderator_finds_blocks_and_unblocks_somebody(site, visit):
    await site.server.say(TOBIN, "hello", "dev", name="Tobin")
    tab = await visit(MOD, "general")
    await tab.get_by_role("link", name="People").click()
    await tab.get_by_role("searchbox").fill("tob")
    await tab.get_by_role("searchbox").press("Enter")
    await expect(tab.get_by_role("listitem")).to_have_count(1)
    assert "tob" not in tab.url

    await tab.get_by_role("listitem").get_by_role("button", name="Block").click()
    await expect(tab.get_by_text(f"Tobin has the id {account(TOBIN)}.")).to_be_visible()
    await tab.get_by_role("button", name="Block").click()
    await expect(tab.get_by_role("status")).to_have_text("Tobin is blocked here.")
    assert await is_ignored(site.server, TOBIN, "dev")
    assert not await is_ignored(site.server, TOBIN)

    await tab.get_by_role("link", name="Blocked 1").click()
    await tab.get_by_role("listitem", name="Tobin").get_by_role("button", name="Unblock").click()
    await expect(tab.get_by_text("Nobody is blocked")).to_be_visible()
    assert not await is_ignored(site.server, TOBIN, "dev")


async def test_a_moderator_learns_nothing_from_direct_or_closed_chats(site):
    server = site.server
    await server.say(TOBIN, "hello", "dev", name="Tobin")
    await server.say(TOBIN, "hello", name="SECRETprivate")
    await server.say(MIRA, "hello", "staff", name="SECRETstaff")
    await server.say(GUEST, "hello", name="SECRETdirect")
    moderator = await site.sign_in(MOD, "general")

    answers = [await moderator.get(f"/people?show={tab}") for tab in ("all", "waiting", "team")]
    assert set(rows(answers[0])) == {"Tobin", f"User{MOD}"}
    assert not any(account(user) in one.body for one in answers for user in (MIRA, GUEST))
    for user in (TOBIN, MIRA, GUEST):
        question = await moderator.post("/people/block-here", account=account(user))
        answers += [question, await agree(moderator, question)]
    assert len(rows(await moderator.get("/people?show=blocked"))) == 3
    assert not any("SECRET" in answer.body for answer in answers)
    assert rows(await moderator.post("/people/find", find="secret")) == {}


async def test_a_block_gives_no_link_away(site):
    await site.server.say(TOBIN, "hello", "dev", name="Tobin")
    await site.server.say(ALT, "hello", "dev", name="Alt")
    await link(site.server, TOBIN, ALT)
    moderator = await site.sign_in(MOD, "general")
    before = str(rows(await moderator.get("/people"))["Alt"])
    after = await moderator.post("/people/block-here", account=account(TOBIN), confirmed="yes")
    assert await is_ignored(site.server, ALT, "dev")
    assert "Blocked" in words(rows(after)["Tobin"])
    assert str(rows(after)["Alt"]) == before


async def test_an_admin_sees_whole_costs_and_a_moderator_a_share_of_readable_chats(site):
    for user, name, group in [(TOBIN, "Tobin", "dev")] * 3 + [(MIRA, "Mira", "dev")]:
        await site.server.say(user, "hello", group, name=name)
    await site.server.say(MIRA, "hello", "staff", name="Mira")
    await forget_costs(site)
    await spend(site, TOBIN, 8, "dev")
    await spend(site, MIRA, 20, "staff")
    await spend(site, MIRA, 100)
    await spend(site, MIRA, 5000, "dev", at=usage.month_start(time.time()) - 1)

    found = rows(await (await site.sign_in(ADMIN)).get("/people"))
    assert list(found)[:2] == ["Mira", "Tobin"]
    assert "Today $120 This month $120" in words(found["Mira"])
    found = rows(await (await site.sign_in(MOD, "general")).get("/people"))
    assert "Today ≈$6 This month ≈$6" in words(found["Tobin"])
    assert "Today ≈$2 This month ≈$2" in words(found["Mira"])


async def test_small_costs_are_in_cents_and_a_block_names_its_moderator(site):
    for user in (MIRA, TOBIN):
        await site.server.say(user, "hello", "dev")
    await site.server.say(MOD, f"/block {TOBIN}", "general")
    await forget_costs(site)
    await spend(site, MIRA, 0.0239, "dev")
    await spend(site, TOBIN, 0.0004, "dev")

    found = rows(await (await site.sign_in(ADMIN)).get("/people"))
    assert "Today $0.02 This month $0.02" in words(found[f"User{MIRA}"])
    assert "Today <$0.01" in words(found[f"User{TOBIN}"])
    found = rows(await (await site.sign_in(MOD, "general")).get("/people"))
    assert f"by User{MOD}" in words(found[f"User{TOBIN}"])


async def test_somebody_who_is_erased_or_blocked_bot_wide_leaves_a_moderators_list(site):
    await site.server.say(TOBIN, "hello", "dev")
    await site.server.say(MIRA, "hello", "dev")
    await site.server.say(TOBIN, "/forget all yes")
    await site.server.say(ADMIN, f"/block {account(MIRA)}")
    moderator = await site.sign_in(MOD, "general")
    assert list(rows(await moderator.get("/people"))) == [f"User{MOD}"]


async def test_a_moderator_may_do_no_more_than_by_command(site):
    await site.server.say(TOBIN, "hello", "dev")
    moderator = await site.sign_in(MOD, "general")
    fields = {"account": account(TOBIN), "crowd": "server", "confirmed": "yes"}
    for action in ("allow", "block", "unblock", "make-admin", "make-moderator", "admit"):
        assert (await moderator.post(f"/people/{action}", **fields)).status == 403
    for user, reason in [(ADMIN, "is an admin"), (MOD, "is a moderator")]:
        answer = await moderator.post("/people/block-here", account=account(user), confirmed="yes")
        assert answer.status == 422 and reason in answer.text
    assert "that are let in" not in (await moderator.get("/people")).text


async def test_an_admin_gives_roles_and_takes_them_back(site):
    await close_the_door(site)
    await register(site, ["Tobin"])
    admin = await site.sign_in(ADMIN)

    async def change(label, *, asks=True):
        answer = await press(admin, rows(await admin.get("/people"))["Tobin"], label)
        answer = await agree(admin, answer) if asks else answer
        assert answer.status == 200, answer.text
        return words(rows(answer)["Tobin"])

    assert "Member" in await change("Allow", asks=False)
    assert "Moderator in garden" in await change("Make moderator of garden", asks=False)
    assert "Member" in await change("Remove as moderator of garden")
    assert "Not let in" in await change("Take back access")
    assert "Blocked everywhere" in await change("Block everywhere")
    assert "Not let in" in await change("Unblock", asks=False)
    assert "Admin" in await change("Make admin")


async def test_an_admin_from_the_config_cannot_be_removed_here(site):
    operator = await site.sign_in(None)
    team = rows(await operator.get("/people?show=team"))
    [admin] = [row for row in team.values() if "Admin" in words(row)]
    assert "Set in config.yaml" in words(admin) and buttons(admin) == []
    answer = await operator.post("/people/remove-admin", account=account(ADMIN), confirmed="yes")
    assert answer.status == 422 and "config.yaml" in answer.text


async def test_a_decision_on_somebody_who_waits_is_made_only_once(site):
    await close_the_door(site)
    await site.server.say(GUEST, "may I?", name="Guest")
    admin = await site.sign_in(ADMIN)
    row = rows(await admin.get("/people?show=waiting"))["Guest"]
    await agree(admin, await press(admin, row, "Block"))
    late = await press(admin, row, "Allow")
    assert late.status == 422 and "out of date" in late.text
    assert await is_ignored(site.server, GUEST)


async def test_a_whole_group_is_let_in_and_its_access_taken_back(site):
    await close_the_door(site)
    await register(site, ["Tobin"])
    admin = await site.sign_in(ADMIN, "general")
    question = await admin.post("/people/admit", crowd="group", id="")
    assert "discord:general" in question.text
    assert await is_ignored(site.server, TOBIN, "general")

    answer = await agree(admin, question)
    assert "Depends on their server or group" in words(rows(answer)["Tobin"])
    assert not await is_ignored(site.server, TOBIN, "general")
    blocked = await admin.post("/people/block-here", account=account(1000), confirmed="yes")
    assert "Blocked in garden" in words(rows(blocked)["Tobin"])

    crowds = answer.page.select_one("[aria-labelledby=crowds]")
    await agree(admin, await press(admin, crowds, "Take back access"))
    assert await is_ignored(site.server, TOBIN, "general")


@pytest.mark.parametrize(
    "action, fields, reason",
    [
        ("allow", {"account": "Tobin\x00", "by_id": "yes"}, "Name an account by its id"),
        ("allow", {"account": "discord:\x00"}, "Name an account by its id"),
        ("admit", {"crowd": "role", "id": "discord:gardeners"}, "not its name"),
        ("admit", {"crowd": "planet", "id": "discord:1"}, "incomplete"),
        ("block-here", {"account": "discord:5", "confirmed": "yes"}, "only in a group"),
    ],
)
async def test_a_bad_form_is_explained(site, action, fields, reason):
    answer = await (await site.sign_in(ADMIN)).post(f"/people/{action}", **fields)
    assert answer.status == 422 and reason in answer.text


async def test_a_long_list_has_pages_and_a_search_keeps_its_name_across_them(site):
    names = [f"Ｆｅｒｎ {number:03}" for number in range(PAGE_SIZE + 3)]
    await register(site, [*names, *["Moss"] * PAGE_SIZE])
    admin = await site.sign_in(ADMIN)
    first = await admin.post("/people/find", find="fern")
    second = await press(admin, first.page, "Next page")
    assert [*rows(first), *rows(second)] == names
    for page, shown in [("2", 2), ("99", 3), ("0", 1), ("-1", 1), ("²", 1), ("9" * 5000, 1)]:
        assert f"Page {shown} of 3" in (await admin.get("/people", params={"page": page})).text
