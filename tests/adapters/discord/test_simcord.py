"""Against simcord, a model of Discord that others wrote. It runs inside one client and opens no
socket, so here the client that listens also sends."""

import asyncio
import contextlib
from types import SimpleNamespace

import pytest
import simcord

from adapters.discord.adapter import DiscordAdapter, SignedIn
from adapters.discord.listener import Listener
from adapters.discord.rest import PERMISSIONS
from adapters.messages import Command, Progress, Upload
from tests.fakes.loopback import until


@pytest.fixture
def adapter():
    return DiscordAdapter("unused")


@contextlib.asynccontextmanager
async def simulated(adapter, inbox):
    """Not a fixture, because simcord must start and end in the same task."""
    client = Listener(inbox, {}, content=True, threads=True)
    adapter._signed_in = SignedIn(client)
    async with simcord.run(client) as env:
        guild = env.create_guild()
        channel = guild.create_text_channel("general")
        mira = guild.add_member(env.create_user("mira"))
        await env.settle()
        relay = asyncio.create_task(client.relay())
        await until(lambda: inbox.advice is not None or relay.done())
        yield SimpleNamespace(env=env, client=client, channel=channel, mira=mira, guild=guild)
        assert not relay.done(), relay.exception()
        relay.cancel()


async def texts(world, channel_id):
    history = world.client.get_partial_messageable(int(channel_id)).history(oldest_first=True)
    return [one.content async for one in history if one.author.bot]


async def test_a_direct_chat_streams_splits_and_uploads(adapter, inbox, reply, answering):
    async with simulated(adapter, inbox) as world:
        await world.mira.send_dm("hello")
        message = await inbox.next()
        assert message.chat == await adapter.direct_chat(message.sender)
        target = answering(message)
        preview = ""
        for progress in (Progress(), Progress(activity="Searching memory"), Progress("🌿")):
            preview = await adapter.show(target, progress, preview)
        await reply(target, "🌿" * 1500 + "a" * 1500, preview)
        await adapter.upload(target, Upload("me.json", b"{}", "application/json"))
        assert "".join(await texts(world, message.chat.id)) == "🌿" * 1500 + "a" * 1500
        assert world.mira.user.dm_channel.last_message.attachments[0].filename == "me.json"


async def test_a_mention_is_answered_in_a_new_thread(adapter, inbox, reply, answering):
    async with simulated(adapter, inbox) as world:
        await world.mira.send(world.channel, "soup today")
        await world.mira.send(world.channel, f"{world.client.user.mention} what is for lunch?")
        chatter = await inbox.next()
        question = await inbox.next()
        assert (chatter.addressed, question.addressed) == (False, True)
        assert (question.text, question.chat.public) == ("what is for lunch?", True)
        assert [quote.text for quote in await adapter.earlier(question, 9)] == ["soup today"]
        await reply(answering(question), "Soup")
        assert await texts(world, question.chat.thread) == ["Soup"]
        await world.mira.send(world.channel.threads[0], "which soup?")
        follow_up = await inbox.next()
        assert (follow_up.addressed, follow_up.chat) == (True, question.chat)


async def test_slash_commands_and_their_completion(adapter, inbox, reply, answering):
    async with simulated(adapter, inbox) as world:
        choices = await world.mira.autocomplete(world.channel, "personality", "arguments", "pi")
        assert [choice["value"] for choice in choices] == ["pirate"]
        result = await world.mira.slash(world.channel, "personality", arguments="pirate")
        message = await inbox.next()
        assert (result.deferred, message.command) == (True, Command("personality", "pirate"))
        await reply(answering(message), "Aye")
        assert await texts(world, world.channel.id) == ["Aye"]


async def test_files_edits_and_deletions(adapter, inbox):
    async with simulated(adapter, inbox) as world:
        said = await world.mira.send(world.channel, "soup", attachments=[("plan.txt", b"beans")])
        await world.mira.edit(said, "salad")
        await world.mira.delete(said)
        events = [await inbox.next() for _ in range(3)]
        assert [(file.name, file.size) for file in events[0].attachments] == [("plan.txt", 5)]
        assert [(event.id, event.text) for event in events] == [
            (str(said.id), text) for text in ("soup", "salad", None)
        ]


async def test_the_invite_links_permissions_are_enough(adapter, inbox, reply, answering):
    async with simulated(adapter, inbox) as world:
        for role in world.env.backend.guilds[world.guild.id].roles.values():
            role.permissions = PERMISSIONS.value
        await world.mira.send(world.channel, f"{world.client.user.mention} hello")
        target = answering(await inbox.next())
        await adapter.show(target, Progress())
        await reply(target, "Hello", await adapter.show(target, Progress("He")))
        await adapter.upload(target, Upload("me.json", b"{}", "application/json"))
        assert await texts(world, target.chat.thread) == ["Hello", ""]
