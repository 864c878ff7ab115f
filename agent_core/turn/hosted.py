"""The tools that run on Anthropic's servers, and what they leave in a reply."""

import re
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from agent_core.settings import ToolSettings
from agent_core.tools.base import Json
from agent_core.turn.window import Entry, Window, text_block

MAX_USES = 5  # of each web tool in one step
MAX_SOURCES = 10
MAX_FILES = 10
_PAGE_TOKENS = 20_000


def definitions(settings: ToolSettings) -> list[Json]:
    # The later web tools run code of their own, which clashes with code execution.
    search = {"type": "web_search_20250305", "name": "web_search", "max_uses": MAX_USES}
    fetch = {"type": "web_fetch_20250910", "name": "web_fetch", "max_uses": MAX_USES}
    fetch |= {"max_content_tokens": _PAGE_TOKENS, "citations": {"enabled": True}}
    code = {"type": "code_execution_20260521", "name": "code_execution"}
    return [tool for tool in (search, fetch, code) if getattr(settings, str(tool["name"]))]


def sources(content: list[Json]) -> str:
    """The pages that a reply cites or has read, as Markdown links."""
    titles: dict[str, str] = {}
    for block in content:
        for citation in block.get("citations") or []:
            titles.setdefault(citation.get("url") or "", citation.get("title") or "")
        if block["type"] == "web_fetch_tool_result":
            page = block["content"]
            titles.setdefault(page.get("url") or "", page.get("content", {}).get("title") or "")
    links = [
        f"- [{_plain(title) or _plain(url)}]({quote(url, safe=':/?#@!$&*+,;=%~')})"
        for url, title in titles.items()
        if url.startswith(("https://", "http://"))
    ]
    return "\n".join(["Sources:", *links[:MAX_SOURCES]]) if links else ""


def file_ids(content: list[Json]) -> tuple[str, ...]:
    outputs = (
        output
        for block in content
        if block["type"].endswith("code_execution_tool_result")
        for output in block["content"].get("content") or []
        if isinstance(output, dict) and "file_id" in output
    )
    return tuple(dict.fromkeys(output["file_id"] for output in outputs))[:MAX_FILES]


def container(entries: list[Entry]) -> str | None:
    """The session's sandbox, so that code finds the files of its earlier runs."""
    latest = next((entry.container for entry in reversed(entries) if entry.container), None)
    soon = datetime.now(UTC) + timedelta(minutes=1)
    return latest["id"] if latest and datetime.fromisoformat(latest["expires_at"]) > soon else None


def drop_unfinished(window: Window) -> bool:
    """Take these tools out of a last turn that was cut off. The API refuses a call without its
    result, and a citation could be left without its page."""
    turn = window.of_turn(window.entries[-1].turn) if window.entries else []
    blocks = [block for entry in turn for block in entry.content]
    calls = {block["id"] for block in blocks if block["type"] == "server_tool_use"}
    unanswered = calls - {block.get("tool_use_id") for block in blocks}
    if not (unanswered or (any(b.get("citations") for b in blocks) and turn[-1].notice)):
        return False
    for entry in turn:
        entry.content = [
            text_block(block["text"]) if block["type"] == "text" else block
            for block in entry.content
            if block["type"] != "server_tool_use" and not block["type"].endswith("_tool_result")
        ]
    window.drop_thinking()
    return True


def _plain(title: str) -> str:
    return re.sub(r"([\\`*_\[\]<>~|])", r"\\\1", " ".join(title.split())[:100])
