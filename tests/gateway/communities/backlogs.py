"""Fills a server's channels with history, and plays a utility model that reads it."""

import re
import time
import uuid

from agent_core.archive import messages, sessions
from agent_core.archive.messages import NewMessage
from agent_core.audience import Place
from gateway.queues.items import message_key
from tests.fakes.instant import PLATFORM, SERVER, SPACE, chat_of

HOUR = 3600
DAY = 24 * HOUR


def configure(server, **sections):
    """Change the config, and keep the community that `/community on` wrote into it."""
    server.world.configure(communities={"garden": [SPACE]}, **sections)


def chatter(count):
    """About 75 of these fill a stage."""
    return [f"filler {number} " + "word " * 170 for number in range(count)]


async def said(server, group, texts, *, ago=HOUR, user=900, summary=""):
    """Store a closed session with one message a second, and return the first one's link."""
    chat = chat_of(user, group)
    start = time.time() - ago
    name = uuid.uuid4().hex[:8]

    def store(tx):
        place = Place.group(PLATFORM, SERVER, group)
        times = {"opened_at": start, "closed_at": start + len(texts)}
        session = sessions.add_imported(tx, name, place, chat.conversation, **times)
        for index, text in enumerate(texts):
            key = message_key(chat, f"{name}-{index}")
            account = server.chat.account(user)
            messages.add(tx, session, NewMessage(key, "user", account, "Ada", text, start + index))
        sessions.set_summary(tx, name, summary)

    await server.world.bot.archive.write(store)
    return f"https://chat.example/{group}/{name}-0"


def points(request):
    """A point for each SECRET word, with the number of the entry or the point that has it."""
    found = re.findall(r' n="(\d+)"[^>]*>[^<]*?(SECRET\w+)', request.newest)
    lines = [f"- {word} [{number}]" for number, word in found]
    lines += re.findall(r"- SECRET\w+ \[\d+\]", request.newest)
    return "\n".join(lines) or "Nothing much."
