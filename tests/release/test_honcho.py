"""Today's code carries on with the mirror that the release left in Honcho."""

from collections import Counter

from tests.fakes.loopback import until
from tests.release.driving import start
from tests.release.people import MIRA
from tests.release.program import report


async def test_the_mirror_goes_on_without_a_refill_or_a_duplicate(upgraded, home, sample):
    honcho = await upgraded.add_honcho()
    sample.load_honcho(honcho)
    released = honcho.messages()
    # Wren's erasure is still to be carried out.
    (erased,) = {message.session for message in released if "truffles" in message.content}
    kept = [message for message in released if message.session != erased]
    (bees,) = [message for message in released if "pszczoły" in message.content]
    bot = await start(upgraded)

    await bot.ask(MIRA, "The honey is in")

    async def caught_up():
        backlog = (await report(home, "status"))["honcho"]["backlog"]
        return backlog == 0 and "truffles" not in honcho.dump()

    await until(caught_up)
    now = Counter(honcho.messages())
    assert not Counter(kept) - now
    sent = [batch["messages"] for batch in honcho.asked("add_messages")]
    for old in ("pszczoły", "marigold", "Here is my hive", "came from Hermes"):
        assert old not in str(sent)
    for backlogged in ("Tell me all about swarms", "The honey is in"):
        (message,) = [message for message in now.elements() if backlogged in message.content]
        assert message.peer == bees.peer
