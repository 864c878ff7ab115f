"""What a removal costs, what it hides at once, and that it can be finished after a crash."""

import itertools
from collections import Counter

import pytest

from agent_core.archive import epochs, messages, removals, representations, sessions, sources
from agent_core.archive.representations import AI, Representation
from agent_core.archive.sources import Source
from agent_core.audience import Audience, Person, Place
from agent_core.deletion import edits, erasure, forgetting, removal, retention
from agent_core.deletion.transaction import MAX_REDONE, Deletion
from agent_core.deletion.transaction.echoes import EchoSearch
from agent_core.memory import provenance
from tests.agent_core import removing
from tests.agent_core.learning import Killed
from tests.agent_core.search.chat import (
    GARDEN,
    MIRA,
    MIRA_IN_GARDEN,
    NOON,
    TOBIN,
    TOBIN_IN_GARDEN,
    say,
)

HER = Person(MIRA.account)
TOBIN_IN_ORCHARD = Audience(Place.group("telegram", "orchard"), TOBIN.account)


@pytest.fixture(autouse=True)
def one_step_a_write(monkeypatch):
    monkeypatch.setattr(removal, "_WRITE_SECONDS", 0)


def reflect(tx, summary, at):
    """Close the garden's session, as if it had been reflected on."""
    session = sessions.current(tx, GARDEN).id
    sessions.close(tx, session, "idle", at)
    sessions.set_summary(tx, session, summary)
    representations.add(tx, session, Representation(GARDEN, AI, at, summary))


def answer(tx, audience, text, given=()):
    stored = say(tx, audience, text, role="assistant")
    sources.add(tx, stored.id, map(Source.of_message, given))
    return stored


async def column(archive, sql):
    return await archive.read(lambda tx: tx.column(sql))


async def texts(archive):
    return await column(archive, "SELECT text FROM messages ORDER BY id")


def count_work(archive, monkeypatch):
    """Count the statements that are run, and the rows that are read, from now on."""
    work = Counter()
    with archive.transaction(write=False) as tx:
        kind = type(tx)
    execute, read_all = kind.execute, kind.all

    def counting_execute(*arguments):
        work["statements"] += 1
        return execute(*arguments)

    def counting_all(*arguments):
        rows = read_all(*arguments)
        work["rows"] += len(rows)
        return rows

    monkeypatch.setattr(kind, "execute", counting_execute)
    monkeypatch.setattr(kind, "all", counting_all)
    return work


async def purge(archive, home, doomed):
    keys = [message.key for message in doomed]
    echoes = await archive.read(edits.plan_deletions, keys)
    await removing.delete(archive, home, edits.delete_messages, keys, echoes)


async def edit(archive, home, message, text):
    echoes = await archive.read(edits.plan_edit, message.key, text)
    await removing.delete(archive, home, edits.edit_message, message.key, text, echoes)


@pytest.mark.parametrize("kind", ["words", "account", "place", "expiry"])
async def test_the_first_write_hides_it_all_and_deletes_nothing(any_archive, home, kind):
    def talk(tx):
        for _ in range(3):
            say(tx, MIRA_IN_GARDEN, "quince")
        reflect(tx, "Quince came up.", NOON)

    await any_archive.write(talk)
    footprint = await any_archive.read(forgetting.plan, home, HER, "quince")
    change = {
        "words": (forgetting.forget, footprint, "quince"),
        "account": (erasure.erase_person, HER, []),
        "place": (erasure.erase_place, GARDEN),
        "expiry": (retention.expire, NOON + 1),
    }[kind]
    begun = await removing.begin(any_archive, home, *change)
    later = await any_archive.write(say, MIRA_IN_GARDEN, "quince, once more")

    assert len(await texts(any_archive)) == 4
    for reader in (MIRA, TOBIN_IN_GARDEN):
        assert await any_archive.read(messages.all_readable, reader) == [later]
    assert len(await any_archive.read(sessions.recallable, TOBIN_IN_GARDEN)) == (kind == "expiry")

    await removing.finish(any_archive, home, begun)
    assert await texts(any_archive) == [later.text]
    assert await column(any_archive, "SELECT message FROM removed_messages") == []


async def test_a_removal_that_is_cut_off_at_any_write_ends_the_same(archive, home, monkeypatch):
    def talk(tx, word):
        said = say(tx, MIRA_IN_GARDEN, f"my code is {word}")
        repeated = answer(tx, TOBIN_IN_GARDEN, f"She has {word}. Bye.")
        reflect(tx, f"About {word}.", NOON + 1)
        elsewhere = answer(tx, TOBIN_IN_ORCHARD, f"Hello. It was {word}.", given=[repeated])
        answer(tx, TOBIN, f"I heard {word}.", given=[elsewhere])
        return said

    write_behind = archive.write_behind
    for last_write in itertools.count():
        word = f"quince{last_write}"
        await archive.write(talk, word)
        footprint = await archive.read(forgetting.plan, home, HER, word)
        begun = await removing.begin(archive, home, forgetting.forget, footprint, word)
        writes = iter(range(last_write))

        async def dying(*arguments, writes=writes):
            if next(writes, None) is None:
                raise Killed
            return await write_behind(*arguments)

        with monkeypatch.context() as patched:
            patched.setattr(archive, "write_behind", dying)
            try:
                await removing.finish(archive, home, begun)
            except Killed:
                pass
            else:
                break
        await removing.finish(archive, home, await archive.read(removals.begun_before, 2e10))

        assert (await texts(archive))[-3:] == ["… Bye.", "Hello. …", "…"]
        written = "SELECT summary FROM sessions UNION SELECT text FROM representations"
        assert word not in str(await column(archive, written))
    assert last_write > 5


