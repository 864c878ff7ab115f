"""An open session's prompt, byte for byte as it was sent.

It is a cache: the archive can rebuild all but its tool calls. It only grows at its end, and
whatever changes it otherwise drops the thinking, which is bound to all that came before it.
"""

import json
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple, Protocol

from agent_core import tokens
from agent_core.prompt.markers import RECALLED, known, tag
from agent_core.tools.base import Json

ATTACHED = "attached"  # a block of our own, which stands for a message's files
_THINKING = ("thinking", "redacted_thinking")
_SHORTEST_CLIP = 250  # tokens


class Stale(Exception):
    """Something that the turn had read was taken away. It must begin again."""


class Cut(NamedTuple):
    """What a compression is to replace."""

    through: int  # a message id
    tokens: int


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def tool_result(use: Json, text: str, *, failed: bool = False) -> Json:
    result = {"type": "tool_result", "tool_use_id": use["id"], "content": text.strip() or "Done."}
    return result | {"is_error": True} if failed else result


@dataclass
class Entry:
    role: Literal["user", "assistant"]
    turn: str
    content: list[Json]
    first: int = 0  # the archive's messages in it, if it opens a turn
    last: int = 0
    shown: list[str] = field(default_factory=list)  # what it recalls or quotes
    final: bool = False
    notice: str = ""  # for the person, and not the assistant's words
    container: Json | None = None

    @property
    def tool_uses(self) -> list[Json]:
        return [block for block in self.content if block["type"] == "tool_use"]

    @property
    def tokens(self) -> int:
        return sum(
            block["tokens"]
            if block["type"] == ATTACHED
            else tokens.estimate(block.get("text") or json.dumps(block, ensure_ascii=False))
            for block in self.content
            if block["type"] not in _THINKING
        )


@dataclass
class Head:
    session: str
    epoch: int
    system: list[str]  # everybody's, then the place's
    tools: list[Json]
    overlay: str = ""
    model: str = ""
    digest: str = ""
    digest_through: int = 0
    after: int = 0  # the window holds the session's messages with a greater id


@dataclass
class Window:
    head: Head
    entries: list[Entry]

    @property
    def shown(self) -> set[str]:
        return {key for entry in self.entries for key in entry.shown}

    @property
    def tokens(self) -> int:
        return tokens.estimate(self.head.digest) + sum(entry.tokens for entry in self.entries)

    def of_turn(self, turn: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.turn == turn]

    def turns(self) -> list[list[Entry]]:
        return [list(group) for _, group in groupby(self.entries, lambda entry: entry.turn)]

    def messages(self) -> list[Json]:
        opening = "Earlier in this session."
        if self.head.digest:
            opening = tag(RECALLED, known(self.head.digest, opening))
        filled = [entry for entry in self.entries if entry.content]
        if self.head.digest or filled[0].role == "assistant":
            filled.insert(0, Entry("user", "", [text_block(opening)]))
        return [
            {"role": role, "content": [block for entry in run for block in entry.content]}
            for role, run in groupby(filled, lambda entry: entry.role)
        ]

    def cut(self, threshold: int) -> Cut | None:
        """Past the threshold, all but the newest turns, if that is worth a summary."""
        if not (turns := self.turns()):
            return None
        sizes = [sum(entry.tokens for entry in turn) for turn in turns]
        keep = len(turns) - 1
        while keep > 0 and sum(sizes[keep - 1 :]) <= threshold // 4:
            keep -= 1
        through, replaced = turns[keep][0].first - 1, sum(sizes[:keep])
        if self.head.after > self.head.digest_through:  # turns were dropped to make room
            return Cut(max(through, self.head.after), replaced)
        worth_it = replaced > threshold // 2 and self.tokens > threshold
        return Cut(through, replaced) if worth_it else None

    def take_digest(self, digest: str, through: int) -> None:
        kept = [turn for turn in self.turns() if turn[0].last > through]
        self.entries = [entry for turn in kept for entry in turn]
        self.head.digest, self.head.digest_through = digest, through
        self.head.after = max(self.head.after, through)
        self.drop_thinking()

    def close_abandoned(self) -> bool:
        """Leave no call of a stopped or failed turn without its result."""
        last = self.entries[-1] if self.entries else None
        if last is None or last.role == "user" or last.final:
            return False
        if uses := last.tool_uses:
            lost = "Interrupted. It may or may not have run."
            results = [tool_result(use, lost, failed=True) for use in uses]
            self.entries.append(Entry("user", last.turn, results))
        else:
            self.entries.pop()
        return True

    def drop_thinking(self) -> bool:
        found = False
        for entry in self.entries:
            kept = [block for block in entry.content if block["type"] not in _THINKING]
            found, entry.content = found or kept != entry.content, kept
        return found

    def drop_oldest(self) -> bool:
        """Make room by halving the earlier turns, which the archive still has."""
        turns = self.turns()
        if len(turns) < 2:
            return False
        self.entries = [entry for turn in turns[len(turns) // 2 :] for entry in turn]
        self.head.after = max(self.head.after, self.entries[0].first - 1)
        return True

    def clip_longest(self) -> bool:
        texts = [
            (block, key)
            for entry in self.entries
            for block in entry.content
            if (key := {"text": "text", "tool_result": "content"}.get(block["type"]))
        ]
        block, key = max(texts, key=lambda found: len(found[0][found[1]]))
        size = tokens.estimate(block[key]) // 2
        if size < _SHORTEST_CLIP:
            return False
        block[key] = tokens.clip(block[key], size) + " (The rest did not fit.)"
        return True

    def flatten(self, turn: str) -> bool:
        """Reduce the other turns to their words."""
        found = False
        for entry in self.entries:
            found, entry.container = found or entry.container is not None, None
            if entry.turn != turn:
                words = [text_block(b["text"]) for b in entry.content if b["type"] == "text"]
                found, entry.content = found or words != entry.content, words
        return found


class WindowStore(Protocol):
    """Writes fail if the turn's lease has passed to another worker."""

    async def load(self, session: str) -> Window | None: ...

    async def save(self, window: Window) -> None: ...

    async def append(self, session: str, entry: Entry) -> None:
        """Raises Stale if the window has been dropped."""
