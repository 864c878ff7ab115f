"""Anthropic's content blocks, which are Rapport's one internal format for a prompt.

They are typed with the SDK's own types. At run time they are plain dicts, so that this module
does not load the SDK, and so that a block of a kind unknown today goes back exactly as it came.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, cast


class FilesReference(TypedDict):
    """A block of Rapport's own, which stands for a message's files until a request is built."""

    type: Literal["attached"]
    key: str  # the message's


if TYPE_CHECKING:
    from anthropic.types import ContentBlockParam as ContentBlock
    from anthropic.types import TextBlockParam as TextBlock
    from anthropic.types import ToolResultBlockParam as ToolResultBlock
    from anthropic.types import ToolUnionParam as ToolDefinition
    from anthropic.types import ToolUseBlockParam as ToolUseBlock

    WindowBlock = ContentBlock | FilesReference
else:
    ContentBlock = dict[str, Any]
    TextBlock = dict[str, Any]
    ToolResultBlock = dict[str, Any]
    ToolDefinition = dict[str, Any]
    ToolUseBlock = dict[str, Any]
    WindowBlock = dict[str, Any]

__all__ = [
    "FILE_GONE",
    "ContentBlock",
    "FilesReference",
    "TextBlock",
    "ToolDefinition",
    "ToolResultBlock",
    "ToolUseBlock",
    "WindowBlock",
    "base64_length",
    "is_thinking",
    "path_in",
    "text_block",
    "text_of",
    "tool_result",
    "with_data",
]


def text_block(text: str) -> TextBlock:
    return {"type": "text", "text": text}


FILE_GONE = text_block("(A file was here. It could not be read, or is no longer kept.)")


def with_data(block: ContentBlock, data: str | Path) -> ContentBlock:
    """Return a picture's or a PDF's block with other data: base64, or the path of its bytes."""
    assert block["type"] == "image" or block["type"] == "document"
    return cast(ContentBlock, {**block, "source": {**block["source"], "data": data}})


def path_in(block: ContentBlock) -> Path | None:
    """Return where a block's bytes are, if it is a picture or a PDF that is still on disk."""
    if block["type"] == "image" or block["type"] == "document":
        data = block["source"].get("data")
        return data if isinstance(data, Path) else None
    return None


def base64_length(size: int) -> int:
    """Return how many characters this many bytes take in a request."""
    return (size + 2) // 3 * 4


def tool_result(use_id: str, text: str, *, failed: bool = False) -> ToolResultBlock:
    """Return the result of a tool call. The API refuses an empty one."""
    content = text.strip() or "Done."
    result: ToolResultBlock = {"type": "tool_result", "tool_use_id": use_id, "content": content}
    if failed:
        result["is_error"] = True
    return result


def is_thinking(block: WindowBlock) -> bool:
    return block["type"] in ("thinking", "redacted_thinking")


def text_of(content: Iterable[WindowBlock]) -> str:
    """Return the blocks' text. It runs on across citations, and a tool starts a new paragraph."""
    paragraphs = [""]
    for block in content:
        if block["type"] == "text":
            paragraphs[-1] += block["text"]
        else:
            paragraphs.append("")
    return "\n\n".join(text.strip() for text in paragraphs if text.strip())
