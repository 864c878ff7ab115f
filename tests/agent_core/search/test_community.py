"""A search across many channels finds what may be read, and nothing else takes its room."""

import asyncio
import contextlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_core.archive import (
    message_search,
    messages,
    people,
    schema,
    search_index,
    search_keys,
    search_lookup,
)
from agent_core.archive.errors import ArchiveUnavailable
from agent_core.archive.index_scrubbing import scrub_indexes
from agent_core.archive.message_search import BLOCK_SIZE, Period, Scope, SessionTail
from agent_core.archive.search_lookup import MIN_CHANNELS_FOR_SPACE, Lookup
from agent_core.audience import Audience, Place
from agent_core.search import backlog, evidence, term_matches
from tests.agent_core.search.chat import MIRA, NOON, TOBIN, say, say_apart

DAY = 86400
OPEN = tuple(Place.group("discord", "server", str(n)) for n in range(MIN_CHANNELS_FOR_SPACE + 4))
CLOSED = Place.group("discord", "server", "staff")
SPAMMER = "discord:spammer"
(QUINCE_KEY,) = search_keys.make_keys("group:discord:server", ["quinc"])

IN_CHANNEL = Audience(OPEN[0], MIRA.account, shared=OPEN)
IN_DIRECT_CHAT = Audience(MIRA.place, MIRA.account, shared=OPEN)
IN_FEW_CHANNELS = Audience(OPEN[0], MIRA.account, shared=OPEN[-2:])
READERS = [IN_CHANNEL, IN_DIRECT_CHAT, IN_FEW_CHANNELS]


def tobin_in(place):
    return Audience(place, TOBIN.account)


def skip_ids(tx, count):
    """Leave a gap after the newest message's id, as a busy archive would."""
    last_id = (tx.value("SELECT MAX(id) FROM messages") or 0) + count
    if tx.dialect == "sqlite":
        tx.run("DELETE FROM sqlite_sequence WHERE name = 'messages'")
        tx.run("INSERT INTO sqlite_sequence VALUES ('messages', ?)", last_id)
    else:
        tx.value("SELECT setval(pg_get_serial_sequence('messages', 'id'), ?)", max(last_id, 1))


def as_if_just_upgraded(tx):
    """Undo the search's part of step 3 and take it again, which makes every message a backlog."""
    tx.run("DROP TABLE search_space_index")
    tx.run("DROP TABLE search_backlog")
    tx.run("DROP INDEX messages_by_block_and_time")
    for statement in schema.steps(tx.dialect)[3]:
        if re.search(r"search_(space_index|backlog)|messages_by_block", statement):
            tx.run(statement)


@pytest.fixture
def low_limits(monkeypatch):
    monkeypatch.setattr(evidence, "RECENT_MESSAGES", 10)
    monkeypatch.setattr(term_matches, "MAX_MESSAGES_PER_TERM", 5)
    monkeypatch.setattr(search_lookup, "MAX_SPACE_MATCHES", 10)


@pytest.mark.usefixtures("low_limits")
async def test_an_old_message_in_a_quiet_channel_is_found(any_archive, search):
    def fill(tx):
        (old,) = say_apart(tx, tobin_in(OPEN[-1]), "the locker word is quince")
        for _ in range(30):
            skip_ids(tx, BLOCK_SIZE)
            say(tx, tobin_in(OPEN[0]), "more chatter", at=NOON + 300 * DAY)
        return old

    old = await any_archive.write(fill)
    for reader in READERS:
        assert await search.find(reader, "locker word") == [old]
        assert await search.find(reader, "locker word", period=Period(0, NOON + DAY)) == [old]
        assert await search.find_related(reader, "What's the locker word?") == [old]


async def test_a_word_used_once_outweighs_one_that_is_only_missing_of_late(
    any_archive, search, monkeypatch
):
    monkeypatch.setattr(evidence, "RECENT_MESSAGES", 10)
    (old,) = await any_archive.write(say_apart, tobin_in(OPEN[-1]), "quince")
    await any_archive.write(say_apart, tobin_in(OPEN[0]), *["recipe"] * 40, *["chatter"] * 10)
    assert (await search.find(IN_CHANNEL, "quince recipe"))[0] == old
    assert await search.find_related(IN_CHANNEL, "quince recipe") == [old]


