"""Which chats a reply may draw on."""

import asyncio

import pytest

from tests.fakes.instant import PLATFORM, SPACE
from tests.fakes.loopback import until
from tests.fakes.model import Answer
from tests.gateway.communities.backlogs import said
from tests.gateway.communities.server import GUEST, MIRA, TOBIN
from tests.world import ADMIN

FIX = "the kiln firmware needs SECRETfix"
ASKED = "what does the kiln firmware need?"


async def test_nothing_is_shared_until_an_admin_acts(apart):
    await apart.say(MIRA, FIX, "dev")
    assert "Only an admin" in await apart.say(MIRA, "/community on", "dev")
    preview = await apart.say(ADMIN, "/community", "dev")
    assert preview.index("#dev") < preview.index("would stay closed") < preview.index("#staff")
    assert "SECRETfix" not in await apart.search(TOBIN, "kiln", "support")
    assert "SECRETfix" not in await apart.search(TOBIN, "kiln")


async def test_joining_says_what_opens_tells_each_chat_and_shares_the_past(apart):
    await apart.say(MIRA, FIX, "dev")
    reply = await apart.say(ADMIN, "/community on garden", "general")
    assert "`#dev`: every member can read it" in reply
    assert "`#staff`: it is private" in reply
    assert apart.world.bot.config.communities == {"garden": [SPACE]}
    for group in ("dev", "general", "support"):
        await apart.told(group, "open to the community `garden`")
    assert apart.chat.texts(group="staff") == []
    assert "SECRETfix" in await apart.search(TOBIN, "kiln", "support")


async def test_the_config_joins_a_space_too(apart):
    await apart.say(MIRA, FIX, "dev")
    await apart.reconfigure(communities={"garden": [SPACE]})
    await apart.told("dev", "open to the community")
    assert "SECRETfix" in await apart.search(TOBIN, "kiln", "support")


@pytest.mark.parametrize("group", ["support", "staff", None])
async def test_a_hit_carries_its_chat_author_date_and_link(server, group):
    await server.say(TOBIN, FIX, "dev", name="Tobin")
    await server.say(MIRA, ASKED, group)
    unasked = server.model.turns[-1].newest
    for found in (unasked, await server.search(MIRA, "kiln", group)):
        line = next(line for line in found.splitlines() if "SECRETfix" in line)
        assert 'by="Tobin#' in line
        assert ' at="' in line
        assert 'chat="#dev" link="https://chat.example/dev/2"' in line


async def test_a_closed_chat_reaches_only_the_direct_chats_of_its_readers(server):
    await server.say(ADMIN, FIX, "staff")
    assert "SECRETfix" not in await server.search(MIRA, "kiln", "dev")
    assert "SECRETfix" not in await server.search(TOBIN, "kiln")
    assert "SECRETfix" in await server.search(MIRA, "kiln")

    server.chat.private["staff"].remove(MIRA)
    await server.chat.readers_changed(MIRA)
    assert "SECRETfix" not in await server.prompt(MIRA, ASKED)


async def test_a_direct_chat_and_a_private_thread_are_never_shared(server):
    await server.say(MIRA, FIX)
    await server.say(MIRA, FIX, "dev", thread=7, private=True)
    assert "SECRETfix" not in await server.search(MIRA, "kiln", "dev")
    assert "SECRETfix" not in await server.search(TOBIN, "kiln")


async def test_a_linked_account_reads_what_its_member_may(server):
    await server.say(MIRA, FIX, "dev")
    server.chat.left = {GUEST}
    assert "SECRETfix" not in await server.search(GUEST, "kiln")
    code = (await server.say(TOBIN, "/link")).split("/link ")[1][:11]
    await server.say(GUEST, f"/link {code}")
    await server.say(TOBIN, "/link yes")
    assert "SECRETfix" in await server.search(GUEST, "kiln")


