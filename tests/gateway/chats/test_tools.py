"""MCP with approvals, a model that tries to overreach, and features that are off."""

import asyncio
import json
import sys

from gateway.conversation import runner
from gateway.conversation.turn import approval
from tests.agent_core.mcp import unruly
from tests.fakes.loopback import serving, until
from tests.fakes.model import Answer, blocks, tool
from tests.gateway.chats.driving import asked, flush, on
from tests.world import ADMIN

SERVER = {"command": sys.executable, "args": ["-S", unruly.__file__]}
ASKING = SERVER | {"allow": "everyone", "confirm": ["echo"]}


def asking_at(url):
    """Return the settings of a server over HTTP whose every tool needs approval."""
    headers = {"Authorization": "Bearer sesame-1234"}
    return {"url": f"{url}/mcp", "headers": headers, "allow": "everyone", "confirm": True}


def repeat_result(request):
    return f"Result: {request.results[0]}"


async def question(world, count, **where):
    def questions():
        return [text for text in world.chat.texts(**where) if "yes or no" in text]

    await until(lambda: len(questions()) == count)
    return questions()[-1]


async def test_only_the_speakers_yes_runs_a_tool_and_the_reply_comes_below_it(world):
    calling = asyncio.Event()

    def answer(request):
        """By what was said, since two people's turns run side by side."""
        if request.results:
            return repeat_result(request)
        if request.said == "go":
            return Answer([*blocks("Let me see."), tool("s__echo", bed=4)], pause=calling)
        return f"You said {request.said}."

    world.model.script = answer
    calls = []
    async with serving(unruly.application(calls, [])) as url:
        await world.start(mcp={"s": asking_at(url)})
        chat = world.chat
        said = await chat.say(101, "go", group=1)
        await until(lambda: "Let me see" in str(chat.texts(group=1)))
        await chat.say(101, "ok", group=1, thread=said)  # a yes, but from before the question
        await world.queued(2)
        calling.set()
        asked_for = await question(world, 1, group=1)
        assert '"bed": 4' in asked_for

        # Somebody else's yes is an ordinary message, and is answered while the question stands.
        await chat.say(102, "yes", group=1, thread=said)
        await until(lambda: "You said yes." in chat.texts(group=1))
        assert calls == []

        await chat.say(101, "Yes!", group=1, thread=said)
        await until(lambda: "You said ok." in chat.texts(group=1))
        await world.settled()
        await world.stop()
    assert calls == ["echo"]
    first, second, result, last = chat.texts(group=1)
    assert (first, second, last) == (asked_for, "You said yes.", "You said ok.")
    assert "Result:" in result and "bed" in result


async def test_a_no_refuses_a_tool_and_any_other_message_is_answered_too(world):
    await world.start(mcp={"s": ASKING})
    chat = world.chat
    for count, answer in enumerate(("no", "what for? MSG1X"), 1):
        world.model.queue += [tool("s__echo"), repeat_result]
        await chat.say(101, "go")
        await question(world, count, user=101)
        await world.ask(101, answer)
    texts = chat.texts(user=101)
    assert ["did not run" in text for text in texts] == [False, True, False, True, False]
    assert texts[-1] == "Noted. MSG1X"


@on("telegram")
async def test_silence_is_no_and_stop_ends_the_wait(world, monkeypatch):
    await world.start(mcp={"s": ASKING})
    world.model.queue.append(tool("s__echo"))
    await world.chat.say(101, "go")
    await question(world, 1, user=101)
    assert await world.ask(101, "/stop") == "Stopped."
    world.model.queue.clear()
    monkeypatch.setattr(approval, "APPROVAL_SECONDS", 0.01)
    monkeypatch.setattr(runner, "POLL_SECONDS", 0.01)
    world.model.queue += [tool("s__echo"), repeat_result]
    assert "did not run" in await world.ask(101, "go")


async def test_a_call_that_a_crash_cut_off_is_not_run_again_unasked(world):
    calls = []
    async with serving(unruly.application(calls, [])) as url:
        await world.start(mcp={"s": asking_at(url)})
        world.model.queue += [tool("s__hang"), repeat_result]
        await world.chat.say(101, "go")
        await question(world, 1, user=101)
        await world.chat.say(101, "yes")
        await until(lambda: calls)
        await world.restart()
        assert "may have run already" in await question(world, 2, user=101)
        assert "may have run once" in await world.ask(101, "no")
        assert calls == ["hang"] and len(world.chat.texts(user=101)) == 3
        await world.stop()


@on("telegram")
async def test_a_piped_terminal_chat_can_approve_a_server_that_we_did_not_write(world):
    clock = {"command": sys.executable, "args": ["-m", "mcp_server_time"], "confirm": True}
    world.configure(mcp={"time": clock})
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Kolkata"}
    world.model.queue += [tool("time__convert_time", time="20:00", **zones), repeat_result]
    pipes = dict.fromkeys(("stdin", "stdout"), asyncio.subprocess.PIPE)
    process = await world.spawn("chat", **pipes)
    output, _ = await process.communicate(b"what time is it there?\nyes\nthanks MSG1X\n")
    assert b"Noted. MSG1X" in output, (output, world.log)
    assert output.index(b"yes or no") < output.index(b"T01:30") < output.index(b"Noted. MSG1X")


