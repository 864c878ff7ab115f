"""How the model's usual Markdown comes out on each platform."""

import re

import pytest

from adapters.markdown.tables import width
from adapters.telegram import formatting as telegram
from tests.adapters.markdown.readers import DISCORD, PLATFORMS, SLACK, TELEGRAM, units

EACH = pytest.mark.parametrize("platform", PLATFORMS, ids=lambda platform: platform.name)
PLAN = "## Plan\n\n**soon**, see [map](https://example.org/m?a=1&b=2)"
TABLE = "| Crop | kg |\n|:--|--:|\n| leek | 12 |\n| 白菜 | 3 |\n| pea | 100 |"
ALIGNED = "Crop   kg\n----  ---\nleek   12\n白菜    3\npea   100"


def test_headings_bold_and_links():
    assert SLACK.render(PLAN) == DISCORD.render(PLAN) == [PLAN]
    link = '<a href="https://example.org/m?a=1&amp;b=2">map</a>'
    assert TELEGRAM.render(PLAN) == [f"<b>Plan</b>\n\n<b>soon</b>, see {link}"]
    assert DISCORD.render("#### Deep") == ["**Deep**"]


def test_nothing_is_escaped_without_need():
    typed = "## 1. Plan\n\n**Dig** - deep, 2 * 3, snake_case, #4 and `x` > y"
    assert SLACK.render(typed) == DISCORD.render(typed) == [typed]


def test_a_table_is_real_on_slack_and_aligned_elsewhere():
    assert SLACK.pages(TABLE)[0].tags.count("tr") == 4
    assert TELEGRAM.pages(TABLE)[0].blocks == DISCORD.pages(TABLE)[0].blocks == [ALIGNED]


@pytest.mark.parametrize(
    "table", ["|a|\n|-|\n" + "|b|\n" * 100, "|a" * 21 + "|\n" + "|-" * 21 + "|"], ids=len
)
def test_a_table_too_big_for_slack_is_aligned(table):
    assert SLACK.pages(table)[0].tags == ["pre", "code"]


@EACH
def test_a_cell_without_a_heading_is_kept(platform):
    assert "extra" in platform.shown("|a|\n|-|\n|b|extra|")


def test_emoji_and_accents_take_their_real_width():
    assert [width(text) for text in ("e\u0301", "👩‍🌾", "❤️", "👍🏽", "图a")] == [1, 2, 2, 2, 3]


def test_nested_lists():
    typed = "1. Dig\n   - deep\n   - wide\n1. Sow"
    assert SLACK.render(typed) == DISCORD.render(typed) == [typed.replace("1. Sow", "2. Sow")]
    assert TELEGRAM.render(typed) == ["1. Dig\n    ◦ deep\n    ◦ wide\n2. Sow"]


@EACH
@pytest.mark.parametrize(
    "text",
    [
        "if a < b && c > d, use List<Item>",
        "a < b & c",
        "2 * 3 * 4, snake_case_name, C:\\Users, ~5 and ~6, &amp; or &copy;",
        "[1]: https://example.org/a_b_c",
        "[run](javascript:alert(1)) [me](tg://user?id=1)",
    ],
)
def test_text_that_only_looks_like_markup_reads_as_typed(platform, text):
    assert platform.shown(text) == text


@EACH
def test_code_keeps_its_contents(platform):
    code = "if a < b && c > d:\n\n    return **x** & `y`"
    (page,) = platform.pages(f"Use `<T>&amp;*`:\n```python\n{code}\n```")
    assert page.blocks == [code] and page.text.startswith("Use <T>&amp;*:")


@EACH
def test_a_picture_becomes_a_link_that_nothing_fetches(platform):
    (page,) = platform.pages("Look!![beans](https://example.org/b.png)")
    assert page.addresses == ["https://example.org/b.png"] and "img" not in page.tags


@EACH
@pytest.mark.parametrize("text", ["", " \n", "\u200b"])
def test_a_blank_reply_is_still_a_message(platform, text):
    assert platform.render(text) == ["…"]


def test_emoji_without_spaces_are_counted_in_utf16_and_join_to_the_original():
    parts = TELEGRAM.render("🌿" * 3000)
    assert [units(part) for part in parts] == [4096, 1904] and "".join(parts) == "🌿" * 3000


@EACH
def test_a_split_spares_joined_emoji(platform):
    assert {part.replace("👩‍🌾", "") for part in platform.render("👩‍🌾" * 3000)} == {""}


@EACH
def test_a_split_falls_between_paragraphs(platform):
    paragraph = ("Sow early. " * 30).strip()
    parts = platform.render("\n\n".join([paragraph] * 50))
    assert len(parts) > 1 and "\n\n".join(parts).split("\n\n") == [paragraph] * 50


@EACH
def test_bold_goes_on_after_a_split(platform):
    pages = platform.pages(f"**{'soup ' * 3000}now**")
    assert len(pages) > 1 and all({"b", "strong"} & set(page.tags) for page in pages)


@EACH
def test_a_long_code_block_is_reopened_and_no_line_is_cut(platform):
    code = "\n".join(f"  SELECT {n} FROM beds WHERE crop <> 'leek';" for n in range(400))
    parts = platform.render(f"```sql\n{code}\n```")
    opening = '<pre><code class="language-sql">' if platform is TELEGRAM else "```sql\n"
    closing = "</code></pre>" if platform is TELEGRAM else "\n```"
    assert len(parts) > 1 and all(p.startswith(opening) and p.endswith(closing) for p in parts)
    assert "\n".join(page.blocks[0] for page in platform.pages(f"```sql\n{code}\n```")) == code


def test_a_fence_inside_code_does_not_end_it_on_discord():
    (part,) = DISCORD.render("````md\n```py\nx\n```\n````")
    assert part.count("```") == 2 and part.replace("\u200b", "") == "```md\n```py\nx\n```\n```"


def test_slack_escapes_mass_mentions():
    assert SLACK.render("<!channel> <!here> <!subteam^S123>") == [
        "&lt;!channel&gt; &lt;!here&gt; &lt;!subteam^S123&gt;"
    ]


def test_slack_gets_no_more_blocks_than_it_takes():
    parts = SLACK.render("# Bed\n\nLeeks\n\n" * 60)
    assert [part.count("# Bed") for part in parts] == [24, 24, 12]
    assert len(SLACK.render("```\n" + "# a comment\n" * 60 + "```")) == 1


def test_telegram_gets_no_more_entities_than_it_honours():
    assert [part.count("<b>") for part in TELEGRAM.render("**a** b " * 150)] == [100, 50]


def test_telegram_sets_usernames_as_code_but_not_addresses():
    assert TELEGRAM.render("@mira, a@example.org") == ["<code>@mira</code>, a@example.org"]


def test_telegrams_plain_form_keeps_the_text_and_the_addresses():
    (part,) = TELEGRAM.render("**a < b** & [map](https://example.org/m?a&b) @mira")
    plain = telegram.plain(part)
    assert re.sub("\u2060", "", plain) == "a < b & map (https://example.org/m?a&b) @mira"
    assert "@mira" not in plain


@pytest.mark.parametrize(
    "address", ["https://web.archive.org/web/*/example.org", "https://example.org/?f[a]=1&g=A|B"]
)
def test_discord_gets_no_backslash_in_a_bare_address(address):
    assert DISCORD.render(f"See {address} or *.py") == [f"See {address} or \\*.py"]
