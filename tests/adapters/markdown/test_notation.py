"""Only what was meant as markup is taken as markup, in any script and any common notation."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.terminal import formatting as terminal
from tests.adapters.markdown.readers import DISCORD, PLATFORMS, SLACK, TELEGRAM

EACH = pytest.mark.parametrize("platform", PLATFORMS, ids=lambda platform: platform.name)

NOTATIONS = r"""
3*4*5 = 60 ¦ a*b + c*d ¦ 2**10 - 2**8 ¦ x**y**z ¦ (a+b)*(c+d)*(e+f) ¦ 2*π*r ¦ 2 * 3 * 4 ¦ 2**-1
width*height*depth ¦ длина*ширина*высота ¦ 体积=长*宽*高 ¦ e**(x) + e**(y) ¦ 5*-3*-2 ¦ 3*.5*.2
snake_case_name ¦ __init__ ¦ __name__ == "__main__" ¦ obj.__dict__ ¦ pkg/__init__.py ¦ _my_var
self._a + self._b ¦ model.coef_.shape ¦ имя_файла_два ¦ f(*args, **kwargs) ¦ g(**a, **b) ¦ ____
*.py ¦ *.* ¦ **/*.ts ¦ src/**/*.js ¦ test_*.py ¦ logs/* ¦ "a/**" ¦ **/node_modules/** ¦ *.tar.*
COUNT(*) ¦ SELECT * FROM t ¦ */5 * * * * ¦ /* note */ ¦ ^.*foo.*$ ¦ '*' ¦ 138****5678
C:\Users\_me\*.txt ¦ \\server\share\.git ¦ C:\Program Files\*.exe ¦ D:\用户\文档 ¦ \d+\.\d+
~/.ssh ¦ ~5 ¦ 3~5 ¦ ¯\_(ツ)_/¯ ¦ $5 ¦ $5-$10 ¦ US$3 ¦ $HOME/$USER ¦ 10:30:45 ¦ :tada: ¦ 1:100:500
$a_1 * b_2 * c$ ¦ $x^*$ ¦ $\{a\}_{i} \, b_{j}$ ¦ \(a_{i}*b_{j}\) ¦ \[ x^2 \] ¦ $$a \\ b_{1}$$
List<Item> ¦ Map<K, List<V>> ¦ <div> ¦ a<b>c ¦ x -> y ¦ std::thread::spawn ¦ a || b || c
Mira <mira@example.org> ¦ note[^1] ¦ [x] ¦ a[0](b) ¦ &amp; ¦ **/test_*.py ¦ dist/** ¦ char *s
void* p ¦ ^_^ ¦ -_- ¦ >_< ¦ (*^_^*) ¦ (*≧▽≦*) ¦ \{1,2\} ¦ 5\,kg ¦ \.txt$ ¦ \$\{x\}
שלום_עולם_טוב ¦ ٣*٤*٥ ¦ C# ¦ 50% ¦ 👩‍🌾
"""
NOTATIONS = re.split(r" ¦ |\n", NOTATIONS.strip())
WORDS = ["soup", "two words", "注意：", "「満潮」", "50%", '"it"', "שלום", "مرحبا", "중요(필수)"]
STYLES = {"**": "bold", "*": "italic", "~~": "struck"}
EMPHASES = st.tuples(st.sampled_from(list(STYLES)), st.sampled_from(WORDS))


def visible(text):
    return re.sub("[\u200b\u200e\u2060]", "", text)


def letters(text):
    return "".join(filter(str.isalnum, text))


def check(platform, pieces, gap):
    """Each piece is some marks, which may be none, and what stands between them."""
    (page,) = platform.pages(gap + gap.join(f"{m}{text}{m}" for m, text in pieces) + gap)
    assert visible(page.text).strip() == (gap + gap.join(text for _, text in pieces) + gap).strip()
    for marks, style in STYLES.items():
        meant = "".join(text for used, text in pieces if used == marks)
        assert letters(page.emphasised[style]) == letters(meant)


@EACH
def test_each_notation_reads_as_typed_even_twice_in_a_line(platform):
    for text in NOTATIONS:
        check(platform, [("", text), ("", text)], " so ")


@EACH
@given(st.lists(EMPHASES | st.tuples(st.just(""), st.sampled_from(NOTATIONS)), max_size=6))
def test_any_mix_of_notation_and_emphasis_keeps_both(platform, pieces):
    check(platform, pieces, " and ")


@EACH
@given(st.lists(EMPHASES, max_size=4), st.sampled_from(["明天", "これは", "입니다", "ครับ", "好。"]))
def test_emphasis_needs_no_spaces_in_scripts_that_have_none(platform, pieces, gap):
    check(platform, pieces, gap)


@EACH
@pytest.mark.parametrize(
    ("typed", "shown", "bold"),
    [
        ("**3*4*5** is 60", "3*4*5 is 60", "3*4*5"),
        ("**10**6 m**", "10**6 m", "10**6 m"),
        ("**__init__** runs", "__init__ runs", "__init__"),
        ("habl**o**, colo**u**r, **5**kg", "hablo, colour, 5kg", "ou5"),
        ("**$5**/**$6**, **.env**, **/help**", "$5/$6, .env, /help", "$5$6.env/help"),
        ("**src/** and **C:\\Users\\**", "src/ and C:\\Users\\", "src/C:\\Users\\"),
        ("**Note:**this", "Note:this", "Note"),
        ("用**`pip`**装", "用pip装", "pip"),
        ("见**[地图](https://example.org/m)**吧", "见地图吧", "地图"),
        ("و**كلمة أخرى** هنا", "وكلمة أخرى هنا", "كلمة أخرى"),
        ("\\*a\\* \\[PDF\\] __two words__", "*a* [PDF] two words", "two words"),
    ],
)
def test_bold_beside_what_is_easily_mistaken(platform, typed, shown, bold):
    (page,) = platform.pages(typed)
    assert visible(page.text).strip() == shown
    if "`" not in typed:  # Telegram has no bold code
        assert letters(page.emphasised["bold"]) == letters(bold)


