"""Finds the chat that the model has named in a tool's arguments."""

from agent_core.memory.catch_up.chats import ReadableChat
from agent_core.tags import escape_tags
from agent_core.tools.base import ToolCall, ToolError

_MAX_LISTED = 50


async def find_chat(name: str, call: ToolCall) -> ReadableChat:
    """Return the one readable chat with this title, id or mention, or raise ToolError.

    A chat that may not be read gets the same error as one that does not exist.
    """
    listed = await call.memory.chats.list_all()
    found = [chat for chat in listed if chat.known and chat.known.is_named(name)]
    if len(found) == 1:
        return found[0]
    if found:
        ids = ", ".join(chat.known.channels[0] for chat in found if chat.known)
        raise ToolError(f"Several chats have that name. Give one of their ids: {ids}.")

    sentences = ["No chat of that name can be reached from here."]
    if titles := [chat.title for chat in listed if chat.title]:
        sentences.append(f"These can: {', '.join(titles[:_MAX_LISTED])}.")
    if not call.audience.is_direct:
        sentences.append(
            "For this chat, give no name. A closed chat is out of reach here, even for a speaker"
            " who can read it: they can use the catchup command, which answers privately, or ask"
            " you in a direct chat."
        )
    raise ToolError(escape_tags(" ".join(sentences)))
