"""Opens the thread that a reply goes in, and finds the message that a thread started from."""

import logging

import discord

from adapters.discord import content, internals, mentions, rest
from adapters.messages import Chat

log = logging.getLogger(__name__)

MAX_NAME_LENGTH = 50


async def open_thread(client: discord.Client, chat: Chat) -> str:
    """Open the chat's thread at its question. Return its id, or the channel's if that is refused.

    A thread has the id of the message that it starts from, so there can be only one.
    """
    assert client.user is not None
    channel = client.get_partial_messageable(int(chat.id))
    try:
        question = await channel.fetch_message(int(chat.thread))
        if not question.flags.has_thread:
            name = _name_for(question, bot_id=client.user.id)
            await internals.start_thread(
                client, channel_id=chat.id, message_id=chat.thread, name=name
            )
    except discord.HTTPException as error:
        if not rest.is_refusal(error):
            raise
        if error.code != rest.THREAD_EXISTS:
            log.warning("No thread in channel %s (code %s): answering there", chat.id, error.code)
            return chat.id
    return chat.thread


async def fetch_starter(client: discord.Client, chat: Chat) -> discord.Message | None:
    """Return the message that the chat's thread started from, if there is one.

    It has the thread's id. It is in the channel or, for a forum post, in the thread itself.
    """
    if chat.private_thread:
        return None
    for channel_id in (chat.id, chat.thread):
        channel = client.get_partial_messageable(int(channel_id))
        try:
            starter = await channel.fetch_message(int(chat.thread))
        except discord.HTTPException as error:
            if not rest.is_refusal(error):
                raise
        else:
            # One that was started by itself has only a notice of that in the channel.
            return None if starter.type is discord.MessageType.thread_created else starter
    return None


async def fetch_names(
    client: discord.Client, chat: Chat, found: list[discord.Message]
) -> mentions.Names:
    """Return the names of the server's channels and roles, if these messages mention any.

    A message that was fetched does not know its server, as one from the connection does.
    """
    if not (chat.workspace and content.mentioned_ids(found, "#", "@&")):
        return {}
    server = await client.fetch_guild(int(chat.workspace), with_counts=False)
    channels = await internals.fetch_channels(client, server)
    return {role.id: role.name for role in server.roles} | {one.id: one.name for one in channels}


def _name_for(question: discord.Message, *, bot_id: int) -> str:
    text = content.read(question, without=[bot_id, *question.raw_role_mentions]).text
    on_one_line = " ".join(text.split())
    return on_one_line[:MAX_NAME_LENGTH] or question.author.display_name
