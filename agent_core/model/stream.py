"""Builds a reply from its stream of events.

Blocks stay the JSON that the API sent, because they must go back exactly so, whatever their kind.
"""

import json
from dataclasses import dataclass, field

from agent_core.tools.base import Json

_GROWING = {"text_delta": "text", "thinking_delta": "thinking", "signature_delta": "signature"}


@dataclass
class Reply:
    content: list[Json] = field(default_factory=list)
    stop_reason: str | None = None
    usage: Json = field(default_factory=dict)
    container: Json | None = None
    _arguments: dict[int, str] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return text_of(self.content)

    def absorb(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                self._count(event["message"])
            case "content_block_start":
                self.content.append(event["content_block"])
            case "content_block_delta":
                self._grow(event["index"], event["delta"])
            case "message_delta":
                self.stop_reason = event["delta"].get("stop_reason") or self.stop_reason
                self.container = event["delta"].get("container") or self.container
                self._count(event)
                self._parse_arguments()

    def _count(self, source: Json) -> None:
        counts = source.get("usage") or {}
        self.usage |= {name: value for name, value in counts.items() if value is not None}

    def _grow(self, index: int, delta: Json) -> None:
        block = self.content[index]
        if name := _GROWING.get(delta["type"]):
            block[name] = (block.get(name) or "") + delta[name]
        elif delta["type"] == "input_json_delta":
            self._arguments[index] = self._arguments.get(index, "") + delta["partial_json"]
        elif delta["type"] == "citations_delta":
            block["citations"] = [*(block.get("citations") or []), delta["citation"]]

    def _parse_arguments(self) -> None:
        for index, source in self._arguments.items():
            try:
                arguments = json.loads(source)
            except ValueError:  # cut short, or a weak model's; the tool will ask for what it lacks
                arguments = {}
            self.content[index]["input"] = arguments if isinstance(arguments, dict) else {}


def text_of(content: list[Json]) -> str:
    """Text runs on across citations, and takes a new paragraph after a tool."""
    pieces = (block["text"] if block["type"] == "text" else "\0" for block in content)
    return "\n\n".join(filter(None, map(str.strip, "".join(pieces).split("\0"))))
