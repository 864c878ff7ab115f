"""Channels that the config's `places` gives one memory."""

from tests.fakes.instant import PLATFORM
from tests.gateway.communities.server import MIRA, TOBIN
from tests.world import ADMIN

POOLED = {PLATFORM: {"places": {"work": ["dev", "support"]}}}


async def test_what_a_channel_stored_before_stays_readable_and_erasable_there(apart):
    await apart.say(MIRA, "the kiln needs SECRETold", "dev")
    await apart.use(MIRA, "dev", "memory", action="add", content="SECRETnote")
    await apart.reconfigure(platforms=POOLED)

    assert "SECRETnote" in await apart.prompt(TOBIN, "hello", "dev")
    assert "SECRETold" in await apart.search(TOBIN, "kiln", "dev")
    assert "SECRETold" not in await apart.search(TOBIN, "kiln", "support")
    await apart.say(ADMIN, "/memory reset yes", "dev")
    assert await apart.world.rows("SELECT text FROM messages") == []
    assert "SECRET" not in await apart.prompt(TOBIN, "the kiln?", "dev")


async def test_a_note_forgotten_from_before_pooling_leaves_the_pools_window(apart):
    await apart.use(MIRA, "dev", "memory", action="add", content="SECRETnote")
    await apart.reconfigure(platforms=POOLED)
    assert "SECRETnote" in await apart.prompt(TOBIN, "hello", "dev")
    await apart.say(MIRA, "/forget SECRETnote")
    await apart.say(MIRA, "/forget yes")
    assert "SECRETnote" not in await apart.prompt(TOBIN, "hello again", "dev")


async def test_a_command_names_the_channels_that_it_touches(apart):
    await apart.reconfigure(platforms=POOLED)
    for typed in ("memory reset", "memory reset yes", "memory lock", "personality pirate here"):
        reply = await apart.say(ADMIN, f"/{typed}", "dev")
        assert "(`#dev`, `#support`)" in reply
        assert "this group" not in reply


async def test_a_pool_is_open_only_while_all_that_wrote_to_it_are(apart):
    await apart.reconfigure(platforms=POOLED)
    await apart.say(ADMIN, "/community on", "general")
    await apart.say(MIRA, "the kiln needs SECRETpooled", "dev")
    assert "SECRETpooled" in await apart.search(TOBIN, "kiln", "general")

    apart.chat.public.remove("dev")
    await apart.chat.readers_changed()
    assert "SECRETpooled" not in await apart.search(TOBIN, "kiln", "general")
    assert "SECRETpooled" not in await apart.search(TOBIN, "kiln")


async def test_closing_a_pooled_channel_says_what_that_does_to_the_others(apart):
    await apart.reconfigure(platforms=POOLED)
    await apart.say(ADMIN, "/community on", "general")
    reply = await apart.say(ADMIN, "/community close", "dev")
    assert "`#dev, #support` one memory, so they still read each other" in reply
    assert "with a closed chat is not shared" in await apart.say(ADMIN, "/community")
