"""One tool of an MCP server: who may call it, when it asks first, and what the model gets back."""

import json
from typing import TYPE_CHECKING

from agent_core.mcp.schema import Schema
from agent_core.tags import escape_tags
from agent_core.text import strip_unstorable
from agent_core.tools.base import Tool, ToolCall, ToolError
from agent_core.types import Json

if TYPE_CHECKING:
    from mcp import types

    from agent_core.mcp.connection import Connection

MAX_RESULT = 40_000  # characters, as are the next two
MAX_DESCRIPTION = 4000
MAX_SHOWN_ARGUMENTS = 8000


class McpTool(Tool):
    def __init__(
        self, connection: "Connection", listed: "types.Tool", name: str, schema: Schema, asks: bool
    ) -> None:
        self._connection, self._own_name, self._asks = connection, listed.name, asks
        self._originals = schema.originals
        self.name, self.input_schema = name, schema.json
        self.description = escape_tags((listed.description or listed.name)[:MAX_DESCRIPTION])
        self.activity = f"Using {connection.name}"

    async def run(self, call: ToolCall) -> str:
        if not self._allows(call):
            raise ToolError(
                f"The speaker may not use {self._connection.name}. "
                "The bot's operator decides who may."
            )
        arguments = {self._originals.get(key, key): value for key, value in call.arguments.items()}
        if self._asks or call.resumed or call.permit.incognito:
            await self._ask(call, arguments)
        try:
            result = await self._connection.call(self._own_name, arguments)
        except ToolError as error:
            raise ToolError(_fit(str(error))) from None
        text = _text_of(result)
        if len(text) > MAX_RESULT:
            size = f"{len(text):,} characters"
            raise ToolError(_fit(f"The tool ran, but gave {size}. Ask for less. It began:\n{text}"))
        if result.is_error:
            raise ToolError(_fit(text) or "The tool failed, and did not say why.")
        return _fit(text) or "Done. The tool returned nothing."

    def _allows(self, call: ToolCall) -> bool:
        allow = self._connection.settings.allow
        if isinstance(allow, list):
            return any(account in allow for account in call.audience.accounts)
        return allow == "everyone" or call.speaker_is_admin

    async def _ask(self, call: ToolCall, arguments: Json) -> None:
        # A yes to arguments that were cut short would be a yes to anything.
        if len(shown := _legible(arguments)) > MAX_SHOWN_ARGUMENTS:
            raise ToolError(
                f"The speaker must approve this call, and over {MAX_SHOWN_ARGUMENTS} characters "
                "of arguments are too many to show. Send less."
            )
        question = f"Run `{self.name}` with this?\n```\n{shown}\n```"
        if call.permit.incognito:
            question = f"This chat is incognito, but the tool may keep what it is sent. {question}"
        if call.resumed:
            question = f"I was interrupted, and this may have run already. {question}"
        if not await call.approve(question):
            fate = "may have run once before a restart" if call.resumed else "did not run"
            raise ToolError(
                f"The speaker did not say yes. The tool {fate}. Do not call it again unasked."
            )


def _legible(arguments: Json) -> str:
    """JSON in which nothing is invisible, and nothing can end the code block around it."""
    shown = json.dumps(arguments, ensure_ascii=False, indent=1)
    return "".join(
        each if each == "\n" or (each.isprintable() and each != "`") else _escaped(each)
        for each in shown
    )


def _escaped(character: str) -> str:
    return "\\u0060" if character == "`" else json.dumps(character)[1:-1]


def _text_of(result: "types.CallToolResult") -> str:
    parts = []
    for block in result.content:
        if block.type == "text":
            parts.append(block.text)
        elif block.type == "resource_link":
            parts.append(f"{block.name}: {block.uri}")
        elif block.type == "resource":
            left_out = f"[The file {block.resource.uri} is not text, and was left out.]"
            parts.append(getattr(block.resource, "text", left_out))
        else:
            parts.append(f"[Left out: {block.mime_type}.]")
    if result.structured_content is not None and all(b.type != "text" for b in result.content):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts).strip()


def _fit(text: str) -> str:
    return escape_tags(strip_unstorable(text[:MAX_RESULT]))
