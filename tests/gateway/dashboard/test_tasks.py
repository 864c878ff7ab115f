from playwright.async_api import expect

from gateway.dashboard.pages import tasks
from tests.fakes.instant import PLATFORM
from tests.gateway.communities.server import MIRA, TOBIN
from tests.gateway.moderation.people import MOD
from tests.gateway.moderation.test_tasks import remind

MARKUP = "<img src=/static/logo.svg> **water** the beans"


async def test_a_moderator_cancels_a_task_by_keyboard(site, visit):
    await remind(site.server, TOBIN, MARKUP, "dev")
    await remind(site.server, MIRA, "SECRETstaff", "staff")
    tab = await visit(MOD, "general")
    await tab.get_by_role("link", name="Scheduled tasks").click()
    await expect(tab.get_by_role("listitem")).to_have_count(1)
    await expect(tab.get_by_text(MARKUP)).to_be_visible()

    await tab.get_by_role("button", name="Cancel").press("Enter")
    await tab.get_by_role("button", name="Cancel the task").press("Enter")
    await expect(tab.get_by_role("status")).to_have_text("Cancelled.")
    await expect(tab.get_by_text("Nothing is scheduled")).to_be_visible()
    assert await site.world.rows("SELECT text FROM reminders") == [("SECRETstaff",)]


async def test_a_task_that_has_gone_meanwhile_is_explained(site):
    moderator = await site.sign_in(MOD, "general")
    answer = await moderator.post("/tasks/cancel", id="gone", confirmed="yes")
    assert answer.status == 422 and "just run, or been cancelled" in answer.text


async def test_the_operator_sees_and_cancels_only_what_runs_in_open_chats(site):
    await remind(site.server, TOBIN, "OPENstandup", "dev")
    await remind(site.server, MIRA, "SECRETpills")
    await remind(site.server, MIRA, "SECRETstaff", "staff")
    await remind(site.server, MIRA, "SECRETthread", "general", thread=8, private=True)
    operator = await site.sign_in(None)
    listed = await operator.get("/tasks")
    assert "OPENstandup" in listed.text and "SECRET" not in listed.body

    for (id,) in await site.world.rows("SELECT id FROM reminders"):
        await operator.post("/tasks/cancel", id=id, confirmed="yes")
    left = await site.world.rows("SELECT text FROM reminders ORDER BY text")
    assert left == [("SECRETpills",), ("SECRETstaff",), ("SECRETthread",)]


async def test_the_operator_loses_sight_of_a_chat_that_closes_or_falls_silent(site):
    server = site.server
    pooled = {PLATFORM: {"places": {"work": ["dev", "support"]}}}
    await server.reconfigure(platforms=pooled)
    await remind(server, TOBIN, "POOLEDstandup", "dev")
    await remind(server, TOBIN, "OPENlunch", "general")
    operator = await site.sign_in(None)
    assert "POOLEDstandup" in (await operator.get("/tasks")).text

    server.chat.public.remove("dev")
    await server.chat.readers_changed()
    listed = (await operator.get("/tasks")).text
    assert "POOLEDstandup" not in listed and "OPENlunch" in listed and "isn't saying" not in listed

    server.chat.is_down = True
    await server.chat.readers_changed()
    listed = (await operator.get("/tasks")).text
    assert "OPENlunch" not in listed and "isn't saying" in listed


async def test_a_long_list_has_pages(site, monkeypatch):
    monkeypatch.setattr(tasks, "_PER_PAGE", 2)
    for number in range(3):
        await remind(site.server, TOBIN, f"task {number}", "dev")
    moderator = await site.sign_in(MOD, "general")
    pages = [await moderator.get(f"/tasks?page={number}") for number in (1, 2)]
    assert [len(one.page.select(".rows li")) for one in pages] == [2, 1]
