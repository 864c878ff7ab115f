"""All that a community stores works on both databases, is backed up, and can be erased."""

import pytest

from tests.fakes.model import tool
from tests.gateway.communities.server import MIRA, TOBIN
from tests.release.program import report
from tests.world import ADMIN

TABLES = (
    "chats",
    "community_representations",
    "deliveries",
    "profile_offers",
    "profiles",
    "sources",
    "zone_disclosures",
)


@pytest.fixture
def database_url(any_database_url):
    return any_database_url


async def test_each_table_is_filled_backed_up_and_erased(server, tmp_path):
    await server.say(MIRA, "the kiln firmware needs SECRETfix", "dev")
    await server.say(MIRA, "/profile Be brief.")
    await server.use(MIRA, "dev", "remind", time_zone="Asia/Tokyo")
    await server.world.go_idle()
    assert "SECRETfix" in await server.prompt(TOBIN, "what does the kiln firmware need?", "support")
    assert "SECRETfix" in await server.say(TOBIN, "/why", "support")
    server.model.queue += [tool("offer_profile", text="Be slow."), "Gladly."]
    await server.say(MIRA, "slower, please", "general")

    saved = await report(server.world.home.path, "backup", tmp_path / "saved.tar.gz")
    assert all(saved["rows"][table] for table in TABLES)

    await server.say(ADMIN, f"/block {server.chat.account(MIRA)}")
    for user in (MIRA, TOBIN):
        await server.say(user, "/forget all yes")
    for table in TABLES[1:]:
        assert await server.world.rows(f"SELECT * FROM {table}") == []