@EACH
@pytest.mark.parametrize(
    "text",
    [
        "3. go\n2. set\n1. ready",
        "1. Ada\n1. Bo\n3. Cy",
        "1989. A wall fell\n1991. A union ended",
        "* * * * *\n* 9 * * 1 backup.sh",
        "int *p, char** q",
        "007. Bond",
        "12 + 30\n=======\n42",
        ">_< sorry",
        "+ quick\n- dear",
        ">= 5 is fine\n>5 too\n>>> print(1)",
        "docker run \\\n--rm image",
        "$$\nx\n- y\n=\nz_{1} \\\\\n$$",
        "Deep[^1].\n[^1]: Two spades.",
    ],
)
def test_lines_that_only_look_like_blocks_read_as_typed(platform, text):
    assert platform.shown(text).split() == text.split()


def test_lists_keep_their_numbers_and_their_ticks():
    typed = "7. Dig\n   - [x] deep\n   - [ ] wide\n8. Sow"
    assert SLACK.render(typed) == DISCORD.render(typed) == [typed]
    assert TELEGRAM.render(typed) == ["7. Dig\n    ◦ [x] deep\n    ◦ [ ] wide\n8. Sow"]


def test_what_only_a_platforms_own_dialect_would_mistake_is_escaped():
    assert SLACK.render("3~5 or 7~9") == ["3\\~5 or 7\\~9"]
    assert DISCORD.render("名_前_後 D:\\用户") == ["名\\_前\\_後 D:\\\\用户"]
    for platform in (SLACK, DISCORD):
        assert platform.render("1:100:500") == ["1\\:100:500"]
        assert platform.render("at ~10:30:45 :+1::tada:") == ["at ~10:30:45 :+1::tada:"]


@EACH
def test_an_address_is_left_for_the_platform_to_link(platform):
    address = "https://example.org/__a__/_b_"
    assert platform.render(address) == [address]


def test_an_aligned_table_keeps_strike_outs_line_breaks_and_the_order_of_its_columns():
    (block,) = TELEGRAM.pages("|a|b|\n|-|-|\n|~~5~~ 4|x<br>y|\n|אב|גד|")[0].blocks
    assert block.split("\n")[2:] == ["~~5~~ 4  x; y", "\u200eאב     \u200e  \u200eגד  \u200e"]


def test_the_terminal_reads_notation_the_same_way():
    shown = re.sub(r"\x1b\[[\d;]*m", "", terminal.coloured("3*4*5 __init__ **注意：**明天"))
    assert shown == "3*4*5 __init__ 注意：明天"
