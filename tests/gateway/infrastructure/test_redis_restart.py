from tests import redis_server
from tests.fakes.loopback import until


async def test_a_reply_that_is_sent_as_redis_goes_down_is_not_repeated(world, monkeypatch, caplog):
    async with redis_server.running() as redis:
        await world.start(redis={"url": redis.url})
        adapter = world.bot.adapters["telegram"]
        send = adapter.send

        async def send_as_redis_dies(*arguments, **options):
            monkeypatch.setattr(adapter, "send", send)
            await redis.kill()
            return await send(*arguments, **options)

        monkeypatch.setattr(adapter, "send", send_as_redis_dies)
        await world.chat.say(101, "MSG1X")
        await until(lambda: world.chat.texts(user=101) and "Redis is not answering" in caplog.text)
        await redis.start()
        await world.settled()
        await world.stop()
    assert world.chat.texts(user=101) == ["Noted. MSG1X"]
