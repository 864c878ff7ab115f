"""Remembers a turn's finished tool calls, so that none with an effect ever runs twice.

A turn starts over when something that it read is removed, and its window is then lost. The journal
outlives the window, and tells the model what has been done already.
"""

import hashlib
import json
from dataclasses import dataclass
from typing import Protocol

from agent_core.model.blocks import ToolUseBlock, WindowBlock, tool_result
from agent_core.turn.window import WindowEntry
from common.ids import TurnId

_REPLAYED = "This call was made earlier in this turn, so do not repeat it. Its result was:\n"


@dataclass
class FinishedCall:
    """A call that has run. Its arguments may hold removed words, so only their hash is kept."""

    use_id: str
    tool: str
    arguments_hash: str
    result: str
    failed: bool
    quotes_memory: bool = False  # its result may repeat something that is later removed
    replayed: bool = False  # it ran before the turn last started over

    @classmethod
    def of(
        cls, use: ToolUseBlock, result: str, *, failed: bool, quotes_memory: bool
    ) -> "FinishedCall":
        return cls(use["id"], use["name"], _hash_arguments(use), result, failed, quotes_memory)


class ToolJournal(Protocol):
    """One turn's finished calls. The gateway stores them beside the turn's inbox entry."""

    @property
    def calls(self) -> list[FinishedCall]: ...

    async def save(self) -> None:
        """Store `calls` as they are now."""


def find_finished(journal: ToolJournal, use: ToolUseBlock) -> FinishedCall | None:
    """Return the finished call that this one repeats, after a crash or after starting over.

    Within one try, the model may make the same call twice on purpose.
    """
    arguments_hash = _hash_arguments(use)
    for call in journal.calls:
        is_same = call.tool == use["name"] and call.arguments_hash == arguments_hash
        if is_same and (call.replayed or call.use_id == use["id"]):
            return call
    return None


async def replay(journal: ToolJournal, turn: TurnId) -> list[WindowEntry]:
    """Return the steps that show a restarted turn the calls that it has made already."""
    if not journal.calls:
        return []
    uses: list[WindowBlock] = []
    results: list[WindowBlock] = []
    for call in journal.calls:
        call.replayed = True
        if call.quotes_memory:
            call.result = "It succeeded."
        uses.append({"type": "tool_use", "id": call.use_id, "name": call.tool, "input": {}})
        results.append(tool_result(call.use_id, _REPLAYED + call.result, failed=call.failed))
    await journal.save()
    return [WindowEntry("assistant", turn, uses), WindowEntry("user", turn, results)]


def _hash_arguments(use: ToolUseBlock) -> str:
    return hashlib.sha256(json.dumps(use["input"], sort_keys=True).encode()).hexdigest()[:32]
