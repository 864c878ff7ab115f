"""Compares what people did with what the platforms, the archive and Honcho have at the end."""

import itertools
from collections import Counter, defaultdict

from tests.fakes.model import MARKER


def judge_people(people, flushed, stored):
    """Count what became of one platform's messages.

    Args:
        flushed: The text of every inbox and outbox entry that a flush took.
        stored: The texts of the people's messages in the archive.
    """
    by_chat = defaultdict(list)
    for written in people.written.values():
        is_direct = written.where.group is None
        by_chat[written.user if is_direct else None, written.where].append(written)
    counts = Counter(crowds=people.crowds)
    for (user, where), asked in by_chat.items():
        texts = people.chat.texts(user=user, **where._asdict())
        found = _judge_chat(people.chat, asked, texts, flushed)
        kind = "direct" if where.group is None else "group"
        found[f"repeated in {people.chat.platform} {kind}"] = found["replies repeated"]
        counts += found
    return counts + _judge_archive(people, flushed, stored)


def _judge_chat(platform, asked, texts, flushed):
    counts = Counter(messages=len(asked))
    answered = {}  # in the order of each one's first answer
    for reply in filter(None, map(MARKER.findall, texts)):
        counts["replies"] += 1
        if repeated := [marker for marker in reply if marker in answered]:
            counts["replies repeated"] += 1
            print(f"Repeated on {platform.platform}:", [t for t in texts if repeated[0] in t])
        answered |= dict.fromkeys(reply)

    for written in asked:
        if written.marker in answered or _is_taken_back(platform, written):
            continue
        is_excused = written.marker in flushed
        counts["lost in flight at a flush" if is_excused else "messages lost"] += 1
        if not is_excused:
            _show("Lost", written)

    # Different people's answers may come in any order.
    position = {marker: number for number, marker in enumerate(answered)}
    by_person = defaultdict(list)
    for written in asked:
        # Slack's history can bring back a message that a flush took, after later ones. It lacks a
        # deleted message, which so comes only when Slack sends its event again.
        has_place = written.marker not in flushed and not _is_taken_back(platform, written)
        if written.marker in position and has_place:
            by_person[written.user].append(written)
    for own in by_person.values():
        for earlier, later in itertools.pairwise(own):
            if position[earlier.marker] > position[later.marker]:
                counts["out of order"] += 1
                _show(f"Answered after {later.marker}", earlier)
                both = (earlier.marker, later.marker)
                print("  Replies:", [text for text in texts if any(one in text for one in both)])
    return counts


def _judge_archive(people, flushed, stored):
    """The archive must have each message once, as it last stood, unless it was deleted."""
    versions = defaultdict(list)
    for text in stored:
        for marker in MARKER.findall(text):
            versions[marker].append(text)
    counts = Counter()
    for written in people.written.values():
        is_taken_back = _is_taken_back(people.chat, written)
        counts["edits"] += written.edits
        counts["deletions"] += is_taken_back
        # A deletion's entry names its message by id alone.
        if written.marker in flushed or f'"{written.said.id}"' in flushed:
            continue
        found = versions[written.marker]
        fault = None
        if is_taken_back:
            fault = "deletions lost" if found else None
        elif len(found) != 1:
            fault = "not stored exactly once"
        elif not found[0].endswith(written.text):
            fault = "edits lost"
        if fault:
            counts[fault] += 1
            _show(f"{fault.capitalize()}, with {found}", written)
    return counts


def _is_taken_back(platform, written):
    return written.deleted and platform.reports_deletions


def _show(fault, written):
    fate = ", deleted" if written.deleted else ""
    print(f"{fault}: {written.text}{fate}, id {written.said.id}, by {written.user}", written.where)


def judge_memory(tx, honcho):
    stored = Counter(tx.column("SELECT text FROM messages"))
    mirrored = Counter(said.content for said in honcho.messages())
    written = tx.column("SELECT COUNT(*) FROM representations GROUP BY session, account")
    concluded = Counter(
        (each["observer_id"], each["observed_id"], each["content"])
        for workspace in honcho.workspaces.values()
        for each in workspace.conclusions
        if "REFLECTED" in each["content"]
    )
    return {
        "reflections": tx.value("SELECT COUNT(DISTINCT session) FROM representations"),
        "reflections doubled": sum(count - 1 for count in (*written, *concluded.values())),
        "Honcho messages": mirrored.total(),
        "Honcho messages doubled": (mirrored - stored).total(),
        "Honcho messages missing": (stored - mirrored).total(),
    }
