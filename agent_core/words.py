"""Text as the terms that are indexed and searched for, the same on both databases.

The index can remove a message only by making its terms again: a change to `terms` needs a
migration that rebuilds it.
"""

import re
import unicodedata
from collections.abc import Iterator

from Stemmer import Stemmer

_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U000323af"
# Scripts with no spaces between words, and Hangul, whose words carry their particles.
_UNSPACED = _HAN + "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\uac00-\ud7a3"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are not letters to `re`
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
_PART = re.compile(rf"(?:[^\W_{_UNSPACED}]+|[{_INDIC}])++|[{_EMOJI}]")
_RUN = re.compile(f"[{_UNSPACED}]+")
_LONE_HAN = re.compile(f"(?<![{_HAN}])[{_HAN}](?![{_HAN}])")
_WORD = re.compile(
    rf"{_RUN.pattern}|(?:{_PART.pattern})(?:[-._'/:@&](?:{_PART.pattern}))*+(?:\+\+|#(?!\w))?"
)
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u00ad\u200b-\u200d\ufe0f]")
_PLAIN = str.maketrans("’ʼ‐øłđı", "''-oldi") | {ord("æ"): "ae", ord("œ"): "oe"}

# Porter's algorithm is frozen, so a newer library makes the same terms.
_stemmer = Stemmer("porter", 0)
_IRREGULAR = {
    form: forms.split("/")[0]
    for forms in """
    begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught
    child/children choose/chose/chosen come/came draw/drew/drawn drink/drank drive/drove/driven
    eat/ate/eaten fall/fell/fallen feel/felt fight/fought find/found fly/flew/flown foot/feet
    forget/forgot/forgotten get/got/gotten give/gave/given go/went/gone/goes grow/grew/grown
    hear/heard hold/held keep/kept know/knew/known lose/lost make/made man/men meet/met pay/paid
    ride/rode run/ran say/said see/saw/seen sell/sold send/sent sing/sang/sung sleep/slept
    speak/spoke/spoken spend/spent steal/stole/stolen swim/swam take/took/taken teach/taught
    tell/told think/thought throw/threw/thrown tooth/teeth wear/wore/worn win/won woman/women
    write/wrote/written
    """.split()  # noqa: SIM905
    for form in forms.split("/")
}
STOP_WORDS = frozenset(
    """
    a about after again all also am an and any are aren as at be because been before being both
    but by can could couldn d did didn do does doesn doing don done during each for from had
    hasn has have haven having he her here hers herself him himself his how i if in into is isn
    it its itself just ll m many may me might more most much must my myself no nor not of off on
    once only or other our ours out over own re s same shall she should so some such t than that
    the their theirs them themselves then there these they this those through to too until up us
    ve very was wasn we were what when where which while who whom whose why will with would
    wouldn you your yours yourself
    """.split()  # noqa: SIM905
)


def fold(text: str) -> str:
    """Without case, accents or width."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN)


def unspaced(word: str) -> bool:
    return not word.isascii() and _RUN.match(word) is not None


def split(text: str) -> Iterator[str]:
    """The folded words. `check-in` yields its parts and itself; an unspaced run is one word."""
    for word in _WORD.findall(fold(text)):
        if not word.isalnum() and not unspaced(word) and (parts := _PART.findall(word)) != [word]:
            yield from parts
        yield word


def stem(word: str) -> str:
    if len(word) < 3 or not (word.isascii() and word.isalpha()):
        return word
    return str(_stemmer.stemWord(_IRREGULAR.get(word, word)))


def terms(text: str) -> set[str]:
    """All that a text can be found by."""
    found: set[str] = set()
    for word in set(split(text)):
        found.update([*word, *_pairs(word)] if unspaced(word) else [stem(word)])
    return found


def sought(word: str) -> list[str]:
    """The terms of any text that contains the word."""
    if unspaced(word):
        return [*(_pairs(word) or [word]), *_LONE_HAN.findall(word)]
    return [stem(word)]


def telling(word: str) -> bool:
    return word not in STOP_WORDS and "'" not in word


def _pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(len(run) - 1)]
