"""What a visitor sees and may do follows each change that comes after they have signed in."""

import pytest

from gateway.dashboard.pages.registry import PAGES
from tests.fakes.instant import PLATFORM
from tests.gateway.communities.server import MIRA, TOBIN
from tests.gateway.dashboard.asking import voted_down
from tests.gateway.dashboard.every_page.town import STAFF_MOD
from tests.gateway.moderation.people import ALT, MOD, link
from tests.gateway.moderation.test_tasks import remind
from tests.world import ADMIN

PLANTED = {"SECRETquestion", "SECRETanswer", "SECRETtask", "SECRETvetted"}


async def plant(town, group):
    await voted_down(town, MIRA, "SECRETquestion", "SECRETanswer", group)
    await remind(town, MIRA, "SECRETtask", group)
    await town.say(STAFF_MOD, "/answer Where is it? SECRETvetted", group)


async def seen_by(client):
    addresses = [*(page.path for page in PAGES), "/questions?view=answers"]
    pages = "".join([(await client.get(address)).body for address in addresses])
    return {marker for marker in PLANTED if marker in pages}


async def test_a_chat_goes_from_every_page_when_it_closes_or_its_platform_is_silent(site):
    chat = site.server.chat
    await plant(site.server, "dev")
    clients = [await site.sign_in(MOD, "general"), await site.sign_in(ADMIN)]
    assert [await seen_by(client) for client in clients] == [PLANTED] * 2

    chat.is_down = True
    await chat.readers_changed()
    assert [await seen_by(client) for client in clients] == [set()] * 2

    chat.is_down = False
    chat.public.remove("dev")
    chat.private["dev"] = {MIRA, ADMIN}
    await chat.readers_changed()
    assert [await seen_by(client) for client in clients] == [set(), PLANTED]


async def test_a_linked_account_opens_its_chats_only_while_it_is_linked_and_not_blocked(site):
    town = site.server
    town.chat.private["staff"].add(ALT)
    await town.chat.readers_changed()
    await plant(town, "staff")
    await link(town, MOD, ALT)
    moderator = await site.sign_in(MOD, "general")
    assert await seen_by(moderator) == PLANTED

    await town.say(ADMIN, f"/block {ALT} here", "general")
    assert await seen_by(moderator) == set()
    await town.say(ADMIN, f"/unblock {ALT} here", "general")
    assert await seen_by(moderator) == PLANTED
    await town.say(ALT, "/link off")
    assert await seen_by(moderator) == set()


async def test_the_operators_choice_for_a_pooled_channel_takes_effect(site):
    town = site.server
    await town.reconfigure(platforms={PLATFORM: {"places": {"work": ["dev", "support"]}}})
    operator = await site.sign_in(None)
    await operator.post("/chats/personality", chat="group:discord:server:dev", name="pirate")
    await town.say(TOBIN, "hello", "support")
    assert "pirate" in town.model.turns[-1].system.lower()


@pytest.mark.parametrize(
    "broken",
    [
        "mcp:\n  wiki:\n    command: SECRETcommand --key: 1\n",
        'mcp:\n  wiki:\n    command: "SECRETcommand\n',
        "mcp:\n  wiki: SECRETcommand --key\n",
        "mcp:\n  wiki:\n    command: [SECRETcommand]\n    env: SECRETkey\n",
    ],
    ids=["colon", "quote", "text", "types"],
)
async def test_a_fault_in_the_config_does_not_quote_an_mcp_command(site, broken):
    admin = await site.sign_in(ADMIN)
    site.world.home.config_file.write_text(broken)
    refused = await admin.post("/voice/choose", name="pirate")
    assert refused.status == 422 and "SECRET" not in refused.body
    assert site.world.bot.live.problem and "SECRET" not in site.world.bot.live.problem


async def test_a_form_for_a_group_is_not_applied_elsewhere_once_its_platform_is_silent(site):
    admin = await site.sign_in(ADMIN, "general")
    form = (await admin.get("/voice")).page.select_one("form[action$='/choose-here']")
    fields = {field["name"]: field["value"] for field in form.select("input[type=hidden]")}
    site.server.chat.is_down = True
    await site.server.chat.readers_changed()
    answer = await admin.post("/voice/choose-here", **fields | {"name": "pirate"})
    assert await site.world.rows("SELECT * FROM choices WHERE value = 'pirate'") == []
    assert answer.status == 422 and "I changed nothing" in answer.text
