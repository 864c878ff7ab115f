"""An adapter that was written against the released interface goes on working."""

import json
from datetime import UTC, datetime

import pytest

from tests.fakes.loopback import until
from tests.fakes.model import tool
from tests.release.released_adapter import PigeonAdapter
from tests.release.surface import describe_parameters


@pytest.fixture
async def pigeon(world):
    adapter = PigeonAdapter()
    access = {adapter.platform: {"allow": "everyone", "admins": ["1"]}}
    await world.start(adapters={adapter.platform: adapter}, platforms=access)
    return adapter


async def ask(world, pigeon, text, **more):
    before = len(pigeon.delivered)
    pigeon.say("1", text, **more)
    await until(lambda: len(pigeon.delivered) > before)
    await world.settled()
    return list(pigeon.delivered.values())[before:]


async def test_it_holds_a_conversation(world, pigeon):
    assert await ask(world, pigeon, "Hello MSG1X", file=b"Dear all") == ["Noted. MSG1X"]
    world.model.queue.append("**Coo** " + "coo " * 60)
    pigeon.failures = 1
    first, second = await ask(world, pigeon, "Say more")
    assert first.startswith("COO coo") and (first + second).count("coo") == 60
    assert "Hello MSG1X" in world.model.turns[-1].text
    assert "Dear all" in world.model.turns[-1].text
    assert pigeon.bookmarks == {"*": "2"}


async def test_it_takes_an_edit_and_runs_a_command(world, pigeon):
    message = pigeon.say("1", "I race on Monday")
    await until(lambda: pigeon.delivered)
    pigeon.edit(message, "I race on Sunday")
    await ask(world, pigeon, "/export")
    ((_, media_type, content),) = pigeon.uploads
    assert media_type == "application/json"
    assert json.loads(content)["messages"][0]["text"] == "I race on Sunday"


async def test_it_delivers_a_reminder(world, pigeon):
    now = datetime.now(UTC).isoformat()
    world.model.queue.append(tool("remind", text="Feed the birds", at=now))
    await ask(world, pigeon, "Remind me")
    await until(lambda: "Reminder: Feed the birds" in pigeon.delivered.values())


async def test_every_chat_command_and_alias_is_in_the_menu_and_understood(world, pigeon, sample):
    (unknown,) = await ask(world, pigeon, "/nonesuch")
    menu = {item.name: item.aliases for item in pigeon.menu}
    for name, aliases in sample.read("surface.json")["chat_commands"].items():
        assert set(aliases) <= set(menu[name])
        for typed in (name, *aliases):
            assert await ask(world, pigeon, f"/{typed}") != [unknown.replace("nonesuch", typed)]


def test_every_released_call_of_the_interface_is_still_valid(sample):
    for name, released in sample.read("surface.json")["adapter_interface"].items():
        today = describe_parameters(name)
        positional = [parameter.rstrip("=") for parameter in released if "*" not in parameter]
        assert [parameter.rstrip("=") for parameter in today[: len(positional)]] == positional, name
        assert _names(released) <= _names(today), name
        assert _required(today) <= _required(released), name


def _names(parameters):
    return {parameter.strip("*=") for parameter in parameters}


def _required(parameters):
    return _names(parameter for parameter in parameters if not parameter.endswith("="))
