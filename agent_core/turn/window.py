"""The window: an open session's prompt, byte for byte as it was sent.

It is a cache, since the archive can rebuild all but its tool calls. It only grows at its end,
which keeps the prompt cache warm. Any other change must drop the thinking blocks, each of which
is bound to all that came before it.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import dropwhile, groupby
from typing import Literal, NamedTuple

from agent_core import tokens
from agent_core.archive.sources import Source
from agent_core.attachments.file_info import Reduction
from agent_core.memory.compression import Cut
from agent_core.memory.knowledge import Reference
from agent_core.model.blocks import (
    ToolDefinition,
    ToolUseBlock,
    WindowBlock,
    is_thinking,
    text_block,
    tool_result,
)
from agent_core.model.stream import Container
from agent_core.tags import RECALLED, known, tag
from common.ids import SessionId, TurnId

Role = Literal["user", "assistant"]

# Why a turn ended early. The person is told, and the model is not.
Notice = Literal["declined", "rejected", "cut_off", "out_of_steps", "over_budget"]

_SHORTEST_CLIP = 250  # tokens
_EARLIER = "Earlier in this session."
_EARLIER_FILES = "These files were sent earlier in this session."


@dataclass
class WindowEntry:
    """One step of a turn: the speaker's message, a response of the model, or tools' results."""

    role: Role
    turn: TurnId
    content: list[WindowBlock]
    first_id: int = 0  # if it opens a turn, the range of archived messages that it covers
    last_id: int = 0
    shown: list[str] = field(default_factory=list)  # the keys of what it recalls or quotes
    final: bool = False
    notice: Notice | None = None
    container: Container | None = None
    sources: list[Source] = field(default_factory=list)  # what memory gave for it
    references: list[Reference] = field(default_factory=list)  # the passages among that
    context_blocks: int = 0  # if it opens a turn, how many come before the speaker's own
    quotes_chat: bool = False  # the last of those blocks has what else was said in the chat
    lacks_answer: bool = False  # the model ended here with no answer, and is to be asked for it
    asks_again: bool = False  # it asks for the answer that the model has left out
    is_rebuilt: bool = False  # it comes from the archive
    speaker: str = ""  # the account whose turn it is
    follows: str = ""  # the history that its turn was shown; empty once it is part of one
    reductions: list[Reduction] = field(default_factory=list)  # the files that shrank for it

    @property
    def tool_uses(self) -> list[ToolUseBlock]:
        return [block for block in self.content if block["type"] == "tool_use"]

    @property
    def file_keys(self) -> list[str]:
        """The keys of the messages whose files it refers to."""
        return [block["key"] for block in self.content if block["type"] == "attached"]

    @property
    def tokens(self) -> int:
        return sum(_estimate_tokens(block) for block in self.content if not is_thinking(block))

    def drop_thinking(self) -> bool:
        """Remove its thinking blocks. Say whether it had any."""
        count = len(self.content)
        self.content = [block for block in self.content if not is_thinking(block)]
        return len(self.content) < count

    def drop_context(self) -> None:
        """Keep only the speaker's own. Its sources stay, since the answer may repeat them."""
        self.content = self.content[self.context_blocks :]
        self.context_blocks = 0
        self.quotes_chat = False
        self.shown = []


@dataclass
class WindowHead:
    """The part of a window that comes before its messages."""

    session: SessionId
    epoch: int  # the session's, when the window was built
    system: list[str]  # everybody's layers, then the place's
    tools: list[ToolDefinition]
    soul: str = ""  # the session's, when everybody's layers were read
    setting: str = ""  # where the model is, and who can read it
    overlay: str = ""
    model: str = ""
    running_summary: str = ""
    summarised_through: int = 0
    starts_after: int = 0  # the window holds the session's messages with a greater id
    built_after: int = 0  # the turns up to this message were rebuilt, without what they recalled
    sources: list[Source] = field(default_factory=list)  # of the system prompt
    revision: str = ""  # changes whenever the history does, other than by growing
    # The keys of the messages that have left the window, and whose files stay in it.
    earlier_files: list[str] = field(default_factory=list)


class WindowMessage(NamedTuple):
    """One message of a request, with its files still as references."""

    role: Role
    content: list[WindowBlock]


