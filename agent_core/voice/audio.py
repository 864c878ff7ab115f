"""Decoding of recordings into the samples that Whisper takes.

faster-whisper has a decoder too, but it accepts every format that FFmpeg knows and decodes any
length into memory. Recordings come from anybody, so this one limits both.
"""

import io
from collections.abc import Iterator

import av
from av.container import InputContainer

from agent_core.voice.errors import VoiceError
from common.i18n import Text, tr

SAMPLE_RATE = 16_000
_BYTES_PER_SAMPLE = 2

# Encoders pad the end of a recording, and one that is exactly as long as the limit should pass.
_PADDING_SECONDS = 0.5

# FFmpeg also reads playlists, which would have it open the files and URLs that a sender names.
_FFMPEG_OPTIONS = {
    "format_whitelist": "ogg,mov,matroska,mp3,wav,aac,flac,amr",
    "protocol_whitelist": "none",
}


def decode(audio: bytes, max_seconds: float) -> bytes:
    """Return a recording as 16-bit mono samples at `SAMPLE_RATE`.

    Raises `VoiceError` if it is not audio or is longer than `max_seconds`. The length is measured
    while decoding, since a header can claim any length.
    """
    max_bytes = (max_seconds + _PADDING_SECONDS) * SAMPLE_RATE * _BYTES_PER_SAMPLE
    samples = bytearray()
    try:
        with av.open(
            io.BytesIO(audio), mode="r", options=_FFMPEG_OPTIONS, metadata_errors="ignore"
        ) as container:
            for frame in _read_frames(container):
                # A frame's buffer can be longer than its samples.
                samples += memoryview(frame.planes[0])[: frame.samples * _BYTES_PER_SAMPLE]
                if len(samples) > max_bytes:
                    raise _too_long_error(max_seconds)
    except (av.FFmpegError, ValueError, OSError) as error:
        # The part that was read is not used: half of a sentence can mean the opposite of it all.
        raise _not_audio_error() from error
    if not samples:
        raise _not_audio_error()
    return bytes(samples)


def _read_frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    """Yield the frames of the first audio stream, resampled for Whisper."""
    if not container.streams.audio:
        return
    resampler = av.AudioResampler(format="s16", layout="mono", rate=SAMPLE_RATE)
    for packet in container.demux(container.streams.audio[0]):
        try:
            frames = packet.decode()
        except av.InvalidDataError:  # a stray tag, or a few damaged milliseconds
            continue
        for frame in frames:
            yield from resampler.resample(frame)
    yield from resampler.resample(None)  # flushes what the resampler still holds


def _not_audio_error() -> VoiceError:
    return VoiceError(tr("That is not audio that I can read. Send OGG, M4A, WebM, MP3 or WAV."))


def _too_long_error(max_seconds: float) -> VoiceError:
    return VoiceError(
        tr(
            "That recording is too long: I can listen to {length}. Send it in parts.",
            length=_format_length(max_seconds),
        )
    )


def _format_length(seconds: float) -> Text:
    """Write a length in minutes if it is a round number of them, such as 1.5 or 5."""
    minutes = seconds / 60
    if minutes > 1 and minutes % 0.5 == 0:
        return tr("{minutes:g} minutes", minutes=minutes)
    return tr("{seconds:g} s", seconds=seconds)