async def test_a_channel_with_a_guest_is_closed_and_reads_only_itself(server):
    await server.say(MIRA, FIX, "dev")
    assert "SECRETfix" in await server.prompt(TOBIN, ASKED, "support")

    server.chat.with_guests["support"] = {GUEST}
    await server.chat.readers_changed()
    assert "SECRETfix" not in await server.prompt(GUEST, ASKED, "support")
    assert "SECRETfix" not in await server.search(GUEST, "kiln")
    assert "stays closed" in await server.say(ADMIN, "/community open #support", "dev")


async def test_a_channel_that_closes_leaves_the_windows_that_recalled_it(server):
    await server.say(MIRA, FIX, "dev")
    assert "SECRETfix" in await server.prompt(TOBIN, ASKED, "support")
    server.chat.public.remove("dev")
    await server.chat.readers_changed()
    assert "SECRETfix" not in await server.prompt(TOBIN, ASKED, "support")
    await server.told("dev", "now closed")


async def test_opening_by_hand_lapses_when_the_readers_narrow(server):
    await server.say(MIRA, FIX, "staff")
    assert "cannot read it on the platform" in await server.say(ADMIN, "/community open", "staff")
    server.chat.private["staff"].add(GUEST)
    await server.chat.readers_changed()
    assert "SECRETfix" in await server.search(TOBIN, "kiln", "dev")

    server.chat.private["staff"].remove(MIRA)
    await server.chat.readers_changed()
    assert "SECRETfix" not in await server.prompt(TOBIN, ASKED, "dev")
    assert "`#staff`: it is private" in await server.say(ADMIN, "/community")


async def test_a_chat_closed_by_hand_stays_so_after_leaving_and_joining(server):
    await server.say(MIRA, FIX, "dev")
    await server.say(ADMIN, "/community close <#dev>", "general")
    await server.say(ADMIN, "/community off", "general")
    assert "`#dev`: an admin closed it" in await server.say(ADMIN, "/community on", "general")
    assert "SECRETfix" not in await server.search(TOBIN, "kiln", "support")


async def test_no_answer_from_the_platform_means_no_access_and_loses_nothing(server):
    await server.say(MIRA, FIX, "dev")
    await server.world.go_idle()
    server.chat.is_down = True
    await server.chat.readers_changed()
    assert "SECRETfix" not in await server.prompt(MIRA, ASKED, "support")
    assert "SECRETfix" not in await server.prompt(TOBIN, ASKED)
    assert "is not answering" in await server.say(ADMIN, "/community")

    writings = len(server.model.writings)
    server.chat.is_down = False
    await server.chat.readers_changed()
    assert "across the community" in await server.prompt(MIRA, "hello", "general")
    assert len(server.model.writings) == writings


async def test_an_ordinary_turn_asks_the_platform_nothing_new(server):
    await server.say(MIRA, "hello")
    lookups = server.chat.lookups
    for group in ("dev", "support", "staff", None):
        await server.say(MIRA, ASKED, group)
    assert server.chat.lookups == lookups


async def test_a_blocked_persons_words_are_recalled_for_nobody_else(server):
    await server.say(TOBIN, FIX, "dev")
    await server.world.go_idle()
    assert "SECRETfix" in await server.prompt(MIRA, ASKED, "support")

    await server.say(ADMIN, f"/block {PLATFORM}:{TOBIN}")
    assert "SECRETfix" not in await server.prompt(MIRA, ASKED, "support")
    await server.say(MIRA, ASKED, "dev")
    assert "SECRETfix" not in server.model.turns[-1].text
    assert "SECRETfix" in await server.say(TOBIN, "/forget kiln")

    await server.say(ADMIN, f"/allow {PLATFORM}:{TOBIN}")
    assert "SECRETfix" in await server.search(MIRA, "kiln", "support")


async def test_a_block_reaches_a_later_summary_that_had_the_words_at_second_hand(apart):
    for user, text in [(TOBIN, FIX), (MIRA, "hello")]:
        await apart.say(user, text, "dev")
        await apart.world.go_idle()
    await apart.say(ADMIN, f"/block {TOBIN}")
    await apart.world.bot.idle_sessions.sweep()
    await apart.world.settled()
    prompt = await apart.prompt(MIRA, "hello again", "dev")
    assert "summary: In short." in prompt
    assert "SECRETfix" not in prompt