@dataclass
class Window:
    """An open session's prompt."""

    head: WindowHead
    entries: list[WindowEntry]

    @property
    def shown(self) -> set[str]:
        """The keys of all that the window recalls or quotes."""
        return {key for entry in self.entries for key in entry.shown}

    @property
    def seen_through(self) -> int:
        """The id up to which what else was said in the chat has been shown."""
        return max((entry.last_id for entry in self.entries if entry.quotes_chat), default=0)

    @property
    def sources(self) -> list[Source]:
        """All that memory has given for the window."""
        return self.head.sources + [source for entry in self.entries for source in entry.sources]

    @property
    def tokens(self) -> int:
        """About how many tokens the conversation takes, without the system prompt and files."""
        return tokens.estimate(self.head.running_summary) + _size(self.entries)

    @property
    def file_keys_by_turn(self) -> list[list[str]]:
        """The keys of the messages whose files it refers to, in groups that were sent together."""
        earlier = [[key] for key in self.head.earlier_files]
        return earlier + [entry.file_keys for entry in self.entries if entry.file_keys]

    @property
    def last_turn(self) -> TurnId | None:
        return self.entries[-1].turn if self.entries else None

    def of_turn(self, turn: TurnId) -> list[WindowEntry]:
        """Return one turn's entries."""
        return [entry for entry in self.entries if entry.turn == turn]

    def turns(self) -> list[list[WindowEntry]]:
        """Return the entries grouped by turn, oldest first."""
        return [list(group) for _, group in groupby(self.entries, lambda entry: entry.turn)]

    def messages(self) -> list[WindowMessage]:
        """Return the conversation as the API takes it: the user first, then each side in turn."""
        parts = [
            WindowMessage(entry.role, entry.content) for entry in self.entries if entry.content
        ]
        if self.head.running_summary:
            summary = tag(RECALLED, known(self.head.running_summary, _EARLIER))
            parts.insert(0, WindowMessage("user", [text_block(summary)]))
        elif parts[0].role == "assistant":
            parts.insert(0, WindowMessage("user", [text_block(_EARLIER)]))
        if keys := self.head.earlier_files:
            files: list[WindowBlock] = [{"type": "attached", "key": key} for key in keys]
            parts.insert(0, WindowMessage("user", [text_block(_EARLIER_FILES), *files]))
        return [
            WindowMessage(role, [block for part in run for block in part.content])
            for role, run in groupby(parts, lambda part: part.role)
        ]

    def count_last_turns_messages(self) -> int:
        """Count those of `messages` in which the last turn has a part."""
        roles = [entry.role for entry in self.turns()[-1] if entry.content]
        return len(list(groupby(roles)))

    def plan_cut(self, threshold: int) -> Cut | None:
        """Return what to compress: all but the newest turns, if that is worth a summary."""
        turns = self.turns()
        if not turns:
            return None
        sizes = [_size(turn) for turn in turns]
        first_kept = len(turns) - 1
        while first_kept > 0 and sum(sizes[first_kept - 1 :]) <= threshold // 4:
            first_kept -= 1
        cut = Cut(through=turns[first_kept][0].first_id - 1, tokens=sum(sizes[:first_kept]))

        turns_were_dropped = self.head.starts_after > self.head.summarised_through
        if turns_were_dropped:
            return cut._replace(through=max(cut.through, self.head.starts_after))
        return cut if cut.tokens > threshold // 2 and self.tokens > threshold else None

    def apply_running_summary(self, summary: str, through: int) -> bool:
        """Put a new running summary in place of the turns that it covers. Say if it was new."""
        if through == self.head.summarised_through:
            return False
        # A turn that ended after a later one may have had no answer yet when this was written.
        kept = dropwhile(lambda turn: turn[0].last_id <= through, self.turns())
        self._keep_only([entry for turn in kept for entry in turn])
        self.head.running_summary = summary
        self.head.summarised_through = through
        self.head.starts_after = max(self.head.starts_after, through)
        self.drop_thinking()
        return True

    def apply_settings(self, *, model: str, setting: str, overlay: str) -> bool:
        """Use this model, setting and overlay from now on. Say whether any is new."""
        if (model, setting, overlay) == (self.head.model, self.head.setting, self.head.overlay):
            return False
        self.head.model = model
        self.head.setting = setting
        self.head.overlay = overlay
        self.drop_thinking()
        return True

    def apply_shared_layers(self, text: str, *, soul: str) -> None:
        """Begin the system prompt with this text from now on."""
        self.head.soul = soul
        if text != self.head.system[0]:
            self.head.system = [text, *self.head.system[1:]]
            self.drop_thinking()

    def apply_tools(self, tools: list[ToolDefinition], *, if_changed: Collection[str]) -> bool:
        """Use these tools from now on, if any of the named ones differs. Say whether one did."""

        def named(among: list[ToolDefinition]) -> list[ToolDefinition]:
            return [tool for tool in among if tool.get("name") in if_changed]

        if named(tools) == named(self.head.tools):
            return False
        self.head.tools = tools
        self.drop_thinking()
        return True

    def close_abandoned_turn(self) -> bool:
        """Give a result to each call of a turn that was stopped. Say whether there was one."""
        last = self.entries[-1] if self.entries else None
        if last and last.asks_again:  # or the next turn would be told to answer the stopped one
            self.entries.pop()
            return True
        if last is None or last.role == "user" or last.final:
            return False
        if last.tool_uses:
            unknown = "Interrupted. It may or may not have run."
            results: list[WindowBlock] = [
                tool_result(use["id"], unknown, failed=True) for use in last.tool_uses
            ]
            self.entries.append(WindowEntry("user", last.turn, results))
        else:
            self.entries.pop()
        return True

    def take_back(self, turn: TurnId, *, keep_question: bool) -> bool:
        """Remove the last turn's entries, or all but its first. Say whether it had any."""
        count = len(self.of_turn(turn))
        if count:
            start = len(self.entries) - count
            del self.entries[start + 1 if keep_question else start :]
        return count > 0

    def drop_thinking(self) -> bool:
        """Remove every thinking block. Say whether there was one."""
        changed = False
        for entry in self.entries:
            changed |= entry.drop_thinking()
        return changed

    def drop_older_half(self) -> bool:
        """Make room by dropping half the turns, which the archive still has. Say if any went."""
        turns = self.turns()
        if len(turns) < 2:
            return False
        self._keep_only([entry for turn in turns[len(turns) // 2 :] for entry in turn])
        self.head.starts_after = max(self.head.starts_after, self.entries[0].first_id - 1)
        return True

    def clip_longest_text(self) -> bool:
        """Halve the longest text or tool result. Say whether one was long enough for that."""
        blocks = [block for entry in self.entries for block in entry.content]
        longest = max(blocks, key=lambda block: len(_clippable_text(block)))
        text = _clippable_text(longest)
        half = tokens.estimate(text) // 2
        if half < _SHORTEST_CLIP:
            return False
        clipped = tokens.clip(text, half) + " (The rest did not fit.)"
        if longest["type"] == "text":
            longest["text"] = clipped
        elif longest["type"] == "tool_result":
            longest["content"] = clipped
        return True

    def reduce_to_text(self, except_turn: TurnId) -> bool:
        """Take the tool calls, files and citations out of the other turns. Say if any went."""
        changed = False
        for entry in self.entries:
            changed |= entry.container is not None
            entry.container = None
            if entry.turn != except_turn:
                plain: list[WindowBlock] = [
                    text_block(block["text"]) for block in entry.content if block["type"] == "text"
                ]
                changed |= plain != entry.content
                entry.content = plain
        return changed

    def _keep_only(self, last_entries: list[WindowEntry]) -> None:
        """Let go of the other entries, but not of their files, which no summary covers."""
        leaving = self.entries[: len(self.entries) - len(last_entries)]
        keys = [key for entry in leaving for key in entry.file_keys]
        self.head.earlier_files = [*self.head.earlier_files, *keys]
        self.entries = last_entries


def _size(entries: list[WindowEntry]) -> int:
    return sum(entry.tokens for entry in entries)


def _estimate_tokens(block: WindowBlock) -> int:
    if block["type"] == "attached":
        return 0  # a summary would not make it smaller, and files have a room of their own
    if block["type"] == "text":
        return tokens.estimate(block["text"])
    return tokens.estimate(json.dumps(block, ensure_ascii=False))


def _clippable_text(block: WindowBlock) -> str:
    if block["type"] == "text":
        return block["text"]
    if block["type"] == "tool_result":
        return str(block["content"])
    return ""
