"""Tells each chat when it opens to a community, and when it closes again."""

import time

from agent_core.archive import chats
from agent_core.archive.chats import KnownChat
from agent_core.archive.database import Database
from common.i18n import tr
from common.names import quote_name
from gateway.communities.spaces import chat_of
from gateway.queues.mailboxes import Mailboxes

ANNOUNCE = "announce"  # the chore's name


async def announce_changes(archive: Database, mailboxes: Mailboxes) -> None:
    """Queue a notice in each chat that has opened or closed since it was last told."""
    for known in await archive.read(chats.unannounced):
        await post(mailboxes, known, _notice_for(known))
        await archive.write(chats.mark_announced, known)


async def post(mailboxes: Mailboxes, known: KnownChat, text: str) -> None:
    """Queue a notice in a group or channel."""
    await mailboxes.post(chat_of(known), f"notice:{known.place}:{time.time_ns()}", text)


def _notice_for(known: KnownChat) -> str:
    if not known.is_open:
        return tr("This chat is now closed. I no longer recall it in the community's other chats.")
    return tr(
        "This chat is now open to the community {name}. I can recall what I have heard here, "
        "earlier messages included, in the community's other chats and in its members' direct "
        "chats. /me shows what I know of you, and /forget erases it.",
        name=quote_name(known.open_to.community_name),
    )
