"""Places the marks of an emphasis where a platform's own parser will take them.

CommonMark ignores marks that have a letter outside them and punctuation inside, as in
`**注意：**明天`.
"""

from itertools import takewhile

from adapters.markdown.emphasis import is_punctuation
from adapters.markdown.spans import BOLD, ITALIC, STRIKE, VERBATIM, Span, Styles

_EMPHASES = {BOLD, ITALIC, STRIKE}
_ZERO_WIDTH_SPACE = "\u200b"  # which counts as a letter


def with_readable_marks(spans: list[Span]) -> list[Span]:
    """Return the spans with such punctuation moved out of the emphasis, or else padded."""
    ends_mended = _mend_ends(spans)
    return _mirrored(_mend_ends(_mirrored(ends_mended)))


def _mirrored(spans: list[Span]) -> list[Span]:
    """Return the text backwards, which makes the start of each emphasis an end."""
    return [Span(span.text[::-1], span.styles) for span in reversed(spans) if span.text]


def _mend_ends(spans: list[Span]) -> list[Span]:
    mended: list[Span] = []
    for span in spans:
        if mended and span.text[:1].strip() and not is_punctuation(span.text[0]):
            mended += _end_before_letter(mended.pop(), span.styles)
        mended.append(span)
    return [span for span in mended if span.text]


def _end_before_letter(span: Span, next_styles: Styles) -> list[Span]:
    pairs = zip(span.styles, next_styles, strict=False)
    shared = tuple(style for style, _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    ending = span.styles[len(shared) :]
    if not ending or ending[0] not in _EMPHASES:
        return [span]

    punctuation = "".join(takewhile(is_punctuation, reversed(span.text)))[::-1]
    words = span.text.removesuffix(punctuation)
    if VERBATIM in ending:  # anything else would become part of the address
        return [span, Span(" ", shared)]
    is_one_run_of_marks = set(ending) <= {BOLD, ITALIC} or ending == (STRIKE,)
    if is_one_run_of_marks and words.strip():
        return [Span(words, span.styles), Span(punctuation, shared)]
    return [span, Span(_ZERO_WIDTH_SPACE, (*shared, ending[0]))]
