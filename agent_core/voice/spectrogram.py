"""The log-mel spectrogram that Whisper was trained on."""

from typing import Any

import numpy

from agent_core.voice.audio import RATE

_WINDOW, _HOP = 400, 160  # samples
_BEND = 15  # Slaney's mel scale is linear up to here, which is 1 kHz, and logarithmic above
_STEEPNESS = 27 / numpy.log(6.4)


def spectrogram(samples: bytes, bands: int) -> Any:
    """Of up to 30 s of 16-bit samples, as a batch of one."""
    sound = numpy.frombuffer(samples, numpy.int16) / 2**15
    sound = numpy.pad(numpy.pad(sound, (0, 30 * RATE - len(sound))), _WINDOW // 2, "reflect")
    frames = numpy.lib.stride_tricks.sliding_window_view(sound, _WINDOW)[:-1:_HOP]
    power = abs(numpy.fft.rfft(frames * numpy.hanning(_WINDOW + 1)[:-1])) ** 2
    levels = numpy.log10(numpy.einsum("bf,tf->bt", _filters(bands), power).clip(min=1e-10))
    scaled = levels.clip(min=levels.max() - 8) / 4 + 1
    return numpy.ascontiguousarray(scaled[None], numpy.float32)


def _filters(bands: int) -> Any:
    """Overlapping triangles of equal area."""
    mels = numpy.linspace(0, _BEND + numpy.log(RATE / 2 / 1000) * _STEEPNESS, bands + 2)
    edges = 1000 * numpy.where(mels < _BEND, mels / _BEND, numpy.exp((mels - _BEND) / _STEEPNESS))
    pitches = numpy.fft.rfftfreq(_WINDOW, 1 / RATE)
    corners = numpy.lib.stride_tricks.sliding_window_view(edges, 3)
    return numpy.array([numpy.interp(pitches, at, [0, 2 / (at[2] - at[0]), 0]) for at in corners])
