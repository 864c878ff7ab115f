"""How much of the evidence for LoCoMo's questions the archive's search finds.

    python -m tests.benchmarks.recall FILE [--tuned] [--ranked] [--lexical] [--channels N]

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
from typing import NamedTuple

from agent_core.archive import messages, sessions
from agent_core.archive.connect import open_database
from agent_core.audience import Audience, Place
from agent_core.search import embedding
from agent_core.search.search import Search
from agent_core.settings import MemorySettings

# Kept between runs, for the model that is downloaded into it.
HOME = Path.home() / ".cache/rapport-benchmarks"

GZIP_MAGIC = b"\x1f\x8b"
SCORED_CATEGORIES = (1, 2, 3, 4)  # the questions of category 5 have no answer
CUTOFFS = (10, 20)
TUNED_ON = ("conv-26", "conv-41", "conv-43", "conv-47", "conv-49")


class Chat(NamedTuple):
    """One of LoCoMo's conversations, stored as a group or as the channels of a community."""

    audience: Audience
    dialog_ids: dict[int, str]  # LoCoMo's id for each stored message
    questions: list[dict]


def read_samples(path):
    """Return the conversations in a LoCoMo file."""
    data = path.read_bytes()
    if data.startswith(GZIP_MAGIC):
        data = gzip.decompress(data)
    samples = json.loads(data)
    if isinstance(samples, dict):
        samples = [samples]
    if not samples or not all({"conversation", "qa"} <= set(sample) for sample in samples):
        raise ValueError("it should list conversations, each with `conversation` and `qa`")
    return samples


def tuned_among(samples):
    """Return the conversations on which the ranking was tuned, and the docs' figures were taken."""
    return [sample for sample in samples if sample.get("sample_id") in TUNED_ON]


def store(tx, channels, conversation):
    """Store a conversation's sessions in the channels by turns. Return each message's LoCoMo id."""
    dialog_ids = {}
    matches = [re.fullmatch(r"session_(\d+)", key) for key in conversation]
    for number in sorted(int(match[1]) for match in matches if match):
        written = conversation[f"session_{number}_date_time"]
        at = datetime.strptime(written, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC).timestamp()
        place = channels[number % len(channels)]
        session = sessions.start(tx, place, place, at)
        for turn in conversation[f"session_{number}"]:
            caption = turn.get("blip_caption")
            message = messages.NewMessage(
                key=f"{place}:{len(dialog_ids)}",
                role="user",
                account=f"locomo:{turn['speaker']}",
                name=turn["speaker"],
                text=f"[{caption}] {turn['text']}" if caption else turn["text"],
                at=at,
            )
            stored = messages.add(tx, session, message)
            dialog_ids[stored.id] = turn["dia_id"]
        sessions.close(tx, session.id, "idle", at)
    return dialog_ids


async def store_all(samples, archive, search, channel_count):
    """Store every conversation, make its vectors, and return the chats."""
    chats = []
    for number, sample in enumerate(samples):
        # All are on one server, where the other conversations' channels are closed to the reader.
        names = [f"{number}-{channel}" for channel in range(channel_count)]
        channels = tuple(Place.group("locomo", "server", name) for name in names)
        audience = Audience(channels[0], "locomo:reader", shared=channels)
        dialog_ids = await archive.write(store, channels, sample["conversation"])
        chats.append(Chat(audience, dialog_ids, sample["qa"]))
    try:
        await search.embedder.catch_up()
    except OSError as error:
        sys.exit(f"Cannot get the sentence model, which --lexical does without: {error}")
    return chats


async def find_dialog_ids(search, chat, text):
    hits = await search.find(chat.audience, text, limit=max(CUTOFFS))
    return [chat.dialog_ids[hit.id] for hit in hits]


async def print_rankings(search, chats):
    for chat in chats:
        for question in chat.questions:
            print(json.dumps(await find_dialog_ids(search, chat, question["question"])))


async def print_scores(search, chats):
    shares_found = {cutoff: [] for cutoff in CUTOFFS}
    recalled_unasked = []
    recalled_in_wrong_chat = []
    for number, chat in enumerate(chats):
        for question in chat.questions:
            evidence = set(question.get("evidence", ())) & set(chat.dialog_ids.values())
            if question["category"] not in SCORED_CATEGORIES or not evidence:
                continue
            text = question["question"]
            found = await find_dialog_ids(search, chat, text)
            for cutoff, shares in shares_found.items():
                shares.append(len(evidence.intersection(found[:cutoff])) / len(evidence))
            recalled = await search.find_related(chat.audience, text)
            recalled_unasked.append(any(chat.dialog_ids[hit.id] in evidence for hit in recalled))
            if len(chats) > 1:
                strays = await search.find_related(chats[number - 1].audience, text)
                recalled_in_wrong_chat.append(bool(strays))
    if not recalled_unasked:
        sys.exit("No question of categories 1 to 4 has evidence. Use --ranked.")

    report = {f"recall_at_{cutoff}": mean(shares) for cutoff, shares in shares_found.items()}
    report["recalled_unasked"] = mean(recalled_unasked)
    report["recalled_in_wrong_chat"] = mean(recalled_in_wrong_chat)
    report["questions"] = len(recalled_unasked)
    report["semantic"] = search.embedder.encoder is not None
    print(json.dumps(report))


def mean(values):
    return round(fmean(values), 4) if values else None


async def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--tuned", action="store_true", help="only the docs' five conversations")
    parser.add_argument("--ranked", action="store_true", help="print 20 turn ids a question")
    parser.add_argument("--lexical", action="store_true", help="leave the `semantic` extra unused")
    parser.add_argument("--channels", type=int, default=1, help="to spread each conversation over")
    options = parser.parse_args()
    if options.channels < 1:
        parser.error("give at least 1 channel")
    try:
        samples = read_samples(options.file)
    except (OSError, ValueError, TypeError, EOFError) as error:
        sys.exit(f"Cannot read {options.file} as LoCoMo: {error}")
    if options.tuned:
        samples = tuned_among(samples)
    settings = MemorySettings(semantic=embedding.is_installed() and not options.lexical)
    with tempfile.TemporaryDirectory(prefix="rapport-recall-") as folder:
        archive = await open_database(Path(folder))
        try:
            search = Search(archive, HOME, lambda: settings)
            chats = await store_all(samples, archive, search, options.channels)
            if options.ranked:
                await print_rankings(search, chats)
            else:
                await print_scores(search, chats)
        finally:
            await archive.close()


if __name__ == "__main__":
    asyncio.run(main())
