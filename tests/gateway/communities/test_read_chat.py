"""The `read_chat` tool, through the whole bot."""

import pytest

from agent_core.tools.remind import RemindTool
from tests.fakes.model import tool
from tests.gateway.communities.backlogs import DAY, chatter, configure, points, said
from tests.gateway.communities.server import MIRA, TOBIN
from tests.world import ADMIN


@pytest.fixture(autouse=True)
def reading_model(apart):
    apart.model.writer = points


def tools_of(request):
    return {definition["name"]: definition for definition in request.body["tools"]}


async def test_it_reads_an_open_chat_since_the_speaker_last_spoke_there(server):
    await said(server, "dev", ["SECRETbefore"])
    await server.say(MIRA, "back soon", "dev")
    link = await said(server, "dev", ["SECRETafter"], ago=0)
    for where, arguments in [("general", {"chat": "#dev"}), (None, {}), ("dev", {})]:
        result = await server.use(MIRA, where, "read_chat", **arguments)
        assert f'chat="#dev" link="{link}">SECRETafter' in result and 'by="Ada#' in result
        assert "SECRETbefore" not in result and "I don't listen in" in result
    assert server.model.writings == []

    result = await server.use(TOBIN, "support", "read_chat", chat="dev", since="1d", until="30m")
    assert "SECRETbefore" in result and "SECRETafter" not in result
    assert "SECRETbefore" in await server.say(TOBIN, "/why", "support")
    assert "Write since like" in await server.use(MIRA, "dev", "read_chat", since="whenever")


async def test_a_closed_chat_is_out_of_reach_of_an_open_one(server):
    await said(server, "staff", ["SECRETstaff"])
    closed = await server.use(MIRA, "general", "read_chat", chat="#staff")
    assert closed == await server.use(MIRA, "general", "read_chat", chat="#stiff")
    assert "catchup command" in closed and "staff" not in closed
    assert "SECRETstaff" in await server.use(MIRA, None, "read_chat", chat="#staff")
    assert "staff" not in await server.use(TOBIN, None, "read_chat", chat="#staff")


async def test_a_group_does_not_learn_of_a_private_catch_up(server):
    await said(server, "dev", ["SECRETnews"])
    await server.say(MIRA, "/catchup dev")
    assert "SECRETnews" not in await server.use(MIRA, None, "read_chat", chat="dev")
    assert "SECRETnews" in await server.use(MIRA, "general", "read_chat", chat="dev")


async def test_a_long_range_is_condensed_and_a_removal_reaches_the_window(server):
    link = await said(server, "dev", ["SECRETfirst"], ago=2 * DAY, user=TOBIN)
    await said(server, "dev", [*chatter(200), "SECRETlast"])
    result = await server.use(MIRA, "general", "read_chat", chat="dev")
    assert f'link="{link}">SECRETfirst' in result and "SECRETlast" in result
    assert "filler" not in result

    assert "SECRETfirst" in await server.prompt(MIRA, "thanks", "general")
    await server.say(TOBIN, "/forget SECRETfirst")
    await server.say(TOBIN, "/forget yes")
    assert "SECRETfirst" not in await server.prompt(MIRA, "and?", "general")


async def test_a_removal_while_it_condenses_costs_only_that_stage(server):
    await said(server, "dev", ["SECRETgone"], ago=2 * DAY, user=TOBIN)
    await said(server, "dev", [*chatter(100), "SECRETlast"])

    async def block_on_reading(request):
        if "SECRETgone" in request.newest:
            await server.chat.ask(ADMIN, f"/block {TOBIN}")
        return points(request)

    server.model.writer = block_on_reading
    result = await server.use(MIRA, "general", "read_chat", chat="dev")
    assert "SECRETlast" in result and "SECRETgone" not in result
    # The block also has the chat's summaries written again, and those read the same messages.
    stages = [request for request in server.model.writings if "they missed" in request.system]
    assert sum("filler 99" in request.newest for request in stages) == 1
    assert len(server.model.turns) == 2


async def test_it_stops_at_the_speakers_budget(server):
    await said(server, "dev", chatter(100))
    configure(server, limits={"daily_spend_per_person": 1e-9})
    server.model.queue.append(tool("read_chat", chat="dev"))
    assert "spending limit" in await server.say(MIRA, "what did I miss?", "general")
    assert server.model.writings == []


async def test_a_window_gains_and_loses_the_tool_with_its_audience(apart):
    await apart.say(MIRA, "hello")
    alone = tools_of(apart.model.turns[-1])
    assert "read_chat" not in alone and alone["remind"] == RemindTool(None).definition()
    await apart.say(MIRA, "hello", "dev")
    assert "read_chat" in tools_of(apart.model.turns[-1])

    await apart.say(ADMIN, "/community on", "general")
    apart.model.queue += [tool("read_chat", chat="support"), "Done."]
    await apart.say(MIRA, "what did I miss?")
    assert apart.model.turns[-1].results[0].startswith("Messages since")
    assert "post_in" in str(tools_of(apart.model.turns[-1])["remind"])

    apart.chat.left.add(MIRA)
    await apart.chat.readers_changed(MIRA)
    await apart.say(MIRA, "and now?")
    assert tools_of(apart.model.turns[-1]) == alone
    assert apart.model.refusals == []
