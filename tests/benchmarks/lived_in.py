"""A made-up Discord server that the bot has served for a year, with all that it derived meanwhile.

People's and channels' shares of the talk follow Zipf's law, so person 0 has written a tenth of it.
"""

import random
import sys
import time
from collections import defaultdict, deque
from typing import NamedTuple

from agent_core.archive import messages, people, representations, sessions, sources
from agent_core.archive.representations import AI, Representation
from agent_core.archive.sources import Source
from agent_core.audience import Place
from tests.benchmarks import made_up_chat
from tests.benchmarks.made_up_chat import YEAR, Zipf, make_sentence
from tests.fakes.discord import GUILD

PEOPLE = 5000
CHANNELS = 50
FIRST_USER = 10_000  # the fake's number for person 0
LURKER = FIRST_USER + PEOPLE  # wrote once, at the very start
BUSY_CHANNEL = 0  # its open session is long
LONG_SESSION_SHARE = 0.02  # of all the messages
MESSAGES_PER_SESSION = 100
DIRECT_SHARE = 0.05  # of what people say
ANSWERED_SHARE = 0.1  # of what they say in channels
RECALLED = 3  # earlier messages among each answer's sources
PICTURED = 5  # speakers whose representations each session revises


class Chat(NamedTuple):
    place: Place
    conversation: str


class Line(NamedTuple):
    chat: Chat
    message: messages.NewMessage
    may_close_session: bool


def account_of(user):
    return f"discord:{10**17 + user}"


def channel(number):
    id = str(2 * 10**17 + number)
    return Chat(Place.group("discord", GUILD, id), f"discord:{GUILD}:{id}:")


def direct_chat(user):
    return Chat(Place.direct(account_of(user)), f"discord::{3 * 10**17 + user}:")


def make_lines(total):
    rng = random.Random(1)
    users = Zipf(range(FIRST_USER, FIRST_USER + PEOPLE))
    channels = Zipf(range(CHANNELS))
    start = time.time() - YEAR
    number = 0
    while number < total:
        is_in_long_session = number >= total * (1 - LONG_SESSION_SHARE)
        user = users.draw(rng)[0] if number else LURKER
        if is_in_long_session or not number:
            chat = channel(BUSY_CHANNEL)
        else:
            is_direct = rng.random() < DIRECT_SHARE
            chat = direct_chat(user) if is_direct else channel(channels.draw(rng)[0])
        is_answered = chat.place.is_direct or rng.random() < ANSWERED_SHARE
        key = f"{chat.conversation}{number}"
        question = messages.NewMessage(
            key=key,
            role="user",
            account=account_of(user),
            name=f"P{user}",
            text=make_sentence(rng, max_words=25),
            at=start + YEAR * number / total,
            turn=key if is_answered else "",
        )
        yield Line(chat, question, may_close_session=not is_in_long_session)
        if is_answered:
            text = make_sentence(rng, max_words=60)
            answer = question._replace(
                key=messages.reply_key(key), role="assistant", name="", text=text
            )
            yield Line(chat, answer, may_close_session=False)
        number += 1 + is_answered


class Filler:
    """Stores the lines in an empty archive, whose ids therefore count from 1."""

    def __init__(self):
        self.rng = random.Random(2)
        self.count = 0
        self.open = {}
        self.previous = {}
        self.speakers = defaultdict(list)  # of each message of a chat's open session
        self.recent = defaultdict(lambda: deque(maxlen=5000))

    def store(self, tx, lines):
        placed = []
        given = {}
        for chat, message, may_close_session in lines:
            if may_close_session and len(self.speakers[chat]) >= MESSAGES_PER_SESSION:
                self.close(tx, chat, message.at)
            if chat not in self.open:
                self.open[chat] = sessions.start(tx, chat.place, chat.conversation, message.at)
            self.count += 1
            placed.append((self.open[chat], message))
            if message.role == "assistant":
                given[self.count] = self.draw_sources(chat)
            self.speakers[chat].append(message.account)
            self.recent[chat].append(self.count)
        if tx.dialect == "postgres":
            made_up_chat.copy_messages(tx, placed)
        else:
            for session, message in placed:
                messages.add(tx, session, message)
        for answer, its_sources in given.items():
            sources.add(tx, answer, its_sources)

    def draw_sources(self, chat):
        recalled = self.rng.choices(self.recent[chat], k=RECALLED)
        drawn = [Source("message", chat.place, str(id), "0") for id in recalled]
        return drawn + ([Source.of_summary(self.previous[chat])] if chat in self.previous else [])

    def close(self, tx, chat, at):
        session = self.previous[chat] = self.open.pop(chat)
        sessions.close(tx, session.id, "idle", at)
        sessions.set_summary(tx, session.id, make_sentence(self.rng, max_words=150))
        for account in [AI, *list(dict.fromkeys(self.speakers.pop(chat)))[:PICTURED]]:
            text = make_sentence(self.rng, max_words=100)
            representations.add(tx, session.id, Representation(chat.place, account, at, text))

    def finish(self, tx):
        for user in range(FIRST_USER, LURKER + 1):
            people.register(tx, account_of(user), f"P{user}")
        for chat in set(self.open) - {channel(BUSY_CHANNEL)}:
            self.close(tx, chat, time.time())


async def fill(archive, total):
    filler = Filler()
    batch = []
    for line in make_lines(total):
        batch.append(line)
        if len(batch) == 5000:
            await archive.write(filler.store, batch)
            batch = []
            if filler.count % 100_000 == 0:
                print(f"{filler.count:,} messages stored", file=sys.stderr)
    await archive.write(filler.store, batch)
    await archive.write(filler.finish)
    if archive.dialect == "postgres":
        await archive.write(made_up_chat.index_in_bulk)
        await archive.scrub()
        await archive.write(lambda tx: tx.run("ANALYZE"))