async def test_erasing_one_old_message_redoes_one_reflection(any_archive, home):
    def talk(tx):
        say(tx, MIRA_IN_GARDEN, "I keep axolotls")
        reflect(tx, "Mira keeps axolotls.", NOON + 1)
        for number in range(2, 30):
            say(tx, TOBIN_IN_GARDEN, "roses")
            reflect(tx, "Roses. Somebody has axolotls." if number == 9 else "Roses.", NOON + number)

    await any_archive.write(talk)
    await removing.delete(any_archive, home, erasure.erase_person, HER, [])
    summaries = await column(any_archive, "SELECT summary FROM sessions ORDER BY closed_at")
    assert summaries == [None, *["Roses."] * 28]
    assert await column(any_archive, "SELECT text FROM representations") == []


async def test_only_the_newest_summaries_are_written_again(any_archive, home):
    def talk(tx):
        for number in range(MAX_REDONE + 3):
            say(tx, MIRA_IN_GARDEN, "quince")
            say(tx, TOBIN_IN_GARDEN, "roses")
            reflect(tx, "Fruit and flowers.", NOON + number)

    await any_archive.write(talk)
    await removing.forget(any_archive, home, HER, "quince")
    summaries = await column(any_archive, "SELECT summary FROM sessions ORDER BY closed_at")
    assert summaries == [""] * 3 + [None] * MAX_REDONE


@pytest.mark.parametrize("way", ["forget", "erase", "purge", "edit"])
async def test_other_peoples_messages_add_nothing_to_the_cost(any_archive, home, monkeypatch, way):
    work = count_work(any_archive, monkeypatch)

    async def cost_among(others, word):
        def talk(tx):
            for number in range(others):
                say(tx, TOBIN_IN_GARDEN, f"roses and number{number}")
            hers = [say(tx, MIRA_IN_GARDEN, f"roses and {word}") for _ in range(3)]
            answer(tx, TOBIN_IN_GARDEN, f"Roses. And {word}.")
            return hers

        hers = await any_archive.write(talk)
        work.clear()
        if way == "forget":
            await removing.forget(any_archive, home, HER, word)
        elif way == "erase":
            await removing.delete(any_archive, home, erasure.erase_person, HER, [])
        elif way == "purge":
            await purge(any_archive, home, hers)
        else:
            for message in hers:
                await edit(any_archive, home, message, "roses")
        cost = dict(work)
        assert (await texts(any_archive))[-1] == "Roses. …"
        return cost

    await cost_among(1, "medlar")  # the first of all makes some rows that later ones find
    assert await cost_among(1, "quince") == await cost_among(100, "damson")


async def test_a_purge_of_many_takes_hardly_more_statements_than_one(archive, home, monkeypatch):
    said = await archive.write(lambda tx: [say(tx, MIRA_IN_GARDEN, f"ad{n}") for n in range(101)])
    work = count_work(archive, monkeypatch)
    await purge(archive, home, said[:1])
    for_one = work.pop("statements")
    await purge(archive, home, said[1:])
    assert work["statements"] <= for_one + 2
    assert await texts(archive) == []


async def test_an_answer_that_is_stored_during_the_search_is_struck_too(any_archive, home):
    said = await any_archive.write(say, MIRA_IN_GARDEN, "quince")
    echoes = await any_archive.read(edits.plan_deletions, [said.key])
    await any_archive.write(answer, TOBIN, "I heard quince.", [said])
    await any_archive.write(answer, TOBIN_IN_ORCHARD, "By chance, quince.")
    await removing.delete(any_archive, home, edits.delete_messages, [said.key], echoes)
    assert await texts(any_archive) == ["…", "By chance, quince."]


async def test_an_edit_disturbs_only_what_has_read_the_message(any_archive, home):
    def talk(tx):
        return [say(tx, MIRA_IN_GARDEN, "teh roses"), say(tx, MIRA_IN_GARDEN, "tulips")]

    typo, other = await any_archive.write(talk)
    await edit(any_archive, home, typo, "the roses")

    async def holds(source):
        return await any_archive.read(provenance.all_hold, TOBIN_IN_GARDEN, [source])

    assert await any_archive.read(epochs.of_session, typo.session) == 0
    assert await holds(Source.of_message(other))
    assert not await holds(Source.of_message(typo))
    assert not await holds(Source("honcho", GARDEN, TOBIN.account, "0"))


async def test_an_edited_question_restarts_its_own_session_alone(any_archive, home):
    def talk(tx):
        asked = say(tx, MIRA_IN_GARDEN, "teh roses?")
        tx.run("UPDATE messages SET turn = key")
        return asked, say(tx, TOBIN_IN_GARDEN, "tulips", chat="thread")

    asked, in_thread = await any_archive.write(talk)
    await edit(any_archive, home, asked, "the roses?")
    assert await any_archive.read(epochs.of_open_sessions) == {
        asked.session: 1,
        in_thread.session: 0,
    }


async def test_the_search_only_reads(any_archive, home):
    said = await any_archive.write(say, MIRA_IN_GARDEN, "quince")
    await any_archive.write(answer, TOBIN_IN_GARDEN, "Quince.")

    def search(tx):
        echoes = EchoSearch(tx, ignored={said.id})
        echoes.follow_everywhere([said])
        return echoes

    echoes = await any_archive.read_at_length(search)
    assert await texts(any_archive) == ["quince", "Quince."]
    await any_archive.write(lambda tx: echoes.strike_now(Deletion(tx, home)))
    assert await texts(any_archive) == ["quince", "…"]
