"""Speech recognition with a Whisper model, which faster-whisper runs on the CPU."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy
from faster_whisper import BatchedInferencePipeline, WhisperModel
from faster_whisper.feature_extractor import FeatureExtractor
from faster_whisper.transcribe import Segment
from numpy.typing import NDArray

from agent_core.voice.audio import SAMPLE_RATE
from agent_core.voice.model_cache import prepare_model

_MAX_THREADS = 4
_INT16_FULL_SCALE = 2**15

# Whisper takes up to 30 s at a time, but the text of that much speech often overruns its output.
_PASSAGE_SECONDS = 20
_MIN_PASSAGE_SECONDS = 5

_MAX_TOKENS = 220  # about where Whisper stops writing, finished or not
_MAX_COMPRESSION_RATIO = 2.4  # OpenAI's sign that Whisper is repeating itself in a loop


class Whisper:
    """A loaded Whisper model. Creating one blocks while the model is downloaded and converted."""

    def __init__(self, name: str, home: Path) -> None:
        spare_cores = (os.cpu_count() or 1) - 1  # one is left for the event loop
        model = WhisperModel(
            str(prepare_model(name, home)),
            device="cpu",
            compute_type="int8",
            cpu_threads=max(1, min(spare_cores, _MAX_THREADS)),
        )
        # faster-whisper assumes 80 mel bands unless a file that our cache lacks says otherwise.
        # The large-v3 models have 128.
        model.feature_extractor = FeatureExtractor(feature_size=model.model.n_mels)
        self._is_multilingual = model.model.is_multilingual
        # Unlike `model.transcribe`, the pipeline cuts a recording at its pauses. It also drops
        # silence and noise, for which Whisper would invent words.
        self._pipeline = BatchedInferencePipeline(model)

    def transcribe(self, samples: bytes) -> Iterator[str]:
        """Yield the text of 16-bit mono samples, one passage of speech at a time."""
        waveform = numpy.frombuffer(samples, numpy.int16).astype(numpy.float32)
        waveform /= _INT16_FULL_SCALE
        return self._transcribe_passages(waveform, _PASSAGE_SECONDS)

    def _transcribe_passages(
        self, waveform: NDArray[numpy.float32], passage_seconds: int
    ) -> Iterator[str]:
        """Yield each passage's text, and redo in shorter passages any that came out wrong."""
        segments, _ = self._pipeline.transcribe(
            waveform,
            chunk_length=passage_seconds,
            batch_size=1,  # keeps memory low, and lets the caller stop after any passage
            multilingual=self._is_multilingual,  # detects the language of each passage
            language="en",  # only skips a needless detection for the recording as a whole
        )
        for segment in segments:
            if _is_cut_off_or_looping(segment) and passage_seconds > _MIN_PASSAGE_SECONDS:
                start = round(segment.start * SAMPLE_RATE)
                end = round(segment.end * SAMPLE_RATE)
                yield from self._transcribe_passages(waveform[start:end], passage_seconds // 2)
            else:
                yield segment.text


def _is_cut_off_or_looping(segment: Segment) -> bool:
    if len(segment.tokens) >= _MAX_TOKENS:
        return True
    return bool(segment.compression_ratio > _MAX_COMPRESSION_RATIO)
