"""Changes what the bot hears in a chat from outside that chat, and tells the chat of it."""

from agent_core.archive.chats import KnownChat
from agent_core.archive.database import Database
from agent_core.archive.fences import Fence
from common.i18n import tr
from gateway.access import listening
from gateway.communities import announcements
from gateway.communities.spaces import chat_of
from gateway.config.schema import ChatMode
from gateway.queues.mailboxes import Mailboxes

NOTICES: dict[ChatMode, str] = {
    "mention": tr("I no longer listen along in this chat. I read what is addressed to me."),
    "listen": listening.ANNOUNCEMENT,
    "all": tr(
        "In this chat I remember every message, and may answer any, even without a mention. "
        "`/listen out` opts you out."
    ),
}


async def change(
    archive: Database, mailboxes: Mailboxes, known: KnownChat, mode: ChatMode, fence: Fence | None
) -> None:
    """Set a chat's mode. The notice is queued first, so that a crash leaves no chat untold."""
    if known.takes_posts:
        await announcements.post(mailboxes, known, NOTICES[mode])
    await archive.write_fenced(
        fence, listening.set_mode, chat_of(known), mode, announced=known.takes_posts
    )
