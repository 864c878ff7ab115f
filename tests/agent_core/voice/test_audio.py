import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("av", reason="needs the voice extra")

from agent_core.voice.audio import SAMPLE_RATE, decode
from agent_core.voice.errors import VoiceError
from tests.agent_core.voice.recordings import FORMATS, recorded, tone

RECORDINGS = {kind: recorded(tone(3), kind) for kind in FORMATS}


@pytest.mark.parametrize("kind", FORMATS)
def test_the_limit_is_on_the_decoded_length(kind):
    assert len(decode(RECORDINGS[kind], 3)) / 2 / SAMPLE_RATE == pytest.approx(3, abs=0.1)
    with pytest.raises(VoiceError, match=r"too long.* 2 s"):
        decode(RECORDINGS[kind], 2)


@pytest.mark.parametrize("audio", [b"", b"<html>Sign in</html>", b"OggS" + bytes(99)])
def test_other_bytes_are_not_audio(audio):
    with pytest.raises(VoiceError, match="not audio"):
        decode(audio, 300)


def test_mp3_files_joined_end_to_end_are_read_whole():
    assert len(decode(RECORDINGS["mp3"] * 2, 300)) / 2 / SAMPLE_RATE == pytest.approx(6, abs=0.3)


def test_a_playlist_does_not_open_the_files_that_it_names(tmp_path, monkeypatch):
    (tmp_path / "private.wav").write_bytes(RECORDINGS["wav"])
    monkeypatch.chdir(tmp_path)
    with pytest.raises(VoiceError, match="not audio"):
        decode(b"ffconcat version 1.0\nfile private.wav\n", 300)


@given(st.sampled_from(list(FORMATS)), st.integers(0, 3000), st.binary(max_size=40), st.booleans())
def test_a_damaged_recording_is_read_or_refused(kind, at, noise, cut_short):
    whole = RECORDINGS[kind]
    damaged = whole[:at] + noise + (b"" if cut_short else whole[at + len(noise) :])
    with contextlib.suppress(VoiceError):
        assert 0 < len(decode(damaged, 5)) <= 5.5 * SAMPLE_RATE * 2
