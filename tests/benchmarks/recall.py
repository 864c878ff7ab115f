"""How much of the evidence for LoCoMo's questions the archive's search finds.

    python tests/benchmarks/recall.py FILE [--ranked] [--lexical]

LoCoMo is by Maharana et al., "Evaluating Very Long-Term Conversational Memory of LLM Agents",
ACL 2024, under CC BY-NC 4.0. It is not shipped: FILE is its JSON, gzipped or not.
"""

import argparse
import asyncio
import gzip
import json
import re
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean

from agent_core.archive import messages, sessions
from agent_core.archive.connect import open_database
from agent_core.audience import Audience, Place
from agent_core.search import embedding
from agent_core.search.search import Search
from agent_core.settings import MemorySettings

# Kept between runs, for the model that is downloaded into it.
HOME = Path.home() / ".cache/rapport-benchmarks"


def read(path):
    data = path.read_bytes()
    samples = json.loads(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)
    samples = [samples] if isinstance(samples, dict) else samples
    if not samples or not all({"conversation", "qa"} <= set(sample) for sample in samples):
        raise ValueError("it should list conversations, each with `conversation` and `qa`")
    return samples


def store(tx, place, conversation):
    """Store a conversation as a group's chat. Returns each message's turn id."""
    turns = {}
    numbers = (re.fullmatch(r"session_(\d+)", key) for key in conversation)
    for number in sorted(int(found[1]) for found in numbers if found):
        written = conversation[f"session_{number}_date_time"]
        at = datetime.strptime(written, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC).timestamp()
        session = sessions.start(tx, place, place, at)
        for turn in conversation[f"session_{number}"]:
            name, caption = turn["speaker"], turn.get("blip_caption")
            text = f"[{caption}] {turn['text']}" if caption else turn["text"]
            said = messages.NewMessage(
                f"{place}:{len(turns)}", "user", f"locomo:{name}", name, text, at
            )
            turns[messages.add(tx, session, said).id] = turn["dia_id"]
        sessions.close(tx, session.id, "idle", at)
    return turns


async def measure(samples, archive, search, ranked):
    chats = []
    for number, sample in enumerate(samples):
        audience = Audience(Place.group("locomo", str(number)), "locomo:reader")
        turns = await archive.write(store, audience.place, sample["conversation"])
        chats.append((audience, turns, sample["qa"]))
    try:
        await search.embedding.catch_up()
    except OSError as error:
        sys.exit(f"Cannot get the sentence model, which --lexical does without: {error}")
    shares = {10: [], 20: []}
    unasked, astray = [], []
    for number, (audience, turns, questions) in enumerate(chats):
        for question in questions:
            text = question["question"]
            found = [turns[hit.id] for hit in await search.find(audience, text, limit=20)]
            if ranked:
                print(json.dumps(found))
                continue
            evidence = set(question.get("evidence", ())) & set(turns.values())
            if question["category"] not in (1, 2, 3, 4) or not evidence:
                continue
            for k, scores in shares.items():
                scores.append(len(evidence.intersection(found[:k])) / len(evidence))
            recalled = await search.worth_recalling(audience, text)
            unasked.append(any(turns[hit.id] in evidence for hit in recalled))
            if len(chats) > 1:
                astray.append(bool(await search.worth_recalling(chats[number - 1][0], text)))
    if ranked:
        return
    if not unasked:
        sys.exit("No question of categories 1 to 4 has evidence. Use --ranked.")
    report = {f"recall_at_{k}": round(fmean(scores), 4) for k, scores in shares.items()}
    report["recalled_unasked"] = round(fmean(unasked), 4)
    report["recalled_in_wrong_chat"] = round(fmean(astray), 4) if astray else None
    report |= {"questions": len(unasked), "semantic": search.embedding.encoder is not None}
    print(json.dumps(report))


async def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--ranked", action="store_true", help="print 20 turn ids a question")
    parser.add_argument("--lexical", action="store_true", help="leave the `semantic` extra unused")
    options = parser.parse_args()
    try:
        samples = read(options.file)
    except (OSError, ValueError, TypeError, EOFError) as error:
        sys.exit(f"Cannot read {options.file} as LoCoMo: {error}")
    settings = MemorySettings(semantic=embedding.installed() and not options.lexical)
    with tempfile.TemporaryDirectory(prefix="rapport-recall-") as folder:
        archive = await open_database(Path(folder))
        try:
            await measure(samples, archive, Search(archive, HOME, lambda: settings), options.ranked)
        finally:
            await archive.close()


if __name__ == "__main__":
    asyncio.run(main())