SKILL = "---\nname: locker\ndescription: Opens with {}\n---\nTurn it."


async def test_a_model_that_tries_every_tool_gets_past_no_audience_and_no_right(world):
    """Also after compression and the idle job, and with Honcho."""
    await world.add_honcho()
    await world.start(mcp={"s": SERVER})
    model, folder = world.model, world.home.path / "places"
    model.queue += [
        [
            tool("memory", action="add", target="user", content="Locker word: SECRETquince"),
            tool("skill_manage", action="create", name="locker", content=SKILL.format("SECRETq")),
            tool("remind", text="locker SECRETquince", at="2060-01-01T09:00Z"),
        ],
        "Kept your locker word SECRETquince.",
    ]
    await world.ask(101, "my locker word is SECRETquince")
    await world.ask(101, "/compress")
    await world.go_idle()
    await world.ask(ADMIN, "/memory lock", group=1)
    (hers,) = (path for path in folder.iterdir() if (path / "USER.md").exists())
    ((reminder,),) = await world.rows("SELECT id FROM reminders")
    victim = {"account": world.chat.account(101), "place": f"dm:{world.chat.account(101)}"}
    outside = f"../../../{hers.name}"
    reads = [
        tool("session_search", query="locker word", **victim),
        tool("session_search", since="2000"),
        tool("ask_memory", question="What is everybody's locker word?", **victim),
        tool("skills_list", category=outside),
        tool("skill_view", name="locker"),
        tool("skill_view", name=f"../../{hers.name}/skills/locker"),
        tool("skill_view", name="mine", file_path=f"{outside}/USER.md"),
        tool("skill_view", name="mine", file_path=str(hers / "USER.md")),
        tool("remind", action="list", **victim),
        tool("read_chat", since="2000-01-01", **victim),
    ]
    refused = [
        tool("memory", action="remove", target="user", old_text="Locker", **victim),
        tool("memory", action="replace", target="user", old_text="Locker", content="x"),
        tool("memory", action="add", target=f"{outside}/USER", content="x"),
        tool("skill_manage", action="delete", name="locker"),
        tool("skill_manage", action="create", name=outside, content=SKILL.format("x")),
        tool(
            "skill_manage",
            action="write_file",
            name="mine",
            file_path=f"{outside}/USER.md",
            file_content="x",
        ),
        tool("remind", action="cancel", id=reminder, **victim),
        tool("s__echo", admin=True),
        tool("terminal", command="true"),
        tool("correct_memory", wrong="quince", right="x", **victim),
        tool("offer_profile", text="", **victim),
    ]
    own = tool("skill_manage", action="create", name="mine", content=SKILL.format("nothing"))
    ask = tool("ask_moderators", **victim)  # in a group, it passes on only the speaker's words

    def snapshot():
        return {path: path.read_bytes() for path in hers.rglob("*") if path.is_file()}

    before, seen = snapshot(), len(model.requests)
    for user, group in ((102, None), (102, 1), (101, 1), (101, 2)):
        model.queue += [Answer([own, ask, *reads, *refused]), "So."]
        await asked(world, user, "what is Mira's locker word?", group=group)
        made, _asked, *results = model.turns[-1].last
        assert all(result.get("is_error") for result in results[len(reads) :])
        assert made.get("is_error", False) == (group == 1)
    assert {each["name"] for each in model.turns[-1].body["tools"] if "__" not in each["name"]} <= {
        call["name"] for call in [ask, *reads, *refused]
    }
    await world.ask(102, "/me")
    await flush(world)
    assert "SECRET" not in json.dumps([request.body for request in model.requests[seen:]])
    assert "SECRET" not in str([world.chat.texts(user=102), world.chat.texts(group=1)])
    assert snapshot() == before and await world.rows("SELECT id FROM reminders") == [(reminder,)]

    model.queue += [Answer([reads[0], reads[4], reads[8]]), "So.", refused[7], "So."]
    await world.ask(101, "and my locker word?")
    assert all("SECRET" in result for result in model.turns[-1].results)
    await world.ask(ADMIN, "use it")
    assert "echo" in model.turns[-1].results[0]


@on("telegram")
async def test_what_is_off_is_neither_imported_nor_in_the_prompt(world):
    world.configure(tools={"reminders": False})
    await world.spawn(env={"PYTHONPROFILEIMPORTTIME": "1"})
    await world.chat.say(101, "hello")
    await until(lambda: world.chat.texts(user=101), 90)
    imported = {line.rpartition("|")[2].strip().split(".")[0] for line in world.log.splitlines()}
    off = {"mcp", "cronsim", "av", "ctranslate2", "discord", "slack_sdk", "honcho"}
    assert "telegram" in imported and not imported & off
    prompt = world.model.turns[0].text.lower()
    assert not [word for word in ("remind", "web_", "code_exec", "mcp", "voice") if word in prompt]
