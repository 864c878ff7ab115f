import pytest
from playwright.async_api import expect

from adapters.errors import TryAgain
from gateway.services.lookup import PAGE_SIZE
from tests.fakes.instant import PLATFORM, SERVER, SPACE
from tests.gateway.communities.server import GUEST, MIRA, TOBIN
from tests.gateway.communities.test_pools import POOLED
from tests.gateway.dashboard.forms import agree, buttons, press, rows, words
from tests.gateway.moderation.people import MOD
from tests.world import ADMIN


def place(group):
    return f"group:{PLATFORM}:{SERVER}:{group}"


async def add_channels(site, *, public=(), private=None):
    site.server.chat.public |= set(public)
    site.server.chat.private |= private or {}
    await site.server.chat.readers_changed()


async def test_a_moderator_changes_the_listening_and_personality_of_another_chat(site, visit):
    tab = await visit(MOD, "general")
    await tab.get_by_role("link", name="Chats").click()
    row = tab.get_by_role("listitem", name="#dev")
    await row.get_by_text("Change", exact=True).press("Enter")
    await row.get_by_role("combobox", name="Listening mode").select_option("listen")
    await row.get_by_role("button", name="Save listening").press("Enter")
    await expect(tab.get_by_role("status")).to_have_text("Listening in #dev: Listens along.")
    await site.server.told("dev", "I listen along in this chat")
    await site.server.overhear(TOBIN, "the kiln is hot", "dev")
    assert ("the kiln is hot",) in await site.world.rows("SELECT text FROM messages")

    await row.get_by_text("Change", exact=True).click()
    await row.get_by_role("combobox", name="Personality").select_option("pirate")
    await row.get_by_role("button", name="Save personality").click()
    await expect(row.get_by_role("definition").last).to_have_text("pirate (chosen for this chat)")
    await site.server.told("dev", "the personality `pirate`")
    assert "pirate captain" in await site.server.prompt(TOBIN, "hello", "dev")
    assert "pirate captain" not in await site.server.prompt(TOBIN, "hello", "general")


async def test_an_admin_is_told_what_opening_shares_and_so_is_the_chat(site, visit):
    await site.server.say(MIRA, "the kiln needs SECRETfix", "staff")
    tab = await visit(ADMIN)
    await tab.get_by_role("link", name="Chats").click()
    row = tab.get_by_role("listitem", name="#staff")
    await row.get_by_text("Change", exact=True).click()
    await row.get_by_role("button", name="Open the chat").click()
    await expect(tab.get_by_text("members who cannot read it on the platform")).to_be_visible()
    assert "SECRETfix" not in await site.server.search(TOBIN, "kiln", "dev")

    await tab.get_by_role("button", name="Open the chat").click()
    await expect(row).to_contain_text("an admin opened it, though it is private")
    await site.server.told("staff", "now open to the community `garden`")
    assert "SECRETfix" in await site.server.search(TOBIN, "kiln", "dev")


async def test_a_moderator_is_not_told_of_a_chat_that_they_cannot_read(site):
    await add_channels(site, private={"mods": {MOD}})
    moderator = await site.sign_in(MOD, "general")
    answer = await moderator.get("/chats")
    assert list(rows(answer)) == ["#dev", "#general", "#mods", "#support"]
    assert "staff" not in answer.body and "1 closed" in answer.text

    refusals = [
        await moderator.post(f"/chats/{action}", chat=place(group), mode="listen", name="pirate")
        for group in ("staff", "nowhere")
        for action in ("listen", "personality")
    ]
    assert {(one.status, one.text) for one in refusals} == {(422, refusals[0].text)}
    for action in ("open", "close", "join", "leave", "listen-everywhere"):
        answer = await moderator.post(f"/chats/{action}", chat=place("dev"), confirmed="yes")
        assert answer.status == 403


@pytest.mark.parametrize("user", [ADMIN, None])
async def test_an_admin_outside_a_chat_sees_its_name_but_cannot_set_it_up(site, user):
    await add_channels(site, private={"mods": {MOD}})
    await site.server.say(MOD, "/personality pirate here", "mods")
    admin = await site.sign_in(user)
    row = rows(await admin.get("/chats"))["#mods"]
    assert "Closed it is private" in words(row) and "pirate" not in str(row)
    assert buttons(row) == ["Open the chat"]
    assert (await admin.post("/chats/listen", chat=place("mods"), mode="listen")).status == 422
    assert (await admin.post("/chats/listen", chat=place("dev"), mode="all")).status == 200
    await site.server.told("dev", "may answer any")


async def test_a_moderator_of_one_channel_cannot_change_another(site):
    await site.server.say(ADMIN, "/community off", "general")
    await site.server.say(TOBIN, "hello", "dev")
    await site.server.say(ADMIN, f"/grant moderator {TOBIN}", "dev")
    moderator = await site.sign_in(TOBIN, "dev")
    assert list(rows(await moderator.get("/chats"))) == ["#dev"]
    assert (await moderator.post("/chats/listen", chat=place("dev"), mode="listen")).status == 200

    await site.server.say(ADMIN, "/community on garden", "general")
    answer = await moderator.post("/chats/listen", chat=place("support"), mode="listen")
    assert answer.status == 422 and "a moderator of this group" in answer.text


