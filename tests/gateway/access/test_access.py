"""Who gets in, how much they may use, and `rapport people`."""

import asyncio
import json
import time

from agent_core.archive.errors import ArchiveUnavailable
from gateway.access import budgets, codes, pairing
from tests.fakes.loopback import until
from tests.fakes.model import Answer, blocks
from tests.world import ADMIN

MIRA, TOBIN = 101, 102
CLOSED = {"telegram": {"allow": []}}


async def unanswered(world, user, text, **where):
    """Whether the bot neither answers nor thinks."""
    before = len(world.chat.sent), len(world.model.requests)
    await world.chat.say(user, text, **where)
    await until(lambda: not world.chat.pending)
    await world.settled()
    return before == (len(world.chat.sent), len(world.model.requests))


def told(world, part):
    return [text for text in world.chat.texts(user=ADMIN) if part in text]


async def test_a_stranger_is_answered_once_and_an_admin_settles_it(world):
    await world.start(platforms={"telegram": {"allow": [], "allow_chats": [-1001000000002]}})
    assert await unanswered(world, MIRA, "hello", group=1)
    assert "telegram:101" in await world.ask(MIRA, "let me in SECRETa", name="Mira")
    assert await unanswered(world, MIRA, "please")
    assert len(told(world, "/allow telegram:101")) == 1 and told(world, "SECRETa") == []
    assert await world.rows("SELECT 1 FROM messages") == []
    assert await world.ask(MIRA, "here I may", group=2, name="Mira") == "Noted."

    assert "Mira" in await world.ask(ADMIN, "/allow")
    assert "by its id" in await world.ask(ADMIN, "/allow @mira")
    assert "by its id" in await world.ask(ADMIN, "/allow U02CD")  # Slack's, typed on Telegram
    await world.ask(ADMIN, "/allow 101")
    assert "let you in" in world.chat.texts(user=MIRA)[-1]
    await world.restart()
    assert await world.ask(MIRA, "hello") == "Noted."
    await world.ask(ADMIN, "/block Telegram:101")
    assert await unanswered(world, MIRA, "hello")
    assert await unanswered(world, MIRA, "hello", group=2)
    assert "is an admin" in await world.ask(ADMIN, "/block 1")
    await world.ask(MIRA, "/forget all yes")
    assert await unanswered(world, MIRA, "erased, and still blocked")


async def test_a_stranger_is_answered_even_if_the_first_try_is_cut_off(world, monkeypatch):
    request_access = pairing.request_access

    async def cut_off(*arguments):
        monkeypatch.setattr(pairing, "request_access", request_access)
        await request_access(*arguments)
        raise ArchiveUnavailable("The disk is full.")

    monkeypatch.setattr(pairing, "request_access", cut_off)
    await world.start(platforms={"telegram": {"allow": []}})
    assert "passed on your request" in await world.ask(MIRA, "let me in")
    assert len(told(world, "/allow telegram:101")) == 1


async def test_the_code_makes_one_admin_once(world):
    await world.start(platforms={"telegram": {"allow": [], "admins": []}})
    archive, config = world.bot.archive, world.bot.config
    code = await archive.write(codes.ensure_admin_code, config)
    assert await archive.write(codes.ensure_admin_code, config) == code
    assert "passed on" in await world.ask(TOBIN, "AAAAA-AAAAA")
    greeting = await world.ask(MIRA, f" {code.lower()} ")
    assert "now this bot's admin" in greeting
    assert "/community" in greeting
    assert await unanswered(world, TOBIN, code)
    assert "telegram:102" in await world.ask(MIRA, "/allow")
    assert await archive.write(codes.ensure_admin_code, config) is None


async def test_an_overheard_stranger_can_opt_out_and_be_erased(world):
    await world.start(platforms=CLOSED)
    await world.ask(ADMIN, "/listen on", group=1)
    assert await unanswered(world, MIRA, "one", group=1, mention=False)
    await world.ask(MIRA, "/listen out", group=1)
    assert await unanswered(world, MIRA, "two", group=1, mention=False)
    assert await world.rows("SELECT text FROM messages") == [("one",)]
    await world.ask(MIRA, "/forget all yes")
    assert await unanswered(world, MIRA, "three", group=1, mention=False)
    assert await world.rows("SELECT text FROM messages") == []


