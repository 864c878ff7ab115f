import asyncio
import math
import os
import threading

import pytest

from agent_core.archive import messages, search_index, search_vectors
from agent_core.search import embedding
from agent_core.search.search import Search
from agent_core.settings import MemorySettings
from common.backoff import Backoff
from tests.agent_core.search.chat import MIRA, TOBIN, say, say_apart

TOPICS = [("dog", "puppy"), ("soup", "broth"), ("rain", "drizzle")]


class Thesaurus:
    """Stands in for the sentence model, with one dimension for each topic."""

    def __init__(self, model, home):
        self.model = model

    def encode(self, text):
        return bytes(any(word in text for word in topic) for topic in TOPICS)

    def cosines(self, query, others):
        return [
            sum(map(min, query, other)) / (math.sqrt(sum(query) * sum(other)) or 1)
            for other in others
        ]


@pytest.fixture(autouse=True)
def thesaurus(request, monkeypatch):
    if "real" not in request.node.name:
        monkeypatch.setattr(embedding, "load_encoder", Thesaurus)
        monkeypatch.setattr(embedding, "is_installed", lambda: True)
        monkeypatch.setattr(embedding, "POLL_SECONDS", 0.01)
        monkeypatch.setattr(embedding, "BACKGROUND_BACKOFF", Backoff(first=0.01, longest=0.01))


async def until(condition):
    async with asyncio.timeout(30):
        while not await condition():
            await asyncio.sleep(0.01)


def stored_vectors(tx):
    return dict(tx.all("SELECT id, vector FROM search_vectors"))


async def test_new_messages_come_to_be_found_by_meaning_within_the_audience(any_archive, search):
    search.start()
    await any_archive.write(say, TOBIN, "my puppy")
    puppy, _ = await any_archive.write(say_apart, MIRA, "our puppy", "hot broth")

    async def found():
        return await search.find(MIRA, "dog") == [puppy]

    await until(found)
    assert await search.find_related(MIRA, "the dog") == [puppy]
    await search.close()


async def test_vectors_follow_edits_erasures_and_rebuilds(any_archive, search):
    edited, erased = await any_archive.write(say_apart, MIRA, "puppy", "broth")
    await search.embedder.catch_up()
    await any_archive.write(messages.reword, edited, "drizzle")
    await any_archive.write(messages.delete, [erased])
    assert await any_archive.read(stored_vectors) == {edited.id: None}
    await search.embedder.catch_up()
    assert await any_archive.read(stored_vectors) == {edited.id: b"\0\0\1"}
    await any_archive.write(search_index.rebuild)
    await search.embedder.catch_up()
    assert await any_archive.read(stored_vectors) == {edited.id: b"\0\0\1"}


async def test_a_vector_of_text_that_went_meanwhile_is_not_kept(any_archive):
    edited, erased, kept = await any_archive.write(say_apart, MIRA, "a", "b", "c")
    batch = await any_archive.read(search_vectors.next_batch)
    await any_archive.write(messages.reword, edited, "d")
    await any_archive.write(messages.delete, [erased])
    await any_archive.write(search_vectors.save, "model", batch, [b"a", b"b", b"c"])
    assert await any_archive.read(stored_vectors) == {edited.id: None, kept.id: b"c"}
    assert (await any_archive.read(search_vectors.next_batch)).texts == [(edited.id, "d")]


async def test_the_settings_are_followed(archive, home):
    settings = MemorySettings()
    search = Search(archive, home, lambda: settings)
    puppy = await archive.write(say, MIRA, "puppy")
    await search.embedder.catch_up()
    settings = MemorySettings(semantic=False)
    assert await search.find(MIRA, "dog") == []
    settings = MemorySettings(semantic_model="another")
    await search.embedder.catch_up()
    assert await search.find(MIRA, "dog") == [puppy]


async def test_nothing_waits_for_the_download(archive, home, monkeypatch):
    begun, finish = threading.Event(), threading.Event()
    monkeypatch.setattr(embedding, "load_encoder", lambda *_: (begun.set(), finish.wait()))
    search = Search(archive, home, MemorySettings)
    puppy = await archive.write(say, MIRA, "puppy")
    search.start()
    assert await asyncio.to_thread(begun.wait, 30)
    assert await search.find(MIRA, "puppy") == [puppy]
    await search.close()
    finish.set()


async def test_a_failed_download_is_logged_and_tried_again(archive, home, monkeypatch, caplog):
    def fail_once(*_):
        monkeypatch.setattr(embedding, "load_encoder", Thesaurus)
        raise OSError("no route")

    monkeypatch.setattr(embedding, "load_encoder", fail_once)
    search = Search(archive, home, MemorySettings)
    await archive.write(say, MIRA, "puppy")
    search.start()
    await until(lambda: search.find(MIRA, "dog"))
    await search.close()
    assert "no route" in caplog.text and "memory.semantic_model" in caplog.text


async def test_a_lasting_failure_is_logged_once(archive, home, monkeypatch, caplog):
    attempts = []

    def fail_three_times(model, home):
        attempts.append(model)
        if len(attempts) <= 3:
            raise OSError("no route")
        return Thesaurus(model, home)

    monkeypatch.setattr(embedding, "load_encoder", fail_three_times)
    search = Search(archive, home, MemorySettings)
    await archive.write(say, MIRA, "puppy")
    search.start()
    await until(lambda: search.find(MIRA, "dog"))
    await search.close()
    assert caplog.text.count("no route") == 1


@pytest.mark.skipif(not embedding.is_installed(), reason="needs the `semantic` extra")
def test_a_real_folder_without_a_model_is_named(home):
    (home / "empty").mkdir()
    with pytest.raises(FileNotFoundError, match=r"empty has no tokenizer\.json"):
        embedding.load_encoder("empty", home)


@pytest.mark.skipif(not os.environ.get("RAPPORT_TEST_MODELS"), reason="downloads a model")
async def test_the_real_model(archive, home):
    search = Search(archive, home, MemorySettings)
    puppy, *_ = await archive.write(
        say_apart,
        MIRA,
        "We adopted a puppy",
        "The invoice is overdue",
        "",
        "🌿" * 9000,
        "明天去图书馆",
    )
    await search.embedder.catch_up()
    assert await search.find(MIRA, "new dog") == [puppy]
    assert await search.find_related(MIRA, "a new dog") == [puppy]
    assert await search.find(MIRA, "我的狗很可爱") == []
