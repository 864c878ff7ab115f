"""The tools that run on Anthropic's servers, and what they leave in a reply."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from agent_core.model.blocks import ToolDefinition, WindowBlock, text_block
from agent_core.settings import ToolSettings
from agent_core.turn.window import Window, WindowEntry

MAX_USES = 5  # of each web tool in one step
MAX_FILES = 10
_PAGE_TOKENS = 20_000


class WebPage(NamedTuple):
    """A page that a hosted tool has found. Its title may be empty."""

    url: str
    title: str


def definitions(settings: ToolSettings) -> list[ToolDefinition]:
    """Return the hosted tools that the operator has turned on."""
    # The later versions of the web tools run code of their own, which clashes with code execution.
    tools: list[ToolDefinition] = []
    if settings.web_search:
        tools.append({"type": "web_search_20250305", "name": "web_search", "max_uses": MAX_USES})
    if settings.web_fetch:
        tools.append(
            {
                "type": "web_fetch_20250910",
                "name": "web_fetch",
                "max_uses": MAX_USES,
                "max_content_tokens": _PAGE_TOKENS,
                "citations": {"enabled": True},
            }
        )
    if settings.code_execution:
        tools.append({"type": "code_execution_20260521", "name": "code_execution"})
    return tools


def pages(content: Sequence[WindowBlock]) -> list[WebPage]:
    """Return the web pages that a reply cites or has read."""
    found = [page for block in content for page in _pages_in(block)]
    return [page for page in found if page.url.startswith(("https://", "http://"))]


def file_ids(content: Sequence[WindowBlock]) -> tuple[str, ...]:
    """Return the ids of the files that the model's code made."""
    found = [file_id for block in content for file_id in _file_ids_in(block)]
    return tuple(dict.fromkeys(found))[:MAX_FILES]


def container_id(entries: Sequence[WindowEntry]) -> str | None:
    """Return the session's sandbox, so that code finds the files of its earlier runs."""
    containers = [entry.container for entry in entries if entry.container]
    soon = datetime.now(UTC) + timedelta(minutes=1)
    if containers and datetime.fromisoformat(containers[-1].expires_at) > soon:
        return containers[-1].id
    return None


def drop_unfinished(window: Window) -> bool:
    """Take the hosted tools out of the turns that were cut off. Say whether there was one."""
    cut_off = [entry for turn in window.turns() if _is_unfinished(turn) for entry in turn]
    if not cut_off:
        return False
    for entry in cut_off:
        entry.content = [
            text_block(block["text"]) if block["type"] == "text" else block
            for block in entry.content
            if not _is_hosted(block)
        ]
    window.drop_thinking()
    return True


def _is_unfinished(turn: list[WindowEntry]) -> bool:
    """The API refuses a call without its result, and a citation without its page."""
    blocks = [block for entry in turn for block in entry.content]
    called = {block["id"] for block in blocks if block["type"] == "server_tool_use"}
    answered = {block.get("tool_use_id") for block in blocks}
    cites_lost_page = any(block.get("citations") for block in blocks) and turn[-1].notice
    return bool(called - answered or cites_lost_page)


def _is_hosted(block: WindowBlock) -> bool:
    return block["type"] == "server_tool_use" or block["type"].endswith("_tool_result")


def _pages_in(block: WindowBlock) -> Iterator[WebPage]:
    if block["type"] == "text":
        for citation in block.get("citations") or []:
            if citation["type"] == "web_search_result_location":
                yield WebPage(citation["url"], citation.get("title") or "")
    elif block["type"] == "web_fetch_tool_result":
        result = block["content"]
        if result["type"] == "web_fetch_result":
            yield WebPage(result["url"], result["content"].get("title") or "")


def _file_ids_in(block: WindowBlock) -> Iterator[str]:
    if block["type"] == "bash_code_execution_tool_result":
        shell = block["content"]
        if shell["type"] == "bash_code_execution_result":
            yield from (output["file_id"] for output in shell["content"])
    elif block["type"] == "code_execution_tool_result":
        python = block["content"]
        if python["type"] != "code_execution_tool_result_error":
            yield from (output["file_id"] for output in python["content"])