async def test_a_server_is_shown_by_its_name_or_else_by_its_id(site, monkeypatch):
    async def named(space):
        return "The <Allotments>"

    async def silent(space):
        raise TryAgain("The platform is down.")

    admin = await site.sign_in(ADMIN)
    for space_title, shown in [(silent, SPACE), (named, "The <Allotments>")]:
        monkeypatch.setattr(site.server.chat, "space_title", space_title)
        await site.server.chat.readers_changed()
        page = (await admin.get("/chats")).page
        assert page.select_one(".space bdi").text == shown
        question = await press(admin, page, "Take out of the community")
        assert f"Each chat of {shown}" in question.text

    outside = await agree(admin, question)
    assert outside.page.select_one("li.entry strong").text == "The <Allotments>"


async def test_a_space_leaves_and_joins_again_with_what_the_admin_was_shown(site):
    admin = await site.sign_in(ADMIN)
    question = await press(admin, (await admin.get("/chats")).page, "Take out of the community")
    answer = await agree(admin, question)
    await site.server.told("dev", "now closed")
    assert "it is in no community" in words(rows(answer)["#dev"])

    for name, reason in [(" ", "Give the community a name"), ("a/b", "can't use that name")]:
        assert reason in (await admin.post("/chats/join", space=SPACE, name=name)).text
    question = await press(admin, answer.page, "See what would be shared", name="orchard")
    assert "3 chats will open: #dev #general #support 1 chat stays closed: #staff" in question.text
    await add_channels(site, public=["seeds"])
    question = await agree(admin, question)
    assert "4 chats will open" in question.text
    assert not any(site.world.bot.config.communities.values())

    await agree(admin, question)
    assert site.world.bot.config.communities["orchard"] == [SPACE]
    await site.server.told("seeds", "now open to the community `orchard`")


async def test_a_space_that_the_admin_is_not_in_is_neither_listed_nor_joined(site):
    await site.server.say(ADMIN, "/community off", "general")
    site.server.chat.left.add(ADMIN)
    await site.server.chat.readers_changed()
    for user in (ADMIN, None):
        admin = await site.sign_in(user)
        assert "There are no chats to show" in (await admin.get("/chats")).text
        assert (await admin.post("/chats/join", space=SPACE, name="garden")).status == 422


async def test_a_chat_that_turns_private_meanwhile_is_asked_about_again(site):
    admin = await site.sign_in(ADMIN, "general")
    closed = await agree(admin, await admin.post("/chats/close", chat=place("dev")))
    assert "Closed an admin closed it" in words(rows(closed)["#dev"])
    question = await admin.post("/chats/open", chat=place("dev"))
    site.server.chat.public.remove("dev")
    await add_channels(site, private={"dev": {ADMIN}})
    assert "members who cannot read it" in (await agree(admin, question)).text
    assert "#dev" in rows(await admin.get("/chats?show=closed"))


async def test_a_chat_with_guests_cannot_be_opened(site):
    site.server.chat.with_guests = {"clients": {GUEST}}
    await site.server.chat.readers_changed()
    admin = await site.sign_in(ADMIN)
    assert "Open the chat" not in buttons(rows(await admin.get("/chats"))["#clients"])
    answer = await agree(admin, await admin.post("/chats/open", chat=place("clients")))
    assert answer.status == 422 and "stays closed" in answer.text


async def test_listening_everywhere_reaches_only_the_open_chats(site):
    admin = await site.sign_in(ADMIN)
    page = (await admin.get("/chats")).page
    answer = await agree(admin, await press(admin, page, "Listen along in every open chat"))
    assert list(rows(await admin.get("/chats?show=listening"))) == ["#dev", "#general", "#support"]
    await agree(admin, await press(admin, answer.page, "Stop listening"))
    assert "No chat matches" in (await admin.get("/chats?show=listening")).text
    await site.server.told("support", "I no longer listen along")


async def test_saving_what_holds_already_tells_the_chat_nothing(site):
    moderator = await site.sign_in(MOD, "general")
    await site.server.told("dev", "now open")
    before = site.server.chat.texts(group="dev")
    assert (await moderator.post("/chats/listen", chat=place("dev"), mode="mention")).status == 200
    assert (
        await moderator.post("/chats/personality", chat=place("dev"), name="none")
    ).status == 200
    await site.world.settled()
    assert site.server.chat.texts(group="dev") == before


async def test_the_personality_says_where_it_comes_from_and_is_shared_by_a_pool(site):
    await site.server.reconfigure(platforms=POOLED, display={"personality": "coach"})
    moderator = await site.sign_in(MOD, "general")
    found = rows(await moderator.post("/chats/personality", chat=place("dev"), name="pirate"))
    assert list(found) == ["#dev", "#general", "#support"]
    assert "coach (chosen for all chats)" in words(found["#general"])
    assert "pirate (chosen for this chat)" in words(found["#support"])
    assert "pirate captain" in await site.server.prompt(TOBIN, "hello", "support")


async def test_a_silent_platform_is_explained_and_shows_no_chats(site):
    admin = await site.sign_in(ADMIN)
    site.server.chat.is_down = True
    await site.server.chat.readers_changed()
    answer = await admin.get("/chats")
    assert "is not answering" in answer.text and rows(answer) == {}


async def test_many_channels_are_paged_and_found_by_name_with_their_titles_as_text(site):
    hostile = "<b>`x`</b>\u202e" + "W" * 200
    await add_channels(site, private={f"bed-{number}": set() for number in range(60)})
    await add_channels(site, private={hostile: set()})
    admin = await site.sign_in(ADMIN)
    first = await admin.get("/chats")
    assert len(rows(first)) == PAGE_SIZE and "Page 1 of 3" in first.text
    found = await admin.post("/chats/find", find="<B>")
    assert list(rows(found)) == [f"#{hostile}"]
    question = await press(admin, rows(found)[f"#{hostile}"], "Open the chat")
    assert found.page.b is None and question.page.b is None
