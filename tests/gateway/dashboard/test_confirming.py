"""The page that asks first."""

from tests.gateway.dashboard.forms import agree
from tests.world import ADMIN


async def test_only_what_destroys_has_a_red_button(site):
    admin = await site.sign_in(ADMIN)
    erasing = await admin.post("/memory/erase")
    assert erasing.page.select_one("main .primary.danger").text == "Erase everything"
    listening = await admin.post("/chats/listen-everywhere", community="garden", listen="on")
    assert listening.page.select_one("main .primary:not(.danger)").text == "Start listening"


async def test_going_back_keeps_what_was_typed_and_changes_nothing(site):
    admin = await site.sign_in(ADMIN)
    form = (await admin.get("/people")).page.select_one("form[action$=admit]")
    typed = {"form": form.select_one("[name=form]")["value"], "crowd": "role", "id": "discord:77"}
    question = await admin.post("/people/admit", **typed)
    before = site.world.home.config_file.read_text()

    back = question.page.select_one("#go-back")
    fields = {field["name"]: field["value"] for field in back.select("input")}
    page = (await admin.post(back["action"], **fields)).page
    assert page.select_one("#typed [name=id]")["value"] == "discord:77"
    assert page.select_one("#typed [selected]")["value"] == "role"
    assert site.world.home.config_file.read_text() == before

    await agree(admin, question)
    assert site.world.home.config_file.read_text() != before
