"""Sound in the containers that the platforms' apps record."""

import io
import math
from array import array

FORMATS = {
    "ogg": ("ogg", "libopus", 48_000, "mono", {}),
    "m4a": ("ipod", "aac", 44_100, "stereo", {}),
    "fragmented mp4": ("mp4", "aac", 48_000, "mono", {"movflags": "frag_keyframe+empty_moov"}),
    "webm without a duration": ("webm", "libopus", 48_000, "stereo", {"live": "1"}),
    "mp3": ("mp3", "libmp3lame", 22_050, "mono", {}),
    "wav": ("wav", "pcm_s16le", 44_100, "stereo", {}),
}


def tone(seconds):
    return array("h", (int(8000 * math.sin(n / 5)) for n in range(16_000 * seconds))).tobytes()


def recorded(samples, kind):
    import av

    container, codec, rate, layout, options = FORMATS[kind]
    frame = av.AudioFrame("s16", "mono", len(samples) // 2, align=1)
    frame.planes[0].update(samples)
    frame.sample_rate, frame.pts = 16_000, 0
    with av.open(saved := io.BytesIO(), "w", format=container, options=options) as file:
        stream = file.add_stream(codec, rate=rate, layout=layout)
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return saved.getvalue()