@pytest.mark.usefixtures("low_limits")
@pytest.mark.parametrize(
    "flooder",
    [tobin_in(CLOSED), TOBIN, Audience(OPEN[0], SPAMMER)],
    ids=["closed channel", "direct chat", "blocked person"],
)
async def test_a_flood_that_may_not_be_read_crowds_nothing_out(any_archive, search, flooder):
    def fill(tx):
        (wanted,) = say_apart(tx, tobin_in(OPEN[-1]), "the locker word is quince")
        for _ in range(20):
            say(tx, flooder, "locker word locker word", at=NOON + 1)
            say(tx, flooder, "I know no locker word", role="assistant", at=NOON + 1)
        people.set_standing(tx, SPAMMER, "blocked")
        return wanted

    wanted = await any_archive.write(fill)
    that_day = Period(NOON, NOON + DAY)
    for reader in READERS:
        assert await search.find(reader, "locker word") == [wanted]
        assert await search.find(reader, "locker word", period=that_day) == [wanted]
        assert await search.find(reader, "", period=that_day) == [wanted]
        assert await search.find_related(reader, "What's the locker word?") == [wanted]


@pytest.mark.usefixtures("low_limits")
async def test_history_imported_channel_by_channel_is_found_by_its_time(any_archive, search):
    def fill(tx):
        (first,) = say_apart(tx, tobin_in(OPEN[-1]), "soup", at=NOON + 1)
        say_apart(tx, tobin_in(OPEN[-1]), *["soup"] * 10, at=NOON + 9 * DAY)
        (second,) = say_apart(tx, tobin_in(OPEN[0]), "soup", at=NOON)
        return [first, second]

    newest_first = await any_archive.write(fill)
    that_day = Period(NOON, NOON + DAY)
    for reader in READERS:
        assert set(await search.find(reader, "soup", period=that_day)) == set(newest_first)
        assert await search.find(reader, "", period=that_day) == newest_first


async def test_starting_completes_the_index_after_an_outage(any_archive, search, monkeypatch):
    def count_by_space(tx):
        return len(search_index.by_space(tx).match(tx, [[QUINCE_KEY]]))

    def fail_once(tx, limit):
        monkeypatch.setattr(search_index, "index_backlog", index_backlog)
        raise ArchiveUnavailable("The disk is full.")

    stored = await any_archive.write(say_apart, tobin_in(OPEN[3]), *["quince"] * 5)
    await any_archive.write(as_if_just_upgraded)
    assert await any_archive.read(count_by_space) == 0
    assert set(await search.find(IN_CHANNEL, "quince")) == set(stored)

    index_backlog = search_index.index_backlog
    monkeypatch.setattr(search_index, "index_backlog", fail_once)
    monkeypatch.setattr(backlog, "BATCH_SIZE", 2)
    monkeypatch.setattr("agent_core.search.embedding.is_installed", lambda: False)
    search.start()
    async with asyncio.timeout(20):
        while await any_archive.read(search_index.backlog_end):
            await asyncio.sleep(0.01)
    await search.close()
    assert await any_archive.read(count_by_space) == len(stored)
    assert set(await search.find(IN_CHANNEL, "quince")) == set(stored)


async def test_scrubbing_leaves_no_key_of_the_space_in_the_files(archive, home):
    def has_trace():
        data = b"".join(path.read_bytes() for path in home.glob("archive.db*"))
        return QUINCE_KEY[-8:].encode() in data

    secret, _ = await archive.write(say_apart, tobin_in(OPEN[0]), "quince", "something else")
    assert has_trace()
    await archive.write(messages.delete, [secret])
    await scrub_indexes(archive)
    await archive.scrub()
    assert not has_trace()


def test_the_index_of_times_has_the_same_blocks_as_the_code():
    assert f"((id / {BLOCK_SIZE}), at)" in "".join(schema.steps("sqlite")[3])


async def test_sqlite_finds_a_period_by_the_index_of_blocks(archive):
    def explain(tx):
        statements = []
        tx.connection.set_trace_callback(statements.append)
        message_search.id_range(tx, Period(0, NOON + 1))
        tx.connection.set_trace_callback(None)
        return str(tx.all(f"EXPLAIN QUERY PLAN {statements[-1]}"))

    await archive.write(say, MIRA, "soup")
    plan = await archive.read(explain)
    assert "messages_by_block_and_time (<expr>=? AND at>? AND at<?)" in plan
    assert "TEMP B-TREE" not in plan


# Random histories, against a reference that looks at every message

ACCOUNTS = ["discord:1", "discord:2", "slack:T1:U1"]
GROUPS = [
    *(Place.group("discord", "server", str(number)) for number in range(6)),
    *(Place.group("slack", "T1", str(number)) for number in range(3)),
    Place.group("telegram", "1"),
]
WORDS = ["jam", "tea", "fig"]
TIMES = range(6)

