"""Replace a text, or remove an entry, in YAML by its position, so that no other line is touched.

A round trip is compared with the original line by line, which goes wrong inside a long text.
"""

import io
import re
import textwrap
from typing import NamedTuple

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from gateway.config import round_trip
from gateway.config.document import entries, is_blank
from gateway.config.keys import Keys, match_key
from gateway.config.layout import indent_of, start_of_last_comments

_BLOCK_HEADER = re.compile(r"[|>][-+\d]*(?P<comment>.*)")
_NEXT_COMMENT = re.compile(r"\s*\n(?P<indent> *)#")


class TypedEntry(NamedTuple):
    """A `key: value` pair, as it stands in the file."""

    key: Node
    value: Node
    is_in_braces: bool

    @property
    def holds_own_text(self) -> bool:
        """Whether the value is a text that is typed here, and shared with no other setting."""
        return isinstance(self.value, ScalarNode) and not (
            self.value.anchor or is_blank(self.value)
        )


def find_entry(section: Node | None, keys: Keys) -> TypedEntry | None:
    """Return the entry at `keys`, unless it is missing or comes from `<<: *anchor`."""
    if not (keys and isinstance(section, MappingNode)):
        return None
    typed = {str(entry.key.value): entry for entry in entries(section) if not entry.is_merged}
    entry = typed.get(match_key(keys[0], typed))
    if entry is None:
        return None
    if len(keys) > 1:
        return find_entry(entry.value, keys[1:])
    return TypedEntry(entry.key, entry.value, is_in_braces=bool(section.flow_style))


def replace_text(text: str, entry: TypedEntry, value: str) -> str:
    """Return the file with a new value in an entry that `holds_own_text`."""
    start = entry.value.start_mark.index
    old = text[start : entry.value.end_mark.index].rstrip()
    rest_of_line, line_break, below = text[start + len(old) :].partition("\n")
    if header := _BLOCK_HEADER.match(old):
        rest_of_line = header["comment"]

    # A comment that is indented under a `|` block would become part of its text.
    column = entry.key.start_mark.column
    comment = _NEXT_COMMENT.match(line_break + below)
    has_deeper_comment = comment is not None and len(comment["indent"]) > column
    may_use_block = not (entry.is_in_braces or has_deeper_comment)

    first_line, _, body = round_trip.written(value, may_use_block=may_use_block).partition("\n")
    lines = [first_line + rest_of_line]
    if body:
        lines.append(textwrap.indent(body, " " * column, lambda line: line != "\n"))
    return text[:start] + "\n".join(lines) + line_break + below


def remove_lines(text: str, entry: TypedEntry) -> str:
    """Return the file without an entry that has lines of its own. The comments around it stay."""
    lines = io.StringIO(text).readlines()
    first = text.count("\n", 0, entry.key.start_mark.index)
    column = entry.key.start_mark.column
    end = first + 1
    while end < len(lines) and not _begins_another_entry(lines[end], column):
        end += 1
    end = first + start_of_last_comments(lines[first:end], max_indent=column)
    return "".join(lines[:first] + lines[end:])


def _begins_another_entry(line: str, column: int) -> bool:
    content = line.strip()
    return bool(content) and not content.startswith("#") and indent_of(line) <= column
