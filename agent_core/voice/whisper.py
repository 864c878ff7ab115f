"""A Whisper model, from the hub or a folder, run by faster-whisper on the CPU."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy
from faster_whisper import WhisperModel
from huggingface_hub import snapshot_download

from agent_core.voice.conversion import convert

_FILES = ["*config.json", "tokenizer.json", "vocabulary.*", "model.safetensors", "model.bin"]


class Whisper:
    def __init__(self, name: str, home: Path) -> None:
        threads = max(1, min(4, (os.cpu_count() or 1) - 1))  # leave the loop a core
        folder = str(_prepared(name, home))
        self._model = WhisperModel(folder, device="cpu", compute_type="int8", cpu_threads=threads)

    def sentences(self, samples: bytes) -> Iterator[str]:
        # Whisper invents words in silence, and can repeat an earlier sentence without end.
        segments, _ = self._model.transcribe(
            numpy.frombuffer(samples, numpy.int16).astype(numpy.float32) / 2**15,
            vad_filter=True,
            condition_on_previous_text=False,
        )
        return (segment.text for segment in segments)


def _prepared(name: str, home: Path) -> Path:
    """A folder in CTranslate2's format. Once it exists, the network is not used again."""
    given = home / Path(name).expanduser()
    if (given / "model.bin").is_file():
        return given
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    ready = home / "cache" / "voice" / f"{given.name}-{digest}"
    if ready.is_dir():
        return ready
    ready.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ready.parent, prefix="unfinished-") as scratch:
        source, made = given, Path(scratch, "made")
        if not given.is_dir():
            source = Path(scratch, "downloaded")
            snapshot_download(name, local_dir=source, allow_patterns=_FILES)
        if not (source / "model.bin").is_file():
            convert(source, made)
        else:
            shutil.move(source, made)
        try:
            made.rename(ready)
        except OSError:
            if not ready.is_dir():  # else another process was quicker
                raise
    return ready
