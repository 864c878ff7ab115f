"""For any text, on each platform, no character is lost and no limit is passed."""

import re
import string
from collections import Counter

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from adapters.markdown.parser import Layout, parse
from adapters.markdown.spans import text_of
from adapters.telegram import formatting as telegram
from tests.adapters.markdown.readers import PLATFORMS, SLACK, TELEGRAM, Page, units

EACH = pytest.mark.parametrize("platform", PLATFORMS, ids=lambda platform: platform.name)

MARKUP = [*string.punctuation, "**", "~~", "```", "~~~", "\n```", "\n", "\n", "\n\n", " ", " "]
MARKUP += ["    ", "\n- ", "\n1. ", "\n> ", "\n# ", "\n---", "\n===", "|a|b|\n|-|-|\n", "](", "!["]
MARKUP += ["[map](https://example.org/m)", "https://example.org/a_b", "&lt;", "&amp;", "&#33;"]
MARKUP += ["<!here>", "<@U1>", "<b>", "@mira", "soup", "7", "é", "图书馆", "🌿", "👩‍🌾"]
CHARACTERS = st.characters(exclude_categories=["Cs"])
TEXTS = st.lists(st.sampled_from(MARKUP) | st.text(CHARACTERS, max_size=3), max_size=25).map(
    "".join
)
STYLES = ["*", "**", "_", "__", "~~", "`", "[", "x](https://example.org/m) ", "\\", "<", "&"]
INLINE = st.lists(st.sampled_from([*STYLES, " ", " ", "soup", "leek", ".", '"'])).map("".join)
FILLERS = st.sampled_from(["soup ", "🌿", "leek\n", "x"])


def ink(text):
    """Without what takes no room: white space, controls, and the joiners that defuse a mention."""
    return re.sub(r"[\s\x00-\x1f\ufffd\u200b-\u200f\u202a-\u202e\u2060\ufeff]", "", text)


def literally(text):
    """Escape what may be markup. Any other backslash belongs to a formula or a pattern."""
    marks = "".join(sorted(set(string.punctuation) - set("([{},;%^?/.")))
    return re.sub(rf"[{re.escape(marks)}]|(?<=\d)\.", r"\\\g<0>", text)


def across_a_split(platform, text, filler, before):
    return filler * ((platform.limit - before) // units(filler)) + text + filler * 9


def check_no_letter_is_lost(platform, text):
    parts = platform.render(text)
    assert all(platform.length(part) <= platform.limit for part in parts)
    text = re.sub(r"\(https://example.org/m\)(?=!?\[map)", "", text)  # such neighbours are joined
    assert not Counter(filter(str.isalpha, ink(text))) - Counter("".join(parts))


@EACH
@given(INLINE)
def test_any_styled_line_shows_the_same_on_each_platform(platform, text):
    expected = text_of(parse(f"a {text}", Layout()))
    assert ink(platform.shown(f"a {text}")) == ink(expected)


@EACH
@given(TEXTS | st.text(st.characters()))
def test_any_markdown_keeps_its_words(platform, text):
    check_no_letter_is_lost(platform, text)


@EACH
@settings(max_examples=25)
@given(TEXTS, FILLERS, st.integers(0, 60))
def test_any_markdown_keeps_its_words_across_a_split(platform, text, filler, before):
    check_no_letter_is_lost(platform, across_a_split(platform, text, filler, before))


@EACH
@given(TEXTS)
@example("\n# \n- b\n2. c\n1) d\n---\n=\n+ e\n> f")
def test_any_literal_text_reads_as_typed(platform, text):
    text = "a" + re.sub(r"\n[ \t]+", "\n", text.replace("\r", ""))  # an indent would make it code
    assert ink(platform.shown(literally(text))) == ink(text)


@EACH
@settings(max_examples=25)
@given(TEXTS, FILLERS, st.integers(0, 60))
def test_any_literal_text_reads_as_typed_across_a_split(platform, text, filler, before):
    text = across_a_split(platform, text.replace("\r", ""), filler, before)
    text = re.sub(r"\n[ \t]+", "\n", text)
    assert ink(platform.shown(literally(text))) == ink(text)


@EACH
@settings(max_examples=40)
@given(TEXTS, FILLERS, st.integers(0, 60), st.booleans())
def test_any_code_is_unchanged(platform, text, filler, before, long):
    code = across_a_split(platform, text, filler, before) if long else f"a{text}"
    pages = platform.pages(f"{'~' * 99}sql\n{code}\n{'~' * 99}")
    assert ink("".join(block for page in pages for block in page.blocks)) == ink(code)


@given(TEXTS)
def test_no_text_notifies_anybody(text):
    assert not re.search(r"<(!here|@U)", "".join(SLACK.render(text)))
    for part in TELEGRAM.render(text):
        prose = Page(re.sub(r"(?s)<(code|pre)\b.*?</\1>", " ", part)).text
        for shown in (prose, telegram.plain(part)):
            assert not re.search(r"(?<![A-Za-z0-9])@mira", re.sub(r"https?://\S+", "", shown))


@EACH
@pytest.mark.parametrize(
    "text",
    ["> " * 500 + "a", "- " * 500 + "a", "[" * 9000 + "a", "*a" * 10_001, "`" * 13_000 + "a"],
    ids=["quotes", "lists", "brackets", "stars", "backticks"],
)
def test_text_past_the_parsers_limits_still_goes_out(platform, text):
    check_no_letter_is_lost(platform, text)
