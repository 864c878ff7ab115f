"""What a search of knowledge finds, and in which order, on both databases."""

import pytest

from agent_core.archive import discarded_pages, passages
from agent_core.audience import EVERYBODY, Place
from agent_core.knowledge import matches
from agent_core.search import embedding
from agent_core.search.search import Search
from agent_core.settings import MemorySettings
from tests.agent_core.knowledge.shelf import hits, paths, store
from tests.agent_core.search.test_embedding import Thesaurus

GARDEN = Place.community("garden")
PAGES = {
    "kiln/firing.md": "# Firing\nHeat the kiln slowly.\n## Cooling time\nWait for twelve hours.",
    "kiln/repair.md": "# Repairs\nAfter some time a cooling fan may rattle. Today we fix it.",
    "wheel/repair.md": "# Repairs\nA belt may slip. Tighten it.",
    "account.md": "# Account\n## Reset a password\nOpen Settings and choose Security.",
    "zh.md": "# 账户\n## 重置密码\n打开设置，然后选择安全。",
    "ja.md": "# アカウント\nパスワードをリセットするには、設定を開きます。",
    "de.md": "# Konto\n## Passwort zurücksetzen\nÖffne die Einstellungen.",
}


@pytest.fixture
async def shelf(any_archive):
    await any_archive.write(store, PAGES)
    return any_archive


async def test_the_right_page_comes_first_and_unasked(shelf):
    for question, page in {
        "What is the cooling time?": "kiln/firing.md",
        "wheel repairs": "wheel/repair.md",
        "hi, how do I reset my passwords?": "account.md",
        "如何重置密码？": "zh.md",
        "パスワードをリセットするにはどうすればいいですか": "ja.md",
        "Wie kann ich mein Passwort zurücksetzen?": "de.md",
    }.items():
        best = (await shelf.read(hits, question))[0]
        assert (best.document.path, best.is_strong) == (page, True)
    assert await shelf.read(paths, "码") == ["zh.md"]


async def test_a_word_in_passing_is_found_but_does_not_come_unasked(shelf):
    for chat in ("how are you today?", "I had a great time at the seaside with my dog"):
        found = await shelf.read(hits, chat)
        assert found
        assert not any(hit.is_strong for hit in found)


async def test_query_syntax_is_only_text(shelf):
    assert await shelf.read(paths, '"belt NOT * a:b & (') == ["wheel/repair.md"]


async def test_what_may_not_be_read_is_not_found_and_moves_no_score(shelf):
    before = await shelf.read(hits, "belt slip")
    await shelf.write(store, {f"{n}.md": "The belt is SECRET." for n in range(100)}, GARDEN)
    assert await shelf.read(hits, "belt slip") == before
    assert await shelf.read(hits, "secret") == []
    assert await shelf.read(hits, "secret", [EVERYBODY, GARDEN])


async def test_a_word_that_is_everywhere_is_found_and_hides_nothing(any_archive, monkeypatch):
    monkeypatch.setattr(matches, "_COMMON", 5)
    await any_archive.write(store, {f"{n}.md": "Acme glaze." for n in range(20)}, GARDEN)
    await any_archive.write(store, {"a.md": "Acme kiln.", "b.md": "Other kiln.", "c.md": "Acme."})
    assert await any_archive.read(paths, "acme kiln") == ["a.md", "b.md", "c.md"]
    assert await any_archive.read(paths, "acme kiln", [EVERYBODY, GARDEN]) == ["a.md", "b.md"]
    assert len(await any_archive.read(paths, "acme glaze", [GARDEN])) == 20


async def test_one_page_does_not_fill_the_list(any_archive):
    book = "".join(f"## Glaze {n}\nThis glaze is blue.\n" for n in range(200))
    await any_archive.write(store, {"book.md": book, "note.md": "A glaze can be blue."})
    assert "note.md" in (await any_archive.read(paths, "blue glaze"))[:3]


async def test_a_changed_page_leaves_nothing_in_the_index(shelf):
    await shelf.write(store, {"wheel/repair.md": "# Oiling\nOil the bearing."})
    step = await shelf.read(discarded_pages.plan, max_pages=10, max_passages=100)
    await shelf.write(discarded_pages.apply, step)
    assert await shelf.read(passages.with_term, "belt") == []
    assert len(await shelf.read(passages.documents_titled, "repair")) == 1
    assert await shelf.read(paths, "bearing") == ["wheel/repair.md"]


async def test_meaning_finds_a_page_with_no_shared_word(any_archive, home, monkeypatch):
    monkeypatch.setattr(embedding, "load_encoder", Thesaurus)
    embedder = Search(any_archive, home, MemorySettings).embedder
    await any_archive.write(store, {"a.md": "Walk the puppy.", "b.md": "Stir the broth."})
    await any_archive.write(store, {"c.md": "Our puppy is SECRET."}, GARDEN)
    await embedder.catch_up()
    assert await any_archive.read(paths, "dog", encoder=embedder.encoder) == ["a.md"]

    await any_archive.write(store, {"a.md": "Some drizzle."})
    await embedder.catch_up()
    assert await any_archive.read(paths, "dog", encoder=embedder.encoder) == []
    assert await any_archive.read(paths, "rain", encoder=embedder.encoder) == ["a.md"]
