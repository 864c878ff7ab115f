"""A form reaches only what its page could have listed, whatever ids are posted."""

import re

import pytest

from gateway.dashboard.pages.registry import PAGES
from tests.fakes.instant import PLATFORM
from tests.gateway.communities.server import MIRA
from tests.gateway.dashboard.asking import voted_down
from tests.gateway.dashboard.every_page.town import FAR_MOD, FARMER, PEARS, STAFF_MOD
from tests.gateway.moderation.people import MOD
from tests.gateway.moderation.test_tasks import remind
from tests.world import ADMIN

TABLES = ["messages", "questions", "vetted_answers", "reminders", "choices"]
FIELDS = """account chat community crowd find id listen mode name number offer page place question
    request retract right scope space text version wording words wrong""".split()  # noqa: SIM905


async def stored(world):
    return [sorted(await world.rows(f"SELECT * FROM {table}"), key=str) for table in TABLES]


async def fill(town, asker, moderator, group):
    """Give a chat one of each thing, and return forms that would change them."""
    await voted_down(town, asker, f"What grows in {group}?", f"Nothing grows in {group}.", group)
    await town.say(moderator, "/answer Where is it? By the gate.", group)
    await remind(town, asker, f"Water {group}", group)
    place = f"group:{PLATFORM}:{town.chat.chat_of(None, group).workspace}:{group}"

    async def first_id(table, condition="1 = 1"):
        sql = f"SELECT MIN(id) FROM {table} WHERE place = ? AND {condition}"
        return (await town.world.rows(sql, place))[0][0]

    answer = await first_id("messages", "role = 'assistant'")
    question = await first_id("questions")
    vetted = await first_id("vetted_answers")
    return [
        ("/chats/listen", {"chat": place, "mode": "all"}),
        ("/chats/personality", {"chat": place, "name": "pirate"}),
        ("/tasks/cancel", {"id": await first_id("reminders")}),
        ("/knowledge/change", {"id": vetted, "question": "Where?", "text": "Gone."}),
        ("/knowledge/delete", {"id": vetted}),
        ("/questions/split", {"id": question}),
        ("/questions/answer", {"id": question, "text": "Beans.", "name": "Op"}),
        ("/questions/retract", {"retract": answer}),
        ("/questions/dismiss", {"id": question}),
        ("/questions/correct", {"id": answer, "text": "Beans.", "name": "Op"}),
        ("/knowledge/add", {"place": place, "question": "Why?", "text": "So."}),
    ]


async def refusal(client, path, fields):
    answer = await client.post(path, confirmed="yes", **fields)
    assert answer.status == 422, (path, fields)
    return re.sub(r"\d+", "N", answer.page.select_one("[role=alert]").get_text())


async def test_another_chats_ids_change_nothing_and_look_like_no_ids(site):
    closed = await fill(site.server, MIRA, STAFF_MOD, "staff")
    afar = await fill(site.server, FARMER, FAR_MOD, PEARS)
    moderator = await site.sign_in(MOD, "general")
    admin = await site.sign_in(ADMIN)
    operator = await site.sign_in(None)
    reader = await site.sign_in(STAFF_MOD, "general")
    before = await stored(site.world)

    for (path, fields), (_, far_fields) in zip(closed, afar, strict=True):
        nothing = fields | dict.fromkeys(fields.keys() & {"id", "retract", "chat", "place"}, 9999)
        expected = await refusal(moderator, path, nothing)
        assert await refusal(moderator, path, fields) == expected
        assert await refusal(moderator, path, far_fields) == expected
        await refusal(admin, path, fields)
        await refusal(operator, path, fields)
    assert await stored(site.world) == before

    for path, fields in closed[:8]:  # the others need the question that these have dealt with
        assert (await reader.post(path, confirmed="yes", **fields)).status == 200, path


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
async def test_on_postgresql_every_page_opens_and_no_field_breaks_one(site):
    await fill(site.server, MIRA, MOD, "dev")
    admin = await site.sign_in(ADMIN, "general")
    for client in (admin, await site.sign_in(MOD, "general")):
        for page in PAGES:
            assert (await client.get(page.path)).status == 200
        assert "Nothing grows in dev" in (await client.get("/questions?view=answers")).text

    junk = "group:discord:a\x00b"  # PostgreSQL can hold no such text
    query = dict.fromkeys(FIELDS, junk) | {"view": "answers"}
    statuses = {}
    for page in PAGES:
        statuses[page.path] = (await admin.get(page.path, params=query)).status
        for action in page.actions:
            path = f"{page.path}/{action.name}"
            statuses[path] = (await admin.post(path, **dict.fromkeys(FIELDS, junk))).status
    broken = [path for path, status in statuses.items() if status not in (200, 403, 422)]
    assert not broken, " ".join(broken)
