"""Teaches the parser the notations that only look like Markdown: formulas, paths and patterns."""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.rules_inline.state_inline import Delimiter

from adapters.markdown import emphasis

_InlineRule = Callable[[StateInline, bool], bool]
_BlockRule = Callable[[StateBlock, int, int, bool], bool]

_MARKS_LOOKED_BACK = 100  # for the start of an emphasis
_MAX_FORMULA_LINES = 60
_FORMULA_FENCES = {"$$": "$$", "\\[": "\\]"}
_FORMULA = re.compile(
    r"""\$\$ [^$`]{1,2000} \$\$
      # Two prices are no formula: its dollars touch it, and touch no word outside it.
      | (?<![A-Za-z0-9]) \$ (?![\s*]) (?:(?!\*\*)[^$`\n]){1,500} (?<![\s*(]) \$ (?![A-Za-z0-9])
      | \\\( [^`\n]{1,500}? \\\)
      # Escaped brackets around plain words are only brackets.
      | \\\[ (?=\s|[^\]]{0,500}?(?:[=^]|(?<!\\)\\[A-Za-z])) [^`]{1,2000}? \\\]
    """,
    re.VERBOSE,
)
_BACKSLASH_THAT_ESCAPES_NOTHING = re.compile(
    r"""(?<!\\) (?:\\\\)* \\ (?: [^\W_] | [{},;%^?/] )  # before what is never markup
      | (?<![\d\\]) \\\.                                # before a dot that ends no list's number
      | ¯\\_                                            # a shrug's arm
    """,
    re.VERBOSE,
)
_IN_A_WINDOWS_PATH = re.compile(r"\b[A-Z]:(?:\\(?!\\)[^`]*)?\Z")
_WORD_END = re.compile(r"(?<![^\s`])[^\s`]*\Z")
_WORD_START = re.compile(r"[^\s`]*")
_NO_QUOTE = re.compile(r">[=\d]|>[_.]<|>:|>>> ")  # a comparison, a face, or Python's prompt
_CRON_SCHEDULE = re.compile(r"\*(?: [*\d][\d*/,-]*){4}(?!\S)")
_INTERRUPTS = ["paragraph", "reference", "blockquote", "list"]


def keep_notation(parser: MarkdownIt) -> None:
    """Make a parser take as markup only what was meant as markup."""
    parser.inline.ruler.before("escape", "formula", _formula)
    parser.inline.ruler.before("escape", "backslash", _literal_backslash)
    parser.inline.ruler.at("emphasis", _judged(rules_inline.emphasis.tokenize))
    parser.inline.ruler.at("strikethrough", _judged(rules_inline.strikethrough.tokenize))
    blocks = parser.block.ruler
    blocks.before("fence", "formula", _formula_block, {"alt": _INTERRUPTS})
    blocks.at("blockquote", _unless(_NO_QUOTE, rules_block.blockquote), {"alt": _INTERRUPTS})
    blocks.at("hr", _unless(_CRON_SCHEDULE, rules_block.hr), {"alt": _INTERRUPTS})
    in_other_blocks = [name for name in _INTERRUPTS if name != "list"]
    blocks.at("list", _unless(_CRON_SCHEDULE, rules_block.list_block), {"alt": in_other_blocks})


def _formula(state: StateInline, silent: bool) -> bool:
    """Keep LaTeX as it was typed, since no platform draws it."""
    formula = _FORMULA.match(state.src, state.pos, state.posMax)
    return formula is not None and _keep(formula[0], state, silent)


def _literal_backslash(state: StateInline, silent: bool) -> bool:
    """Keep a backslash in a path or a regular expression, or at the end of a line."""
    if state.src[state.pos] != "\\":
        return False
    before, after = _line_around(state.src, state.pos, state.pos)
    word_end = _WORD_END.search(before)
    word_start = _WORD_START.match(after)
    assert word_end is not None and word_start is not None
    is_whole_word = len(word_end[0]) < emphasis.CONTEXT  # or it may begin halfway through an escape
    word = word_end[0] + word_start[0] if is_whole_word else word_start[0]

    in_path = _IN_A_WINDOWS_PATH.search(before) and not after.startswith("\\\\")
    is_literal = after == "\\" or in_path or _BACKSLASH_THAT_ESCAPES_NOTHING.search(word)
    return bool(is_literal) and _keep("\\", state, silent)


def _keep(text: str, state: StateInline, silent: bool) -> bool:
    if not silent:
        state.pending += text
    state.pos += len(text)
    return True


def _judged(tokenize: _InlineRule) -> _InlineRule:
    """Return a rule that finds marks as `tokenize` does, and lets `emphasis` say what they do."""

    def rule(state: StateInline, silent: bool) -> bool:
        start = state.pos
        known = len(state.delimiters)
        if not tokenize(state, silent):
            return False
        before, after = _line_around(state.src, start, state.pos)
        run = emphasis.Run(before, state.src[start : state.pos], after)
        earlier = state.delimiters[max(known - _MARKS_LOOKED_BACK, 0) : known]
        for mark in state.delimiters[known:]:
            mark.open, mark.close = emphasis.judge(run, emphasis.Roles(mark.open, mark.close))
            mark.close = mark.close and any(_could_pair(opener, mark) for opener in earlier)
        return True

    return rule


def _could_pair(opener: Delimiter, closer: Delimiter) -> bool:
    """CommonMark would pair one star with one of two, as in `int *p, char** q`."""
    is_mismatch = {opener.length, closer.length} == {1, 2}
    return opener.open and opener.marker == closer.marker and not is_mismatch


def _line_around(source: str, start: int, end: int) -> tuple[str, str]:
    before = source[max(start - emphasis.CONTEXT, 0) : start]
    after = source[end : end + emphasis.CONTEXT]
    return before.rpartition("\n")[2], after.partition("\n")[0]


def _formula_block(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Set a displayed formula as code, where a line such as `- b` is no list."""
    closing = _FORMULA_FENCES.get(_line(state, first))
    if closing is None:
        return False
    for last in range(first + 1, min(end, first + _MAX_FORMULA_LINES)):
        if not state.isEmpty(last) and state.sCount[last] < state.blkIndent:
            return False
        if _line(state, last) == closing:
            break
    else:
        return False
    if not silent:
        token = state.push("fence", "code", 0)
        token.content = state.getLines(first, last + 1, state.sCount[first], True)
        state.line = last + 1
    return True


def _unless(start_of_line: re.Pattern[str], block: _BlockRule) -> _BlockRule:
    """Return a rule that leaves some lines as plain text."""

    def rule(state: StateBlock, first: int, end: int, silent: bool) -> bool:
        start = state.bMarks[first] + state.tShift[first]
        if start_of_line.match(state.src, start, state.eMarks[first]):
            return False
        return block(state, first, end, silent)

    return rule


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] : state.eMarks[number]].strip()
