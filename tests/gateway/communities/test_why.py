"""/why shows what an answer was given, as far as the asker may see it."""

from adapters.messages import Quote, Sender
from tests.fakes.instant import PLATFORM
from tests.gateway.communities.server import MIRA, TOBIN
from tests.world import ADMIN

FIX = "the kiln firmware needs SECRETfix"
ASKED = "what does the kiln firmware need?"


async def test_it_lists_each_kind_privately_with_links(server):
    await server.say(TOBIN, FIX, "dev", name="Tobin")
    await server.use(MIRA, "support", "memory", action="add", content="SECRETnote")
    await server.say(MIRA, "I keep SECRETbees", "general")
    await server.say(MIRA, "/profile SECRETprofile")
    await server.world.go_idle()
    await server.say(MIRA, ASKED, "support")

    why = await server.say(MIRA, "/why", "support")
    assert "`Tobin`, `#dev`, " in why
    assert f"`{FIX}` https://chat.example/dev/2" in why
    assert "`#dev`: summary: In short. SECRETfix" in why
    for given in ("SECRETnote", "SECRETprofile", "SECRETbees"):
        assert given in why
    assert "SECRET" not in "".join(server.chat.texts(group="support"))

    to_another = await server.say(TOBIN, "/why", "support")
    assert FIX in to_another
    assert "only they can see" in to_another
    assert "SECRETprofile" not in to_another
    assert "SECRETbees" not in to_another


async def test_it_explains_the_answer_replied_to_and_what_a_tool_found(server):
    await server.say(TOBIN, FIX, "dev")
    await server.say(MIRA, "hello", "support")
    await server.search(MIRA, "kiln", "support")
    await server.say(MIRA, "thanks", "support")
    assert "found earlier in the session" in await server.say(MIRA, "/why", "support")

    async def why(answer_to):
        quote = Quote(f"to-{answer_to}", Sender(PLATFORM, "bot"), "Noted.", from_assistant=True)
        return await server.say(MIRA, "/why", "support", quote=quote)

    assert "only our conversation" in await why(3)
    assert FIX in await why(4)
    assert "no record" in await why(99)


async def test_it_counts_what_has_closed_since_and_shows_none_of_it(server):
    await server.say(TOBIN, FIX, "dev")
    await server.say(MIRA, ASKED, "support")
    await server.say(ADMIN, "/community close #dev")
    why = await server.say(MIRA, "/why", "support")
    assert "changed, removed or closed off" in why
    assert "SECRETfix" not in why


async def test_incognito_leaves_no_record(server):
    await server.say(TOBIN, FIX, "dev")
    await server.say(MIRA, "/incognito")
    assert "SECRETfix" in await server.prompt(MIRA, ASKED)
    assert "incognito" in await server.say(MIRA, "/why")
    assert await server.world.rows("SELECT * FROM sources WHERE kind = 'message'") == []
