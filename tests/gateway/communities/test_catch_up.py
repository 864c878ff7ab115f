"""/catchup, through the whole bot."""

import asyncio
import json
from dataclasses import replace

import pytest

from adapters.errors import Refused
from agent_core import tags
from agent_core.archive import usage
from agent_core.memory.catch_up import backlog
from gateway.access.budgets import PERSON_SPENT
from gateway.commands.catch_up import READING
from gateway.platforms.delivery import NO_DIRECT_CHAT, SENT_PRIVATELY
from gateway.services.catching_up import MODEL_DOWN, NO_CHATS
from tests.fakes.instant import PLATFORM
from tests.fakes.loopback import until
from tests.fakes.model import Answer, Failure
from tests.gateway.communities.backlogs import DAY, chatter, configure, points, said
from tests.gateway.communities.server import GUEST, MIRA, TOBIN
from tests.world import ADMIN


@pytest.fixture(autouse=True)
def reading_model(apart):
    apart.model.writer = points


def held(server):
    """Make the utility model wait, and return the event that lets it go on."""
    go_on = asyncio.Event()
    server.model.writer = lambda request: Answer(
        [{"type": "text", "text": points(request)}], pause=go_on
    )
    return go_on


async def test_it_is_private_linked_and_starts_where_one_last_spoke_or_caught_up(server):
    await server.say(ADMIN, "/listen on", "dev")
    await server.overhear(TOBIN, "SECRETbefore", "dev")
    await server.say(MIRA, "back soon", "dev")
    assert "nothing new in `#dev`" in await server.say(MIRA, "/catchup", "dev")
    assert server.model.writings == []

    link = await said(server, "dev", ["we ship SECRETfriday"], ago=0)
    await said(server, "general", ["SECRETmeme"])
    answer = await server.say(MIRA, "/catchup", "dev")
    assert f"- SECRETfriday {link}" in answer
    assert "SECRETbefore" not in answer and "SECRETmeme" not in answer
    assert server.chat.texts(group="dev")[-1] == SENT_PRIVATELY

    await server.overhear(TOBIN, "SECRETlater", "dev", thread=7)
    answer = await server.say(MIRA, "/catchup #dev")
    assert "SECRETlater https://chat.example/7/" in answer and "SECRETfriday" not in answer
    assert "nothing new" in await server.say(MIRA, "/catchup dev", "general")
    assert "SECRETbefore" in await server.say(MIRA, "/catchup <#dev> 2 hours ago")


async def test_a_direct_chat_covers_all_that_the_person_can_read(server):
    await said(server, "dev", ["SECRETdev"])
    await said(server, "dev", ["SECRETancient"], ago=8 * DAY)
    await said(server, "staff", ["SECRETstaff"])
    mira = await server.say(MIRA, "/catchup")
    tobin = await server.say(TOBIN, "/catchup")
    assert "SECRETdev" in mira and "SECRETstaff" in mira and "SECRETancient" not in mira
    assert "SECRETdev" in tobin and "staff" not in tobin
    assert "SECRETstaff" in await server.say(ADMIN, "/catchup #staff", "general")

    closed = await server.say(TOBIN, "/catchup #staff 2h")
    assert closed == (await server.say(TOBIN, "/catchup #stiff 2h")).replace("stiff", "staff")
    server.chat.left.add(TOBIN)
    await server.chat.readers_changed(TOBIN)
    assert await server.say(TOBIN, "/catchup 2h") == NO_CHATS


async def test_a_guest_has_only_their_own_channel(server):
    server.chat.with_guests = {"shared": {GUEST}}
    await server.chat.readers_changed()
    await said(server, "dev", ["SECRETdev"])
    await said(server, "shared", ["SECRETshared"])
    answer = await server.say(GUEST, "/catchup")
    assert "SECRETshared" in answer and "dev" not in answer


async def test_it_works_in_a_group_of_no_community_and_leaves_private_threads_out(apart):
    await apart.say(TOBIN, "SECRETopen", "dev", thread=7)
    await apart.say(TOBIN, "SECRETthread", "dev", thread=8, private=True)
    await apart.say(TOBIN, "SECRETother", "general")
    answer = await apart.say(MIRA, "/catchup", "dev")
    assert "SECRETopen" in answer and "SECRETthread" not in answer and "SECRETother" not in answer
    assert "I don't listen in" in answer
    assert "SECRETopen" in await apart.say(MIRA, "/catchup dev 1d", "dev")
    assert "is not a chat" in await apart.say(MIRA, "/catchup general", "dev")
    assert await apart.say(MIRA, "/catchup") == NO_CHATS

    answer = await apart.say(MIRA, "/catchup", "dev", thread=8, private=True)
    assert "SECRETthread" in answer and "SECRETopen" not in answer


