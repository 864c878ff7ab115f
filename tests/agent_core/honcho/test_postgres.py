"""The tests that between them run the ledger's SQL, again on PostgreSQL."""

import pytest

from agent_core.archive.connect import open_database
from tests.agent_core.honcho import (
    test_audit,
    test_communities,
    test_dialectic,
    test_reading,
    test_removal,
)

said = test_dialectic.said
test_move = test_audit.test_a_move_fills_the_new_workspace_and_a_move_back_purges_the_old
test_erasure = test_removal.test_an_erased_person_is_gone_everywhere_despite_an_outage
test_reads = test_reading.test_a_link_widens_direct_reads_only
test_new_filling = test_audit.test_a_new_filling_replaces_all_that_honcho_holds
test_opening = test_communities.test_opening_shares_what_was_concluded_and_derives_nothing_again
test_closing = test_communities.test_nothing_of_a_chat_is_read_from_the_moment_that_it_closes
test_cap = test_dialectic.test_the_daily_cap_is_shared_and_ends_with_the_day


@pytest.fixture
async def archive(home, postgres_url):
    database = await open_database(home, postgres_url)
    yield database
    await database.close()
