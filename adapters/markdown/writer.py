"""Spans written back as Markdown, for the platforms that read a dialect of it."""

import re

from adapters.markdown.spans import BLOCK, BOLD, CODE, ITALIC, LINK, STRIKE, VERBATIM, Span, Style

_MARKS = {BOLD: "**", ITALIC: "*", STRIKE: "~~"}
# Only what could be read as markup, so that notifications and copied text stay clean.
_SPECIAL = re.compile(
    r"""[`|]
      | \\(?![^\W_])
      | (?<![ ])\* | \*(?![ ])
      | (?<![^\W_])_ | _(?![^\W_])
      | ~(?=~) | (?<=~)~
      | (?<=\])[(:]
      | ^(?:>|\#(?=\#*[ ])|-(?=\#[ ]))
    """,
    re.MULTILINE | re.VERBOSE,
)


def escape(span: Span) -> str:
    if span.is_code or span.kind == VERBATIM.kind:
        return span.text
    text = _SPECIAL.sub(r"\\\g<0>", span.text)
    return text.replace("[", "\\[").replace("]", "\\]") if span.in_link else text


def wrap(style: Style, text: str) -> str:
    if style == VERBATIM:
        return text
    if style.kind == BLOCK:
        fence = _backticks(text, 3)
        return f"{fence}{style.value}\n{text}\n{fence}"
    if style == CODE:
        ticks, pad = _backticks(text, 1), " " if "`" in text else ""
        return f"{ticks}{pad}{text}{pad}{ticks}"
    if style.kind == LINK:
        return f"[{text}]({style.value})"
    if mark := _MARKS.get(style):
        # A mark counts only when it touches a word.
        words = text.strip()
        return text.replace(words, f"{mark}{words}{mark}", 1) if words else text
    return "> " + text.replace("\n", "\n> ")


def _backticks(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])
