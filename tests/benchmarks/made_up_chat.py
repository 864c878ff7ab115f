"""Made-up chats for the search benchmark, and the archives that hold them.

Words follow Zipf's law, and so do people's and channels' shares of the talk.
"""

import random
import sys
from collections import Counter
from itertools import accumulate, islice, product
from typing import NamedTuple

from agent_core import words
from agent_core.archive import messages, search_index, sessions
from agent_core.audience import Audience, Place

START = 1_735_689_600  # 1 January 2025
YEAR = 365 * 86400
MESSAGES_PER_SESSION = 20
MESSAGES_PER_WRITE = 1000

GROUPS = 50
GROUP_SHARE = 0.3  # of the exchanges

# This person's messages are also stored alone, in a second archive.
WATCHED = Audience.alone("bench:watched")
WATCHED_MESSAGES = 1000

OPEN_CHANNELS = tuple(Place.group("bench", "server", f"open{number}") for number in range(200))
CLOSED_CHANNELS = tuple(Place.group("bench", "server", f"closed{number}") for number in range(20))
CLOSED_SHARE = 0.1  # messages in closed channels, for each one in an open channel
DIRECT_SHARE = 0.1  # likewise in direct chats
ANSWERED_SHARE = 0.1  # of what people say in channels; the rest is only overheard
ABANDONED_EVERY = 4  # one open channel in so many falls silent during the year
FLOODER = "bench:flooder"
FLOOD_MESSAGES = 5000


class Zipf:
    """Draws items with a chance that is inverse to their position."""

    def __init__(self, items):
        self.items = list(items)
        self.weights = list(accumulate(1 / rank for rank in range(1, len(self.items) + 1)))

    def draw(self, rng, count=1):
        return rng.choices(self.items, cum_weights=self.weights, k=count)


SYLLABLES = [consonant + vowel for consonant, vowel in product("bdfgklmnprtz", "aiou")]
MADE_UP_WORDS = ["".join(syllables) for syllables in product(SYLLABLES, repeat=3)]
VOCABULARY = Zipf([*sorted(words.STOP_WORDS), *MADE_UP_WORDS][:50_000])


class Line(NamedTuple):
    """One message of a made-up chat."""

    audience: Audience
    role: str
    text: str
    at: float


def make_sentence(rng, max_words):
    return " ".join(VOCABULARY.draw(rng, rng.randint(3, max_words)))


def make_separate_chats(total, people):
    """Yield `total` messages, as questions and answers in sessions that interleave."""
    rng = random.Random(1)
    accounts = Zipf(f"bench:{number}" for number in range(people))
    groups = Zipf(range(GROUPS))
    for exchange in range(total // 2):
        # Everybody speaks at least once.
        account = accounts.items[exchange] if exchange < people else accounts.draw(rng)[0]
        if exchange % (total // WATCHED_MESSAGES) == 0:
            audience = WATCHED
        elif rng.random() < GROUP_SHARE:
            audience = Audience(Place.group("bench", str(groups.draw(rng)[0])), account)
        else:
            audience = Audience.alone(account)
        at = START + YEAR * 2 * exchange / total
        yield Line(audience, "user", make_sentence(rng, max_words=25), at)
        yield Line(audience, "assistant", make_sentence(rng, max_words=60), at)


def make_community(total, people):
    """Yield `total` messages in open channels, amid closed and direct chats, and then a flood."""
    rng = random.Random(3)
    accounts = Zipf(f"bench:{number}" for number in range(people))
    open_channels = Zipf(OPEN_CHANNELS)
    closed_channels = Zipf(CLOSED_CHANNELS)
    abandoned = OPEN_CHANNELS[ABANDONED_EVERY - 1 :: ABANDONED_EVERY]
    silent_from = {place: START + YEAR * rng.random() for place in abandoned}

    def talk(place, at):
        (account,) = accounts.draw(rng)
        audience = Audience(place, account) if place else Audience.alone(account)
        lines = [Line(audience, "user", make_sentence(rng, max_words=25), at)]
        if audience.is_direct or rng.random() < ANSWERED_SHARE:
            lines.append(Line(audience, "assistant", make_sentence(rng, max_words=60), at))
        return lines

    said_openly = 0
    while said_openly < total:
        at = START + YEAR * said_openly / total
        (channel,) = open_channels.draw(rng)
        if at > silent_from.get(channel, at):
            continue
        lines = talk(channel, at)
        said_openly += len(lines)
        yield from lines
        if rng.random() < CLOSED_SHARE:
            yield from talk(closed_channels.draw(rng)[0], at)
        if rng.random() < DIRECT_SHARE / 2:  # a direct chat's exchange is two messages
            yield from talk(None, at)

    flooder = Audience(OPEN_CHANNELS[0], FLOODER)
    for _ in range(FLOOD_MESSAGES):
        yield Line(flooder, "user", make_sentence(rng, max_words=25), START + YEAR)


def count_messages(tx):
    return tx.value("SELECT COUNT(*) FROM messages")


async def fill(archive, lines):
    """Store the lines, unless the archive was kept from an earlier run."""
    if await archive.read(count_messages):
        return
    open_sessions = {}
    counts = Counter()

    def place_in_session(tx, line):
        place = line.audience.place
        account = line.audience.account
        if counts[place] % MESSAGES_PER_SESSION == 0:
            if place in open_sessions:
                sessions.close(tx, open_sessions[place].id, "idle", line.at)
            open_sessions[place] = sessions.start(tx, place, place, line.at)
        message = messages.NewMessage(
            key=f"{place}:{counts[place]}",
            role=line.role,
            account=account,
            name="P" + account.removeprefix("bench:") if line.role == "user" else "",
            text=line.text,
            at=line.at,
        )
        counts[place] += 1
        return open_sessions[place], message

    def store(tx, batch):
        placed = [place_in_session(tx, line) for line in batch]
        if tx.dialect == "postgres":
            copy_messages(tx, placed)
            return
        for session, message in placed:
            messages.add(tx, session, message)

    while batch := list(islice(lines, MESSAGES_PER_WRITE)):
        await archive.write(store, batch)
        if counts.total() % 100_000 == 0:
            print(f"{counts.total():,} messages stored", file=sys.stderr)
    if archive.dialect == "postgres":
        await archive.write(index_in_bulk)
        await archive.scrub()
        await archive.write(lambda tx: tx.run("ANALYZE"))


def copy_messages(tx, placed):
    """Store messages in PostgreSQL unindexed, since a million take an hour one by one."""
    columns = ", ".join(messages.NewMessage._fields)
    with tx.connection.cursor().copy(f"COPY messages (session, place, {columns}) FROM STDIN") as to:
        for session, message in placed:
            to.write_row((session.id, session.place, *message))


def index_in_bulk(tx):
    """Rebuild PostgreSQL's full-text index, which is much quicker without its tables' indexes."""
    indexes = tx.all(
        "SELECT indexname, indexdef FROM pg_indexes"
        " WHERE schemaname = current_schema() AND indexname LIKE 'search%by_key'"
    )
    for name, _ in indexes:
        tx.run(f"DROP INDEX {name}")
    tx.run("SET LOCAL idle_in_transaction_session_timeout = 0")
    tx.run("SET LOCAL maintenance_work_mem = '1GB'")
    search_index.rebuild(tx)
    for _, definition in indexes:
        tx.run(definition)
