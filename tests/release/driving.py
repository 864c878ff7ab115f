"""Ways to look at what a bot holds, from the outside."""

import json

from tests.fakes.loopback import until
from tests.fakes.model import tool
from tests.release.people import NOOR
from tests.release.program import report


async def start(world, **sections):
    """Start the bot, and let it deal with Noor's three overdue reminders and tasks."""
    await world.start(**sections)
    await until(lambda: len(world.chat.texts(user=NOOR)) >= 3)
    await world.settled()
    return world


async def prompt_for(world, user, text, **where):
    """Say something, and return the request that the model gets for it."""
    await world.ask(user, text, **where)
    return world.model.turns[-1]


async def use_tool(world, user, name, arguments, **where):
    """Have the model call a tool, and return the result."""
    world.model.queue.append(tool(name, **arguments))
    (result,) = (await prompt_for(world, user, "Go ahead", **where)).results
    return result


async def export(world, user):
    """Send /export, and return the document."""
    before = len(world.chat.uploads(user=user))
    await world.ask(user, "/export")
    await until(lambda: len(world.chat.uploads(user=user)) > before)
    _, content = world.chat.uploads(user=user)[-1]
    return json.loads(content)


async def assert_reports_match(home, sample):
    """Check that `rapport people` and every export say all that they said in the release."""
    released = sample.read("reports.json")
    assert_holds(await report(home, "people"), released["people"], "people")
    for account, document in released["exports"].items():
        assert_holds(await report(home, "people", "export", account), document, account)


def assert_holds(today, released, path):
    """Check that a document has the released values. It may have gained keys."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert key in today, f"{path} has lost {key}"
            assert_holds(today[key], value, f"{path}.{key}")
    elif isinstance(released, list):
        assert len(today) == len(released), f"{path} was {released}, and is {today}"
        for index, value in enumerate(released):
            assert_holds(today[index], value, f"{path}[{index}]")
    else:
        assert today == released, path
