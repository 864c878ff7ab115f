"""A recording's bytes, as the samples that Whisper takes."""

import io
from collections.abc import Iterator
from typing import Any

import av

from agent_core.voice.errors import VoiceError

RATE = 16_000
# FFmpeg also reads playlists, which would have it open the files and URLs that a sender names.
_OPTIONS = {
    "format_whitelist": "ogg,mov,matroska,mp3,wav,aac,flac,amr",
    "protocol_whitelist": "none",
}


def decode(audio: bytes, max_seconds: float) -> bytes:
    """16-bit mono. The length is measured while decoding, since a header can claim any."""
    samples = bytearray()
    try:
        with av.open(io.BytesIO(audio), "r", options=_OPTIONS, metadata_errors="ignore") as file:
            for frame in _resampled(file) if file.streams.audio else ():
                samples += memoryview(frame.planes[0])[: frame.samples * 2]
                # Encoders pad the end, and a recording of just the limit should pass.
                if len(samples) / 2 / RATE > max_seconds + 0.5:
                    raise VoiceError(
                        f"That recording is too long: I can listen to {_spoken(max_seconds)}. "
                        "Send it in parts."
                    )
    except (av.FFmpegError, ValueError, OSError):
        samples.clear()  # half of what somebody said can mean the opposite of the whole
    if not samples:
        raise VoiceError("That is not audio that I can read. Send OGG, M4A, WebM, MP3 or WAV.")
    return bytes(samples)


def _resampled(file: Any) -> Iterator[Any]:
    resampler = av.AudioResampler(format="s16", layout="mono", rate=RATE)
    for packet in file.demux(audio=0):
        try:
            frames = packet.decode()
        except av.InvalidDataError:  # a stray tag, or a few damaged milliseconds
            continue
        for frame in frames:
            yield from resampler.resample(frame)
    yield from resampler.resample(None)


def _spoken(seconds: float) -> str:
    return f"{seconds / 60:g} minutes" if seconds > 60 and not seconds % 30 else f"{seconds:g} s"
