"""Properties of reading Slack's blocks and cards, which apps fill in freely."""

from hypothesis import given
from hypothesis import strategies as st

from adapters.slack import blocks, content
from adapters.slack.layout import Layout, is_only_text
from tests.fakes.shapes import plain, rich_text, section

KINDS = [*blocks.HOLDERS, *blocks.BUTTONS, *blocks.FIELDS, *blocks.INLINE, *blocks.SPECIAL, "new"]
KEYS = ["text", "elements", "rows", "title", "fields", "options", "style", "url", "chart", "name"]


def containers(inner):
    fields = st.dictionaries(st.sampled_from(KEYS), inner, max_size=3)
    typed = st.builds(lambda kind, rest: {"type": kind} | rest, st.sampled_from(KINDS), fields)
    return typed | st.lists(inner, max_size=3)


ANYTHING = st.recursive(st.none() | st.integers() | st.text(max_size=5), containers, max_leaves=8)


@given(odd=containers(ANYTHING).filter(lambda one: isinstance(one, dict)))
def test_no_block_costs_the_words_beside_it(odd):
    drawn = [odd, {"type": "header", "text": plain("pears")}]
    for message in ({"blocks": drawn}, {"attachments": [{"blocks": drawn}]}):
        assert not is_only_text(message)
        assert "pears" in Layout(message).markup


@given(words=st.text(alphabet="ab<>&@#!|;U1 潮", min_size=1).map(str.strip).filter(bool))
def test_a_blocks_plain_words_are_never_taken_for_markup(words):
    for block in (rich_text(section(words)), {"type": "header", "text": plain(words)}):
        markup = Layout({"blocks": [block]}).markup
        assert content.readable_text(markup, {}) == words