async def test_forgotten_words_leave_the_other_chats_windows_answers_and_files(server):
    await server.say(MIRA, FIX, "dev")
    server.model.queue.append("It needs SECRETfix. Good luck!")
    await server.say(TOBIN, ASKED, "support")
    await server.say(MIRA, "/forget SECRETfix")
    await server.say(MIRA, "/forget yes")
    await until(lambda: not server.world.files_with("SECRETfix"))
    prompt = await server.prompt(TOBIN, "and then?", "support")
    assert "SECRETfix" not in prompt
    assert "Good luck!" in prompt


async def test_a_turn_starts_over_if_what_it_borrowed_is_forgotten_meanwhile(server):
    await server.say(MIRA, FIX, "dev")
    release = asyncio.Event()
    turns = len(server.model.turns)
    server.model.queue.append(Answer([{"type": "text", "text": "SECRETfix"}], pause=release))
    answer = server.chat.post(TOBIN, ASKED, group="support")
    await until(lambda: len(server.model.turns) > turns)
    await server.chat.ask(MIRA, "/forget all yes")
    release.set()
    assert "SECRETfix" not in await answer


async def test_changes_elsewhere_restart_a_turn_only_so_often(server):
    await server.say(MIRA, FIX, "dev")

    async def edit_meanwhile(request):
        edit = "UPDATE messages SET edits = edits + 1"
        await server.world.bot.archive.write(lambda tx: tx.run(edit))
        return "So."

    server.model.script = edit_meanwhile
    turns = len(server.model.turns)
    assert "kept changing" in await server.say(TOBIN, ASKED, "support")
    assert len(server.model.turns) == turns + 4


async def test_a_message_that_shows_its_channel_to_be_private_closes_it_with_no_event(server):
    server.chat.public.remove("dev")
    await server.say(MIRA, FIX, "dev")
    assert "SECRETfix" not in await server.search(TOBIN, "kiln", "general")


async def test_a_chat_can_be_closed_but_not_opened_while_the_platform_is_silent(server):
    server.chat.is_down = True
    await server.chat.readers_changed()
    assert "is closed" in await server.say(ADMIN, "/community close dev")
    assert "Try again" in await server.say(ADMIN, "/community open dev")
    assert "isn't telling me" in await server.say(MIRA, "/catchup")


async def test_a_catch_up_ends_where_it_was_asked_for(server):
    await said(server, "staff", ["SECRETbefore"])
    await said(server, "staff", ["SECRETafter"], ago=-60)
    await server.say(MIRA, "/catchup", "staff")
    assert "SECRETbefore" in server.model.writings[-1].text
    assert "SECRETafter" not in server.model.writings[-1].text


async def test_a_reset_reaches_only_its_own_chat(server):
    await server.say(MIRA, FIX, "dev")
    await server.say(ADMIN, "/memory reset yes", "support")
    assert "SECRETfix" in await server.prompt(TOBIN, ASKED, "support")
    await server.say(ADMIN, "/memory reset yes", "dev")
    assert "SECRETfix" not in await server.prompt(TOBIN, ASKED, "support")


async def test_listening_starts_in_the_open_chats_only_and_says_so(server):
    assert "in 3 open chats" in await server.say(ADMIN, "/community listen on", "general")
    await server.told("dev", "I listen along")
    await server.overhear(MIRA, FIX, "dev")
    await server.overhear(MIRA, "the kiln SECRETstaff", "staff")
    assert await server.world.rows("SELECT text FROM messages") == [(FIX,)]
    assert "in 3 open chats" in await server.say(ADMIN, "/community listen off")


@pytest.mark.parametrize(
    ("typed", "group", "words"),
    [
        ("on orchard", "dev", "in the community `garden` already"),
        ("on", None, "Send that in the server"),
        ("open #nowhere", "dev", "no chat called `#nowhere`"),
        ("close", None, "Name the channel"),
        ("listen", "dev", "/community listen on"),
        ("sideways", "dev", "/community open CHAT"),
    ],
)
async def test_a_mistaken_command_says_what_to_do(server, typed, group, words):
    assert words in await server.say(ADMIN, f"/community {typed}", group)
