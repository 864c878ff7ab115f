"""Lays a command's reply out as Markdown, and keeps each part translatable."""

from collections.abc import Iterable

from common.i18n import Text, compose, join


def paragraphs(*texts: str) -> str:
    """Return the texts that are not empty, as paragraphs."""
    return join("\n\n", texts)


def bullets(lines: Iterable[str]) -> str:
    """Return a list with an item for each line. People's own text is put on one line."""
    one_line_each = [line if isinstance(line, Text) else " ".join(line.split()) for line in lines]
    return join("\n", [compose("- {line}", line=line) for line in one_line_each])


def section(title: str, lines: Iterable[str]) -> str:
    """Return a list under a bold title, or nothing if the list is empty."""
    items = bullets(lines)
    return compose("**{title}**\n{items}", title=title, items=items) if items else ""
