"""An import gives old messages new ids. What was said last must still count as the latest."""

import pytest

from agent_core.archive import chat_history, messages
from agent_core.archive.message_search import Period
from agent_core.audience import Audience, Place
from agent_core.search import evidence, term_matches
from agent_core.search.search import Search
from agent_core.settings import MemorySettings
from gateway.config.schema import Config
from gateway.history.writer import store_history
from tests.agent_core.search.chat import say
from tests.gateway.history.past import DAY, LONG_AGO, past

HERE = Audience(Place.group("discord", "server", "dev"), "discord:101")
LATEST = "the deploy is on friday"


@pytest.fixture
async def buried(any_archive):
    """One live message, under two hundred old ones."""

    def say_live(tx):
        say(tx, HERE, LATEST, at=LONG_AGO + 300 * DAY)
        tx.run("UPDATE sessions SET conversation = 'discord:server:dev:'")

    await any_archive.write(say_live)
    old = [past(n, 101, "the deploy is on monday", at=LONG_AGO - 2 * n * DAY) for n in range(200)]
    await store_history(any_archive, Config(), old)
    return any_archive


async def test_a_search_for_a_common_word_finds_it_first(buried, home, monkeypatch):
    monkeypatch.setattr(evidence, "RECENT_MESSAGES", 50)
    monkeypatch.setattr(term_matches, "MAX_MESSAGES_PER_TERM", 20)
    search = Search(buried, home, MemorySettings)
    assert (await search.find(HERE, "deploy", limit=3))[0].text == LATEST
    earlier = await search.find(HERE, "deploy", limit=3, period=Period(0, LONG_AGO + 1))
    assert {found.text for found in earlier} == {"the deploy is on monday"}


async def test_it_is_still_the_last_thing_that_its_author_said(buried):
    ((_, last),) = await buried.read(chat_history.last_words, HERE, without_turn=None)
    assert last.text == LATEST
    assert await buried.read(messages.name_used_in, HERE.place, HERE.account) == last.name
    assert (await buried.read(messages.all_readable, HERE))[-1] == last
    assert await buried.read(messages.last_in_conversation, HERE, "discord:server:dev:", 5) == [
        last
    ]