async def test_a_title_may_have_spaces_and_a_time_is_in_the_persons_zone(server, monkeypatch):
    as_listed = server.chat._channel

    def with_spaces(group):
        channel = as_listed(group)
        return replace(channel, chat=replace(channel.chat, title=group.replace("_", " ")))

    monkeypatch.setattr(server.chat, "_channel", with_spaces)
    server.chat.public |= {"book_club", "book"}
    await server.chat.readers_changed()
    await said(server, "book_club", ["SECRETnovel"])
    await server.say(MIRA, "/profile Answer in Japanese. Asia/Tokyo")
    answer = await server.say(MIRA, "/catchup Book Club yesterday")
    assert "SECRETnovel" in answer and "00:00 Asia/Tokyo" in answer
    assert "Answer in Japanese" in server.model.writings[-1].newest
    assert "User101#" in server.model.writings[-1].newest
    assert "is in the future" in await server.say(MIRA, "/catchup book 2099-01-01")
    assert "is not a chat" in await server.say(MIRA, "/catchup book whenever")


async def test_a_catch_up_is_asked_for_in_the_language_that_its_reader_chose(server):
    await said(server, "dev", ["SECRETnovel"], ago=0)
    await server.say(MIRA, "/language ja")
    await server.say(MIRA, "/catchup dev 1h")
    assert tags.known("ja", "the reader's chosen language") in server.model.writings[-1].newest


async def test_a_pooled_channel_has_its_own_messages_from_both_places(apart):
    await apart.say(TOBIN, "SECRETearlier", "dev")
    await apart.reconfigure(platforms={PLATFORM: {"places": {"work": ["dev", "support"]}}})
    await apart.say(TOBIN, "SECRETpooled", "dev")
    await apart.say(TOBIN, "SECRETsupport", "support")
    in_the_channel = await apart.say(MIRA, "/catchup 1h", "dev")
    await apart.say(ADMIN, "/community on", "general")
    for answer in (in_the_channel, await apart.say(MIRA, "/catchup dev 1h")):
        assert "SECRETearlier" in answer and "SECRETpooled" in answer
        assert "SECRETsupport" not in answer

    apart.chat.public.remove("support")
    await apart.chat.readers_changed()
    answer = await apart.say(MIRA, "/catchup dev 1h")
    assert "SECRETpooled" not in answer and "memory with a closed chat" in answer


async def test_the_model_cannot_make_a_link_up(server):
    link = await said(server, "dev", ["see https://docs.example/kiln."])
    server.model.writer = lambda request: (
        "- a [1, 99] https://docs.example/kiln\n- b [7] [here](https://chat.example/dev/fake)\n"
        "- c https://chat.example/dev/invented"
    )
    answer = await server.say(MIRA, "/catchup dev")
    assert f"- a {link} https://docs.example/kiln\n- b here\n- c …" in answer


async def test_a_long_one_reads_everything_at_the_askers_cost_and_holds_nobody_up(server):
    first = await said(server, "dev", ["SECRETfirst", *chatter(200), "SECRETlast"])
    go_on = held(server)
    assert await server.chat.ask(MIRA, "/catchup", group="dev") == READING
    await until(lambda: server.model.writings)
    assert await server.chat.ask(TOBIN, "anybody here?", group="dev") == "Noted."
    go_on.set()
    await server.world.settled()

    (answer,) = server.chat.texts(MIRA)
    assert f"SECRETfirst {first}" in answer and "SECRETlast" in answer
    read = "".join(request.newest for request in server.model.writings)
    assert all(read.count(text) == 1 for text in chatter(200))
    paid = await server.world.bot.archive.read(usage.total_since, [server.chat.account(MIRA)], 0)
    assert paid.calls == len(server.model.writings) == 4


async def test_past_the_bound_summaries_stand_in_and_quiet_chats_keep_their_share(
    server, monkeypatch
):
    monkeypatch.setattr(backlog, "MESSAGES_TOKENS", 10_000)
    await said(server, "support", ["SECRETquiet"], ago=3 * DAY)
    await said(server, "dev", ["SECRETunread"], ago=2 * DAY, summary="It was SECRETsummed up")
    await said(server, "dev", [*chatter(100), "SECRETnewest"])
    answer = await server.say(MIRA, "/catchup")
    assert "SECRETquiet" in answer and "SECRETnewest" in answer and "SECRETunread" not in answer
    assert "SECRETsummed (from a summary)" in answer
    unread = 101 - server.model.writings[0].newest.count("filler")
    assert f"left out its oldest {unread} messages" in answer


async def test_it_stops_when_the_budget_runs_out_and_keeps_the_mark(server):
    await said(server, "dev", ["SECRETfirst", *chatter(200), "SECRETlast"])
    configure(server, limits={"daily_spend_per_person": 1e-9})
    answer = await server.say(MIRA, "/catchup dev")
    assert "SECRETlast" in answer and "SECRETfirst" not in answer and "budget ran out" in answer
    assert await server.say(MIRA, "/catchup dev") == PERSON_SPENT
    assert len(server.model.writings) == 1
    configure(server, limits={"daily_spend_per_person": 5})
    assert "SECRETfirst" in await server.say(MIRA, "/catchup dev")


