"""The recipes for OpenRouter, Ollama, vLLM and llama.cpp."""

import asyncio
import contextlib
from urllib.parse import urlsplit

import pytest

from agent_core.model import requests
from agent_core.turn.agent import NOTICES
from gateway.conversation.turn.held_up import HELD_UP
from tests.agent_core.attachments import samples
from tests.fakes import servers
from tests.fakes.loopback import until
from tests.fakes.model import Answer, blocks, summarise, tool
from tests.gateway.model.recipes import PDF, PHOTO, recipe, write_env
from tests.world import ADMIN

SERVERS = {
    "OpenRouter": servers.OpenRouter,
    "Ollama": servers.Ollama,
    "vLLM": servers.Vllm,
    "llama.cpp": servers.LlamaCpp,
}


@pytest.fixture
async def follow(world):
    """Start a server, and a bot with its recipe. Only the host is changed."""
    async with contextlib.AsyncExitStack() as stack:

        async def start(name, key=servers.KEY, **changes):
            config, env = recipe(name)
            settings = config["model"]
            server = SERVERS[name]([settings["name"], settings["utility"]])
            await stack.enter_async_context(servers.running(server))
            settings["base_url"] = server.url + urlsplit(settings["base_url"]).path
            settings |= changes
            write_env(world, env, YOUR_KEY=key)
            await world.start(**config)
            return server

        yield start


async def admins_news(world):
    return (await until(lambda: world.chat.texts(user=ADMIN)))[-1]


@pytest.mark.parametrize("name", SERVERS)
async def test_the_recipe_gives_a_turn_with_a_tool_and_a_summary(world, follow, name):
    server = await follow(name)
    settings = world.bot.config.model
    await world.bot.model.check(settings.name)
    await world.bot.model.check(settings.utility)
    server.model.queue.append(tool("skills_list"))
    assert await world.ask(101, "SECRETquince MSG1X") == "Noted. MSG1X"
    await world.go_idle()

    assert len(server.model.turns) == 2 and server.model.probes == []
    assert "SECRETquince" in (await world.rows("SELECT summary FROM sessions"))[0][0]

    reply = await world.bot.model.reply(requests.for_check(settings, settings.name))
    assert reply.usage["input_tokens"] == len(server.model.requests[-1].text) // 4
    assert reply.usage["output_tokens"] == 9


@pytest.mark.parametrize("name", ["OpenRouter", "Ollama", "vLLM"])
async def test_the_default_model_name_fails_with_the_servers_reason(world, follow, name):
    await follow(name, utility="claude-haiku-5-5")
    await world.ask(101, "hello")
    await world.ask(101, "/new")
    assert "claude-haiku-5-5" in (await admins_news(world)).partition("It says")[2]


@pytest.mark.parametrize("name", ["OpenRouter", "vLLM"])
async def test_a_wrong_key_is_named(world, follow, name):
    await follow(name, key="wrong")
    await world.chat.say(101, "hello")
    assert "ANTHROPIC_API_KEY" in await admins_news(world)


async def test_openrouters_moderation_stops_one_message_and_not_the_bot(world, follow, caplog):
    await follow("OpenRouter")
    assert await world.ask(101, "FLAGGED") == NOTICES["declined"]
    assert await world.ask(102, "MSG1X") == "Noted. MSG1X"
    assert "FLAGGED" not in caplog.text and not world.chat.texts(user=ADMIN)


async def test_vllm_without_its_tool_flags_keeps_the_message(world, follow):
    server = await follow("vLLM")
    server.has_tool_parser = False
    await world.chat.say(101, "MSG1X")
    assert "--enable-auto-tool-choice" in await admins_news(world)
    server.has_tool_parser = True
    await until(lambda: world.chat.texts(user=101) == [HELD_UP, "Noted. MSG1X"])


async def test_a_context_that_nothing_fits_is_not_blamed_on_the_message(world, follow):
    await follow("vLLM", max_tokens=40_000)
    await world.chat.say(101, "MSG1X")
    assert "is too large: 40000" in await admins_news(world)
    world.configure(model={"max_tokens": 4000})
    await until(lambda: world.chat.texts(user=101) == [HELD_UP, "Noted. MSG1X"])


@pytest.mark.parametrize(("name", "file"), [("vLLM", PDF), ("llama.cpp", PHOTO)])
async def test_a_file_that_the_server_cannot_take_is_left_out(world, follow, caplog, name, file):
    await follow(name)
    assert "Noted. MSG1X" in await world.ask(101, "SECRETplan MSG1X", files=[file])
    assert "SECRETplan" not in caplog.text and not world.chat.texts(user=ADMIN)


@pytest.mark.parametrize("name", ["Ollama", "vLLM", "llama.cpp"])
async def test_a_local_model_gets_the_text_of_a_pdf_and_less_of_a_long_log(world, follow, name):
    server = await follow(name)
    plan = ("plan.pdf", "application/pdf", samples.paper("Sow quince"))
    assert "only the text of" in await world.ask(101, "look", files=[plan])
    assert "Sow quince" in server.model.turns[-1].newest
    await world.ask(101, "and this", files=[("run.log", "text/plain", samples.log(5000))])
    request = server.model.turns[-1]
    assert "step 4999 " in request.newest and len(request.newest) < 30_000
    assert "Sow quince" in request.text


@pytest.mark.parametrize("opening", ["<think>\n", ""])
async def test_reasoning_is_not_previewed_posted_or_stored(world, follow, opening):
    server = await follow("llama.cpp")
    reasoning = f"{opening}They want PRIVATE things.\n</think>\n\n"
    server.model.script = f"{reasoning}Hello."
    server.model.writer = lambda request: reasoning + summarise(request)
    assert await world.ask(101, "hi") == "Hello."
    assert await world.ask(101, "again") == "Hello."
    await world.go_idle()
    assert "PRIVATE" not in server.model.turns[-1].text
    assert "In short" in (await world.rows("SELECT summary FROM sessions"))[0][0]
    assert world.files_with("PRIVATE") == []


async def test_a_preview_waits_for_the_answer(bot):
    gate = asyncio.Event()
    bot.model.script = Answer(blocks("<think>PRIVATE</think>Hello <thi"), pause=gate, model="qwen3")
    await bot.chat.say(101, "hi")
    await until(lambda: "Hello" in bot.chat.drafts[101])
    gate.set()
    await bot.settled()
    assert "PRIVATE" not in str(bot.chat.requests)
