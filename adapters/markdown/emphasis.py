"""Decides which stars, underscores and tildes are emphasis.

CommonMark takes too many, as in `3*4*5` and `__init__`, and too few in scripts that are written
without spaces, as in `**注意：**明天`. In doubt a mark stays as typed, which loses nothing.
"""

import re
import unicodedata
from typing import NamedTuple

CONTEXT = 80  # characters that are looked at on each side of a run of marks

_LONGEST_RUN = 3  # a longer one is a blank to fill in, or masks a number
# How Unicode's names begin for the letters that touch an emphasis with no space between.
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "MYANMAR", "KHMER")
_BEFORE_AN_OPENER = re.compile(r"""(?:^|[\s(\["'~|:-]|\*/|[^\0-\x7f])\Z""")
_REST_OF_A_PATTERN = re.compile(r"\.(?!\.)|[/)\],;?=>]")
# After two stars, a slash goes on with a glob, unless it is plainly bold, as in **/help**.
_REST_OF_A_DEEP_GLOB = re.compile(r"/(?![^*]*[^*/\s]\*\*)|[)\],;]")
_C_TYPE = re.compile(r"(?<![\w*])(?:int|char|void|float|\w+_t) ?\Z")
_LAST_OPERAND = re.compile(r"(?P<mark>\**)(?P<operand>[^\W_]*)\Z")
_LETTERS_THEN_STARS = re.compile(r"[^\W\d_]+\*\*(?P<more>\w?)")
_NAME_END = re.compile(r"\w*\Z", re.ASCII)
_NAME_START = re.compile(r"\w*", re.ASCII)


class Run(NamedTuple):
    """Some marks of one kind in a row, with what stands beside them on their line."""

    before: str
    marks: str
    after: str

    @property
    def left(self) -> str:
        return self.before[-1:] or " "

    @property
    def right(self) -> str:
        return self.after[:1] or " "


class Roles(NamedTuple):
    """Whether a run may begin an emphasis, and whether it may end one."""

    opens: bool
    closes: bool


_AS_TYPED = Roles(opens=False, closes=False)


def judge(run: Run, standard: Roles) -> Roles:
    """Return what a run may do. `standard` is what CommonMark allows it."""
    is_quoted = run.left == run.right and run.left in "\"'"
    if len(run.marks) > _LONGEST_RUN or is_quoted or _is_part_of_a_face(run):
        return _AS_TYPED
    if run.marks.startswith("_"):
        return _judge_underscores(run, standard)
    roles = _allow_inner_punctuation(run, standard)
    if run.marks == "*":
        return _judge_one_star(run, roles)
    if run.marks.startswith("*"):
        return _judge_stars(run, roles)
    return roles


def is_punctuation(character: str) -> bool:
    """Say whether CommonMark counts a character as punctuation, as it does symbols and emoji."""
    return unicodedata.category(character)[0] in "PS"


def _is_part_of_a_face(run: Run) -> bool:
    """Find the mouth of `^_^` and `>_<`, and the first cheek of `(*^^*)`."""
    if run.marks == "_":
        return run.left + run.right in ("^^", "--", "><", "..", ";;")
    is_symbol = unicodedata.category(run.right) in ("Sk", "Sm")
    return run.marks == "*" and unicodedata.category(run.left) == "Ps" and is_symbol


def _allow_inner_punctuation(run: Run, standard: Roles) -> Roles:
    """Let marks stand between a letter outside the emphasis and punctuation inside it."""
    if run.left.isspace() or run.right.isspace():
        return standard
    if (run.left + run.right).isascii():
        ends_a_label = run.marks == "**" and run.left in ":.!?"
        return Roles(standard.opens, standard.closes or ends_a_label)
    before_closing_bracket = unicodedata.category(run.right) == "Pe"
    after_opening_bracket = unicodedata.category(run.left) == "Ps"
    return Roles(opens=not before_closing_bracket, closes=not after_opening_bracket)


def _judge_one_star(run: Run, roles: Roles) -> Roles:
    if _is_between_operands(run):
        if _is_unspaced(run.left) or _is_unspaced(run.right):
            return _AS_TYPED if _is_unspaced_product(run) else roles
        ends_a_prefix = re.search(r"(?:^|\s)\*[^\W\d_]+\Z", run.before)  # as in *un*happy
        return Roles(opens=False, closes=bool(ends_a_prefix) and run.right.isalpha())
    starts_a_word = _BEFORE_AN_OPENER.search(run.before) and not _REST_OF_A_PATTERN.match(run.after)
    ends_a_word = run.left not in "/\\([_="
    if _C_TYPE.search(run.before):  # a pointer
        return _AS_TYPED
    return Roles(roles.opens and bool(starts_a_word), roles.closes and ends_a_word)


def _is_unspaced(letter: str) -> bool:
    return unicodedata.name(letter, "").startswith(_UNSPACED_SCRIPTS)


def _is_unspaced_product(run: Run) -> bool:
    """Tell 长*宽*高 from an emphasis, which has no spaces around it either."""
    has_equals_sign = any(sign in run.before + run.after for sign in "=＝")
    return has_equals_sign or run.after[1:2] == "*"


def _judge_stars(run: Run, roles: Roles) -> Roles:
    if _is_between_operands(run) and _is_latin_or_greek(run.left + run.right):
        return _judge_power(run)
    ends_a_glob = run.left in "/\\" and run.right in "/\\\"'"
    if ends_a_glob:
        return Roles(opens=False, closes=roles.closes and run.right in "\"'")
    return Roles(roles.opens and not _REST_OF_A_DEEP_GLOB.match(run.after), roles.closes)


def _judge_power(run: Run) -> Roles:
    """Tell `x**2` and `a**b**c` from bold letters in a word, as in `habl**o**` or `**5**kg`."""
    last = _LAST_OPERAND.search(run.before)
    assert last is not None
    follows_a_word = len(last["operand"]) > 1 and last["operand"].isalpha()
    bold_letters = _LETTERS_THEN_STARS.match(run.after)
    opens = bold_letters is not None and (follows_a_word or not bold_letters["more"])
    closes = (follows_a_word or bool(last["mark"])) and not run.right.isdigit()
    return Roles(opens and run.left.isalpha(), closes)


def _judge_underscores(run: Run, standard: Roles) -> Roles:
    name_end = _NAME_END.search(run.before)
    name_start = _NAME_START.match(run.after)
    assert name_end is not None and name_start is not None
    name = name_end[0] + run.marks + name_start[0]
    is_dunder = name.startswith("__") and name.endswith("__")
    if is_dunder or "_" in name.strip("_"):
        return _AS_TYPED
    starts_a_word = _BEFORE_AN_OPENER.search(run.before.removesuffix("**")) and run.right != "{"
    goes_on = re.match(r"\.\w|[({/]|\*(?!\*)", run.after)  # as in coef_.shape or test_*.py
    return Roles(standard.opens and bool(starts_a_word), standard.closes and not goes_on)


def _is_between_operands(run: Run) -> bool:
    return (run.left.isalnum() or run.left in ")]}") and (run.right.isalnum() or run.right in "([{")


def _is_latin_or_greek(text: str) -> bool:
    return max(text) < "\u0400"
