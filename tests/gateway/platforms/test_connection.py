"""One platform's trouble is its own."""

from gateway.health import report
from tests.fakes.loopback import until


async def test_a_platform_that_fails_takes_no_other_down_and_comes_back(world, caplog):
    slack, discord = await world.add_platform("slack"), await world.add_platform("discord")
    slack.revoke()
    await world.start()
    assert await world.ask(101, "MSG1X") == "Noted. MSG1X"

    discord.revoke()

    async def both_failing():
        status = await report.gather(world.bot.state, world.bot.archive, honcho=False)
        states = [each["state"] for each in status["platforms"].values()]
        return states.count("failing") == 2 and "\n".join(report.describe(status))

    shown = await until(both_failing)
    assert await world.ask(101, "MSG2X") == "Noted. MSG2X"
    for text in (shown, caplog.text):
        assert "SLACK_BOT_TOKEN" in text and "DISCORD_BOT_TOKEN" in text
        assert not any(token in text for token in (slack.env | discord.env).values())
    assert "Telegram: listening" in shown

    for name, platform in (("slack", slack), ("discord", discord)):
        platform.restore()
        await until(lambda name=name: world.states()[name] == "listening", 60)
        assert await world.ask(101, "MSG3X", on=name) == "Noted. MSG3X"
