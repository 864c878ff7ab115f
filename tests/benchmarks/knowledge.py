"""How well and how fast the bot finds the page that answers a question.

python -m tests.benchmarks.knowledge PAGES QUESTIONS [--semantic] [--postgres URL] [--chat FILE]

PAGES is a folder or a tar file. QUESTIONS has a line of JSON for each question, with `question`
and `page`. Plain FTS5 is run on the same passages, for comparison. docs/knowledge.md has the rest.
"""

import argparse
import asyncio
import json
import os
import re
import sqlite3
import statistics
import tarfile
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from agent_core import tokens, words
from agent_core.archive import collections
from agent_core.archive.connect import open_database
from agent_core.archive.passages import document_of
from agent_core.audience import EVERYBODY, Audience
from agent_core.knowledge import search
from agent_core.knowledge.indexing import Indexer
from agent_core.memory.view import Memory
from agent_core.search.query import Query
from agent_core.search.search import Search
from agent_core.settings import MemorySettings
from tests.benchmarks.recall import read_samples, tuned_among

CUTS = (1, 3, 5, 10)
CHAT_MESSAGES = 500


def print_ranks(name, questions, find):
    """A page that comes twice takes two places, as it does in a prompt."""
    found, seconds = [], []
    for question in questions:
        started = time.perf_counter()
        found.append(find(question["question"]))
        seconds.append(time.perf_counter() - started)
    shares = [
        statistics.mean(q["page"] in pages[:cut] for q, pages in zip(questions, found, strict=True))
        for cut in CUTS
    ]
    listed = ", ".join(f"first {cut}: {share:.2f}" for cut, share in zip(CUTS, shares, strict=True))
    median = statistics.median(seconds)
    slow = statistics.quantiles(seconds, n=20)[-1]
    print(f"{name}: {listed}; median {median * 1000:.0f} ms, 95th percentile {slow * 1000:.0f} ms")
    return median


def plain_fts5(tx):
    """Return a search with Porter stems, no stop words, and titles and headings weighted."""
    pages = {id: rest for id, *rest in tx.all("SELECT id, path, title FROM documents")}
    rows = tx.all("SELECT id, heading, text FROM passages")
    plain = sqlite3.connect(":memory:")
    plain.execute("CREATE VIRTUAL TABLE p USING fts5 (path UNINDEXED, a, b, c, tokenize = porter)")
    plain.executemany(
        "INSERT INTO p VALUES (?, ?, ?, ?)",
        [(*pages[document_of(id)], *rest) for id, *rest in rows],
    )

    def find(text):
        kept = [word for word in re.findall(r"\w+", text.lower()) if word not in words.STOP_WORDS]
        sql = "SELECT path FROM p WHERE p MATCH ? ORDER BY bm25(p, 0, 3, 2, 1) LIMIT 100"
        found = plain.execute(sql, [" OR ".join(f'"{word}"' for word in kept)])
        return list(dict.fromkeys(path for (path,) in found))

    return find


def chat_messages(file):
    """Some turns of LoCoMo, which is small talk about nothing that the pages cover."""
    conversations = tuned_among(read_samples(file))
    turns = [
        turn["text"]
        for item in conversations
        for session in item["conversation"].values()
        if isinstance(session, list)
        for turn in session
    ]
    return turns[:: len(turns) // CHAT_MESSAGES][:CHAT_MESSAGES]


async def print_unasked(name, memory, texts, budget):
    view = memory.view(Audience.alone("telegram:1"))
    blocks = [(await view.knowledge.related(text, budget, ())).text for text in texts]
    share = statistics.mean(map(bool, blocks))
    size = statistics.mean(map(tokens.estimate, blocks))
    print(f"Passages come unasked for {share:.2f} of {name}, at {size:.0f} tokens a message")


async def measure(arguments, home, pages):
    questions = [json.loads(line) for line in arguments.questions.read_text().splitlines()]
    settings = MemorySettings(semantic=arguments.semantic)
    archive = await open_database(home, arguments.postgres)
    indexer = Indexer(home, archive, processes=min(os.cpu_count(), 4))
    collection = await archive.write(collections.put, str(pages), place=EVERYBODY, base_url="")
    for name in ("Indexing", "Looking for changes"):
        started = time.perf_counter()
        report = await indexer.refresh(collection)
        seconds = time.perf_counter() - started
        print(
            f"{name}: {seconds:.1f} s, {report.indexed} read, {len(report.unreadable)} unreadable"
        )

    searcher = Search(archive, home, lambda: settings)
    if arguments.semantic:
        started = time.perf_counter()
        await searcher.embedder.catch_up()
        print(f"Making vectors: {time.perf_counter() - started:.0f} s")

    with archive.transaction(write=False) as tx:

        def find(text):
            query = Query.parse(text, datetime.now(UTC))
            hits = search.find(tx, [EVERYBODY], query, searcher.embedder.encoder)
            return [hit.document.path for hit in hits]

        ours = print_ranks("Rapport", questions, find)
        plain = print_ranks("Plain FTS5", questions, plain_fts5(tx))
        print(f"Rapport's median time over plain FTS5's: {ours / plain:.1f}")

    memory = Memory(home, archive, searcher)
    asked = [question["question"] for question in questions]
    await print_unasked("the questions", memory, asked, settings.knowledge_tokens)
    if arguments.chat:
        chat = chat_messages(arguments.chat)
        await print_unasked("the small talk", memory, chat, settings.knowledge_tokens)
    await archive.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--semantic", action="store_true")
    parser.add_argument("--postgres", metavar="URL", help="an empty database")
    parser.add_argument("--chat", type=Path, help="LoCoMo's JSON")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        pages = arguments.pages.absolute()
        if pages.is_file():
            pages = Path(scratch, "pages")
            with tarfile.open(arguments.pages) as packed:
                packed.extractall(pages)
        home = Path(scratch, "home")
        home.mkdir()
        asyncio.run(measure(arguments, home, pages))


if __name__ == "__main__":
    main()
