"""Put back the spacing and the comment lines that ruamel's round trip moves or drops."""

import difflib
import io
import re

_END_OF_LINE_COMMENT = re.compile(r"(?<=\S) +(?P<comment>#.*\n)")


def restore_layout(typed: str, dumped: str) -> str:
    """Return the dumped text, with each line that still says the same as it was typed."""
    typed_lines = io.StringIO(typed).readlines()
    dumped_lines = io.StringIO(dumped).readlines()
    matcher = difflib.SequenceMatcher(
        a=[_without_spacing(line) for line in typed_lines],
        b=[_without_spacing(line) for line in dumped_lines],
    )
    lines: list[str] = []
    for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        old = typed_lines[old_start:old_end]
        new = dumped_lines[new_start:new_end]
        if change == "equal":
            lines += old
        elif change == "insert":
            # ruamel adds a key below the comments that introduce the next section.
            position = start_of_last_comments(lines, max_indent=indent_of(new[0]))
            lines[position:position] = new
        else:
            if new:
                new[0] = _with_comment_spacing_of(old[0], new[0])
            # The comments below a list go with it when the list is replaced.
            position = start_of_last_comments(old, max_indent=indent_of(old[0]))
            lines += new + [line for line in old[position:] if not _is_among(line, dumped_lines)]
    return "".join(lines)


def start_of_last_comments(lines: list[str], max_indent: int) -> int:
    """Return where the closing comments and blank lines start. A deeper `#` may be in a text."""
    position = len(lines)
    for line in reversed(lines):
        is_comment = line.lstrip().startswith("#") and indent_of(line) <= max_indent
        if line.strip() and not is_comment:
            break
        position -= 1
    return position


def _with_comment_spacing_of(old_line: str, new_line: str) -> str:
    """Return the new line with as many spaces before its comment as the old one had."""
    old = _END_OF_LINE_COMMENT.search(old_line)
    if old is None or not new_line.endswith(" " + old["comment"]):
        return new_line
    return new_line.removesuffix(old["comment"]).rstrip() + old[0]


def _is_among(line: str, lines: list[str]) -> bool:
    return bool(line.strip()) and any(other.strip() == line.strip() for other in lines)


def _without_spacing(line: str) -> str:
    """Return a line with only the spacing that YAML heeds, which is its indentation."""
    return " " * indent_of(line) + " ".join(line.split())


def indent_of(line: str) -> int:
    """Return how far a line is indented, which is 0 for a blank one."""
    return len(line) - len(line.lstrip()) if line.strip() else 0
