"""Which parts of a recording go to Whisper, which invents words in silence and hears 30 s at most.

A recording is a row of 32 ms slices, each with the likelihood that it holds speech.
"""

from collections.abc import Sequence

LONGEST = 625  # slices: 20 s, since a window's text is limited too
_MARGIN = 15  # slices kept on each side of speech
_SPEECH = 0.5


def passages(likelihoods: Sequence[float]) -> list[list[int]]:
    """The slices in and around speech, in order, cut at pauses."""
    left = [
        index
        for index in range(len(likelihoods))
        if max(likelihoods[max(0, index - _MARGIN) : index + _MARGIN + 1]) >= _SPEECH
    ]
    found = []
    while len(left) > LONGEST:
        cut = pause(left[:LONGEST], likelihoods)
        found.append(left[:cut])
        left = left[cut:]
    return [each for each in (*found, left) if any(likelihoods[i] >= _SPEECH for i in each)]


def pause(passage: list[int], likelihoods: Sequence[float]) -> int:
    """The quietest position in a passage, away from both its ends."""

    def noise(position: int) -> float:
        return sum(likelihoods[index] for index in passage[position - 3 : position + 3])

    return min(range(len(passage) * 2 // 5, len(passage) * 9 // 10), key=noise)