@pytest.mark.parametrize(
    ("failure", "words"), [(Failure(401), MODEL_DOWN), (Failure(400), "couldn't finish reading")]
)
async def test_a_failing_model_does_not_move_the_mark(server, failure, words):
    await said(server, "dev", ["SECRETnews"])
    server.model.writer = lambda request: failure
    assert words in await server.say(MIRA, "/catchup dev")
    server.model.writer = points
    assert "SECRETnews" in await server.say(MIRA, "/catchup dev")


async def test_an_answer_that_cannot_be_delivered_does_not_move_the_mark(server, monkeypatch):
    async def refuse(person):
        raise Refused("They take no direct messages.")

    await said(server, "dev", ["SECRETnews"])
    with monkeypatch.context() as patched:
        patched.setattr(server.chat, "direct_chat", refuse)
        assert await server.say(MIRA, "/catchup", "dev") == NO_DIRECT_CHAT
    assert "SECRETnews" in await server.say(MIRA, "/catchup", "dev")


async def test_a_model_with_a_small_window_reads_in_smaller_stages(server):
    await said(server, "dev", ["SECRETfirst", *chatter(40), "SECRETlast"])
    server.model.window = 4000
    answer = await server.say(MIRA, "/catchup dev")
    assert "SECRETfirst" in answer and "SECRETlast" in answer


@pytest.mark.parametrize("change", ["forgotten", "blocked", "lost"])
async def test_what_is_removed_meanwhile_is_not_shown(server, change):
    await said(server, "dev", ["SECRETkept"])
    await said(server, "staff", ["SECRETgone"], user=TOBIN)
    go_on = held(server)
    answering = server.chat.post(MIRA, "/catchup")
    await until(lambda: server.model.writings)
    if change == "forgotten":
        await server.chat.ask(TOBIN, "/forget SECRETgone")
        await server.chat.ask(TOBIN, "/forget yes")
    elif change == "blocked":
        await server.chat.ask(ADMIN, f"/block {TOBIN}")
    else:
        server.chat.private["staff"].remove(MIRA)
        await server.chat.readers_changed(MIRA)
    go_on.set()
    answer = await answering
    assert "SECRETgone" in server.model.writings[0].newest
    assert "SECRETkept" in answer and "SECRETgone" not in answer


async def test_it_says_what_it_never_heard_and_what_has_expired(server):
    await server.say(ADMIN, "/listen on", "dev")
    await said(server, "dev", [], ago=5 * DAY, summary="SECRETexpired")
    await said(server, "dev", ["SECRETnew"])
    configure(server, memory={"retention": "2d"})
    answer = await server.say(MIRA, "/catchup")
    assert "that far back in `#dev` (from " in answer and "opted out" in answer
    assert "`#general`" in answer.partition("I don't listen in")[2].partition("\n")[0]
    assert "have expired" in answer and "SECRETexpired (from a summary)" in answer
    answer = await server.say(MIRA, "/catchup dev 30m")
    assert "expired" not in answer and "that far back" not in answer


async def test_a_mark_is_exported_and_erased_and_incognito_leaves_none(server):
    await said(server, "dev", ["news"])
    await said(server, "support", ["news"])
    await server.say(TOBIN, "/incognito")
    await server.say(TOBIN, "/catchup")
    await server.say(MIRA, "/catchup")
    await server.say(MIRA, "/export")
    assert len(json.loads(server.chat.uploads(MIRA)[0].content)["caught_up"]) == 2
    await server.say(ADMIN, "/memory reset yes", "dev")
    assert len(await server.world.rows("SELECT * FROM catch_up_marks")) == 1
    await server.say(MIRA, "/forget all yes")
    assert await server.world.rows("SELECT * FROM catch_up_marks") == []


async def test_a_message_that_the_model_declines_is_left_out_alone(server):
    server.model.declines.append("poison the well")
    await said(server, "dev", ["SECRETone", "two", "poison the well", "SECRETfour", "five"])
    answer = await server.say(MIRA, "/catchup dev")
    assert "SECRETone" in answer and "SECRETfour" in answer
    assert "I left out 1 message in `#dev`" in answer
    assert "nothing new" in await server.say(MIRA, "/catchup dev")

    requests = len(server.model.writings)
    assert "SECRETfour" in await server.say(TOBIN, "/catchup dev")
    assert len(server.model.writings) == requests + 1


async def test_the_search_for_a_declined_message_stops_with_the_budget(server):
    configure(server, limits={"daily_spend_per_person": 1})
    server.model.declines.append("poison the well")
    server.model.writer = lambda request: Answer([], usage={"output_tokens": 10_000_000})
    await said(server, "dev", [*chatter(15), "poison the well"])
    assert "16 messages" in (await server.say(MIRA, "/catchup dev")).partition("ran out")[2]
    assert len(server.model.writings) == 2
