from playwright.async_api import expect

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
    assert answer.status == 422 and "Nothing that you can see" in answer.text
