"""Roles and visibility as they are now, on a worker that is not listening."""

from dataclasses import replace

import pytest

from adapters import recent
from adapters.errors import TryAgain
from adapters.messages import Chat, Sender
from tests.fakes.discord import GARDENERS, GUILD


@pytest.fixture(autouse=True)
def no_cache(monkeypatch):
    monkeypatch.setattr(recent, "ACCESS_SECONDS", 0)


@pytest.mark.parametrize("group", [None, 7])
async def test_roles_follow_the_server(fake, hear, successor, group):
    fake.give_role(1, GARDENERS)
    message = await hear(1, "hello", group=group)
    assert GARDENERS in message.sender.roles
    assert await successor.current_roles(message.sender, message.chat) == message.sender.roles
    fake.take_role(1, GARDENERS)
    assert await successor.current_roles(message.sender, message.chat) == (GUILD,)
    await fake.leave(1)
    assert await successor.current_roles(message.sender, message.chat) == ()


async def test_a_channel_that_is_made_private_is_no_longer_public(fake, hear, successor):
    chat = (await hear(1, "hello", group=7)).chat
    assert chat.public and await successor.is_public(chat)
    assert not await successor.is_public(replace(chat, private_thread=True))
    await fake.make_private(7)
    assert not await successor.is_public(chat)
    assert not (await hear(1, "hello", group=7)).chat.public


async def test_a_refusal_fails_closed_and_a_passing_fault_is_raised(fake, adapter):
    await fake.add_channel(7)
    fake.give_role(1, GARDENERS)
    chat = Chat("discord", fake.group_id(7), direct=False, workspace=GUILD)
    person = Sender("discord", fake.user_id(1))
    fake.fail("GET", chat.id, 403, 50001)
    assert not await adapter.is_public(chat)
    fake.fail("GET", GUILD, 403, 50001)
    assert await adapter.current_roles(person, chat) == ()
    fake.fail("GET", chat.id, 503)
    with pytest.raises(TryAgain):
        await adapter.is_public(chat)
    fake.fail("GET", person.id, 503)
    with pytest.raises(TryAgain):
        await adapter.current_roles(person, chat)