accounts = st.sampled_from(ACCOUNTS)
word_lists = st.lists(st.sampled_from(WORDS), min_size=1, unique=True)
sayings = st.tuples(
    st.just("say"),
    st.sampled_from([*GROUPS, None]),  # None is the account's direct chat
    accounts,
    st.sampled_from(["user", "assistant"]),
    word_lists,
    st.sampled_from(TIMES),
    st.sampled_from([1, 1, 2, 9]),  # how many times
)
changes = st.one_of(
    st.tuples(st.just("skip"), st.sampled_from([BLOCK_SIZE - 3, 4 * BLOCK_SIZE])),
    st.tuples(st.just("edit"), st.integers(0, 99), word_lists),
    st.tuples(st.just("delete"), st.integers(0, 99)),
    st.tuples(st.just("upgrade")),
    st.tuples(st.just("index_backlog"), st.integers(1, 9)),
)
histories = st.lists(st.tuples(sayings, changes), min_size=6, max_size=14)


@st.composite
def scopes(draw):
    account = draw(accounts)
    place = draw(st.just(Place.direct(account)) | st.sampled_from(GROUPS))
    linked = draw(st.lists(accounts, unique=True, max_size=1))
    shared = [group for group in GROUPS if draw(st.integers(0, 3))]
    start = draw(st.sampled_from(TIMES))
    period = draw(st.none() | st.builds(Period, st.just(start), st.integers(start, len(TIMES))))
    return Scope(Audience(place, account, tuple(linked), tuple(shared)), period)


def play(tx, history):
    """Return the messages that are left after a history, oldest first."""
    kept = []
    for step in (step for pair in history for step in pair):
        match step:
            case ("say", place, account, role, words, at, times):
                speaker = Audience(place or Place.direct(account), account)
                kept += [say(tx, speaker, " ".join(words), role=role, at=at) for _ in range(times)]
            case ("skip", count):
                skip_ids(tx, count)
            case ("edit", number, words):
                index = number % len(kept)
                messages.reword(tx, kept[index], " ".join(words))
                kept[index] = kept[index]._replace(text=" ".join(words))
            case ("delete", number):
                messages.delete(tx, [kept.pop(number % len(kept))])
            case ("upgrade",):
                as_if_just_upgraded(tx)
            case ("index_backlog", count):
                search_index.index_backlog(tx, count)
    return kept


def is_in_scope(message, scope, blocked):
    audience = scope.audience
    if scope.period and not scope.period.start <= message.at < scope.period.end:
        return False
    if message.account in blocked and message.account not in audience.accounts:
        return False
    return message.place in audience.readable_places or message.author in audience.authors


def check_lookups(tx, scope, readable, limit):
    lookup = Lookup(tx, scope)
    said = {word for message in readable for word in message.text.split()}
    assert lookup.has_any(["nut", "fig"]) == ("fig" in said)
    for words in (WORDS[:1], WORDS[1:]):
        matches = [message.id for message in readable if set(words) <= set(message.text.split())]
        assert lookup.newest(words, limit) == matches[::-1][:limit]


def check_newest(tx, scope, readable, limit):
    if readable:
        first = readable[0]
        scope = Scope(scope.audience, scope.period, SessionTail(first.session, first.id))
        readable = [first, *(message for message in readable if message.session != first.session)]
    if scope.period:
        readable = sorted(readable, key=lambda message: (message.at, message.id))
    expected = [message.id for message in reversed(readable)]

    assert message_search.newest_ids(tx, scope, limit, exact=True) == expected[:limit]


class RollBack(Exception):
    pass


async def test_the_newest_matches_are_those_of_a_plain_reading(any_archive, monkeypatch):
    monkeypatch.setattr(search_lookup, "MIN_CHANNELS_FOR_SPACE", 3)
    monkeypatch.setattr(search_lookup, "MAX_SPACE_MATCHES", 4)
    monkeypatch.setattr(message_search, "MIN_PLACES_TO_WALK", 8)

    @settings(max_examples=40)
    @given(
        history=histories,
        blocked=st.sets(accounts, max_size=1),
        searches=st.lists(st.tuples(scopes(), st.integers(1, 20)), min_size=4, max_size=4),
    )
    def check(history, blocked, searches):
        with contextlib.suppress(RollBack), any_archive.transaction(write=True) as tx:
            kept = play(tx, history)
            for account in blocked:
                people.set_standing(tx, account, "blocked")
            for scope, limit in searches:
                readable = [message for message in kept if is_in_scope(message, scope, blocked)]
                check_lookups(tx, scope, readable, limit)
                check_newest(tx, scope, readable, limit)
            raise RollBack

    check()
