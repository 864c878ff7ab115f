"""One tool of an MCP server: who may call it, when it asks first, and what the model gets back."""

import json
from typing import TYPE_CHECKING

from agent_core.mcp.schema import Schema
from agent_core.tags import escape_tags
from agent_core.text import strip_unstorable
from agent_core.tools.base import Tool, ToolCall, ToolError
from agent_core.types import Json
from common.i18n import compose, join, tr

if TYPE_CHECKING:
    from mcp import types

    from agent_core.mcp.connection import Connection

# All three are in characters.
MAX_RESULT = 40_000
MAX_DESCRIPTION = 4000
MAX_SHOWN_ARGUMENTS = 8000


class McpTool(Tool):
    """Passes the model's calls on to one tool of a server.

    Nothing is known of what the tool does, so every call counts as one that had an effect.

    Args:
        listed: The tool as the server lists it.
        name: Its name as Claude sees it.
        always_asks: Every call needs the speaker's yes.
    """

    def __init__(
        self,
        connection: "Connection",
        listed: "types.Tool",
        *,
        name: str,
        schema: Schema,
        always_asks: bool,
    ) -> None:
        self.name = name
        self.description = escape_tags((listed.description or listed.name)[:MAX_DESCRIPTION])
        self.input_schema = schema.json
        self.activity = tr("Using {server}", server=connection.name)
        self._connection = connection
        self._name_on_server = listed.name
        self._server_names = schema.server_names
        self._always_asks = always_asks

    async def run(self, call: ToolCall) -> str:
        if not self._is_allowed(call):
            raise ToolError(
                f"The speaker may not use {self._connection.name}. "
                "The bot's operator decides who may."
            )
        arguments = {
            self._server_names.get(name, name): value for name, value in call.arguments.items()
        }
        if self._always_asks or call.resumed or call.permit.incognito:
            await self._require_approval(call, arguments)
        try:
            result = await self._connection.call(self._name_on_server, arguments)
        except ToolError as error:
            raise ToolError(_for_model(str(error))) from None

        text = _result_text(result)
        if len(text) > MAX_RESULT:
            advice = f"The tool ran, but gave {len(text):,} characters. Ask for less."
            raise ToolError(_for_model(f"{advice} It began:\n{text}"))
        if result.is_error:
            raise ToolError(_for_model(text) or "The tool failed, and did not say why.")
        return _for_model(text) or "Done. The tool returned nothing."

    def _is_allowed(self, call: ToolCall) -> bool:
        allow = self._connection.settings.allow
        if isinstance(allow, list):
            return any(account in allow for account in call.audience.accounts)
        return allow == "everyone" or call.speaker_is_admin

    async def _require_approval(self, call: ToolCall, arguments: Json) -> None:
        """Ask the speaker, and raise ToolError unless they say yes."""
        shown = _show_arguments(arguments)
        # A yes to arguments that were cut short would be a yes to anything.
        if len(shown) > MAX_SHOWN_ARGUMENTS:
            raise ToolError(
                f"The speaker must approve this call, and over {MAX_SHOWN_ARGUMENTS} characters "
                "of arguments are too many to show. Send less."
            )
        if not await call.approve(self._approval_question(call, shown)):
            outcome = "may have run once before a restart" if call.resumed else "did not run"
            raise ToolError(
                f"The speaker did not say yes. The tool {outcome}. Do not call it again unasked."
            )

    def _approval_question(self, call: ToolCall, shown_arguments: str) -> str:
        sentences = []
        if call.resumed:
            sentences.append(tr("I was interrupted, so this tool may have run already."))
        if call.permit.incognito:
            sentences.append(tr("This chat is incognito, but the tool may keep what it is sent."))
        sentences.append(tr("Run `{tool}` with this?", tool=self.name))
        return compose(
            "{question}\n```\n{arguments}\n```",
            question=join(" ", sentences),
            arguments=shown_arguments,
        )


def _show_arguments(arguments: Json) -> str:
    """Return JSON in which nothing is invisible, and nothing can end the code block around it."""
    shown = json.dumps(arguments, ensure_ascii=False, indent=1)
    return "".join(map(_escape_if_unsafe, shown))


def _escape_if_unsafe(character: str) -> str:
    if character == "`":
        return "\\u0060"
    if character == "\n" or character.isprintable():
        return character
    return json.dumps(character).strip('"')


def _result_text(result: "types.CallToolResult") -> str:
    parts = [_block_text(block) for block in result.content]
    has_text = any(block.type == "text" for block in result.content)
    if result.structured_content is not None and not has_text:
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts).strip()


def _block_text(block: "types.ContentBlock") -> str:
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return f"{block.name}: {block.uri}"
    if block.type == "resource":
        left_out = f"[The file {block.resource.uri} is not text, and was left out.]"
        return getattr(block.resource, "text", left_out)
    return f"[Left out: {block.mime_type}.]"


def _for_model(text: str) -> str:
    """Cut a server's text to size, and make it safe to store and to put in a prompt."""
    return escape_tags(strip_unstorable(text[:MAX_RESULT]))