async def test_a_flood_gets_one_notice_and_holds_nobody_up(world):
    await world.start(limits={"messages_per_minute": 3})
    go_on, now = asyncio.Event(), int(time.time())
    world.model.queue.append(Answer(blocks("At last."), pause=go_on))
    for number in range(40):
        await world.chat.say(MIRA, f"flood {number}", date=now)
    await until(lambda: world.model.turns)
    await world.chat.say(TOBIN, "MSG2X")
    await until(lambda: world.chat.texts(user=TOBIN) == ["Noted. MSG2X"])
    go_on.set()
    await world.settled()
    assert sum("more than 3 messages" in text for text in world.chat.texts(user=MIRA)) == 1
    assert len(await world.rows("SELECT 1 FROM messages WHERE text LIKE 'flood%'")) == 3
    assert len(told(world, "messages_per_minute")) == 1
    assert await world.ask(MIRA, "a minute later", date=now + 60) == "Noted."

    await world.ask(MIRA, "and again", date=now + 60)
    world.configure(limits={"messages_per_minute": 1})
    await world.bot.alerts.refresh_config()
    assert await world.ask(MIRA, "under the new limit", date=now + 60) == "Noted."
    assert "more than 1 " in await world.ask(MIRA, "past it", date=now + 60)


async def test_budgets_stop_a_person_then_the_bot_and_its_background_work(world):
    prices = {"claude-sonnet-5-6": {"input": 0, "output": 1}}
    limits = {"daily_spend_per_person": 1, "daily_budget": 3}
    await world.start(model={"prices": prices}, limits=limits)
    world.model.script = Answer(blocks("Dear."), usage={"output_tokens": 10**6})  # one dollar

    assert await world.ask(MIRA, "one") == "Dear."
    for text in ("two", "/retry"):
        assert await world.ask(MIRA, text) == budgets.PERSON_SPENT
    own = await world.ask(MIRA, "/usage")
    assert "$1.0000 of $1, 1 calls" in own and "(0% cache hits)" in own and "Everybody" not in own
    await world.ask(MIRA, "/forget all yes")
    assert await world.ask(MIRA, "three") == budgets.PERSON_SPENT
    assert len(told(world, "daily_spend_per_person")) == 1

    for text in ("one", "two"):
        await world.ask(ADMIN, text)
    assert world.chat.texts(user=ADMIN).count("Dear.") == 2  # a timer may add the budget's warning
    assert [await world.ask(TOBIN, text) for text in ("a", "b")] == [budgets.BOT_SPENT] * 2
    everybody = await world.ask(ADMIN, "/usage")
    assert "$3.0000 of $3" in everybody and "telegram:101: $1.0000" in everybody
    await world.chat.command(ADMIN, "new")
    reflections = world.bot.state.reflections

    async def put_off():
        due = await world.bot.state.redis.zscore(reflections.key, "dm:telegram:1")
        return due and due / 1000 > time.time() + 60

    await until(put_off)
    assert world.model.writings == [] and len(told(world, "daily_budget")) == 1
    world.configure(limits={"daily_budget": 10})
    assert await world.ask(TOBIN, "c") == "Dear."


async def test_people_does_the_same_from_the_shell(world):
    async def people(*arguments):
        pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
        process = await world.spawn("people", *arguments, **pipes)
        output, _ = await process.communicate()
        return process.returncode, output.decode()

    honcho = await world.add_honcho()
    await world.start(platforms=CLOSED)
    await world.ask(MIRA, "let me in", name="Mira")
    listed, unknown = await asyncio.gather(people("--json"), people("export", "telegram:7"))
    assert json.loads(listed[1]) == [
        {"account": "telegram:101", "role": "waiting", "name": "Mira", "linked": ""}
    ]
    assert unknown[0] != 0 and "knows no telegram:7" in unknown[1]
    assert await people("allow", "101") == (0, "telegram:101: allowed\n")
    await until(lambda: "let you in" in world.chat.texts(user=MIRA)[-1])
    await world.ask(MIRA, "I keep SECRETbees")
    await world.ask(MIRA, "and SECRETgoats", group=1)
    await world.go_idle()
    await until(lambda: "said: I keep" in honcho.dump())

    exported, unconfirmed = await asyncio.gather(people("export", "101"), people("erase", "101"))
    export = json.loads(exported[1])
    assert "SECRETbees" in str(export["honcho"]) and "SECRETgoats" in str(export["representations"])
    assert unconfirmed[0] != 0 and "--yes" in unconfirmed[1]
    await world.stop()
    assert await people("erase", "101", "--yes") == (0, "telegram:101: erased\n")
    assert world.files_with("SECRET") == []
