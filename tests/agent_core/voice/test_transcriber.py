import asyncio
import functools
import os
import random
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from agent_core.settings import VoiceSettings
from agent_core.voice import transcriber
from agent_core.voice.transcriber import Transcriber, VoiceError
from common.backoff import Backoff
from tests.agent_core.voice.recordings import FORMATS, recorded, tone
from tests.fakes.loopback import until

# A recording of WORDS: tests/jfk.flac of OpenAI's Whisper repository, or the one `.ci/run` makes.
SPEECH = os.environ.get("RAPPORT_TEST_SPEECH")
WORDS = (
    "and so my fellow americans ask not what your country can do for you "
    "ask what you can do for your country"
)
with_extra = pytest.mark.skipif(not transcriber.is_installed(), reason="needs the voice extra")
with_speech = pytest.mark.skipif(not SPEECH, reason="set RAPPORT_TEST_SPEECH; downloads a model")


def words(text):
    return " ".join(re.findall("[a-z]+", text.lower()))


def test_asking_whether_it_is_available_imports_none_of_it():
    program = (
        "import sys; from agent_core.voice.transcriber import is_installed; is_installed();"
        "sys.exit(bool({'av', 'numpy', 'ctranslate2'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


async def test_without_the_extra_it_says_how_to_turn_it_on(home, monkeypatch):
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    assert not transcriber.is_installed()
    with pytest.raises(VoiceError, match=r"rapport-gateway\[voice\]"):
        await Transcriber(VoiceSettings, home).transcribe(b"OggS")


async def test_recordings_wait_off_the_loop_within_limits_and_can_be_stopped(home, monkeypatch):
    begun, release = [], threading.Event()

    def listen(self, audio, settings, abandoned):
        begun.append(audio)
        release.wait()
        return audio.decode()

    monkeypatch.setattr(Transcriber, "_listen", listen)
    for name, value in {"is_installed": lambda: True, "MAX_WAITING": 3, "MAX_BYTES": 9}.items():
        monkeypatch.setattr(transcriber, name, value)
    transcribe = Transcriber(VoiceSettings, home).transcribe
    first = asyncio.create_task(transcribe(b"1"))
    await until(lambda: begun)
    stopped, last = (asyncio.create_task(transcribe(audio)) for audio in (b"2", b"3"))
    await asyncio.sleep(0)
    for audio, refusal in ((b"4", "too many"), (bytes(10), "shorter")):
        with pytest.raises(VoiceError, match=refusal):
            await transcribe(audio)
    stopped.cancel()
    await asyncio.wait([stopped])
    release.set()
    assert [await first, await last, await transcribe(b"5")] == ["1", "3", "5"]
    assert begun == [b"1", b"3", b"5"]


@with_extra
async def test_a_model_that_cannot_load_is_logged_once_and_leaves_nothing(
    home, caplog, monkeypatch
):
    monkeypatch.setattr(transcriber, "BACKGROUND_BACKOFF", Backoff(first=600, longest=600))
    (home / "other").mkdir()
    (home / "other/config.json").write_text('{"model_type": "bert"}')
    transcribe = Transcriber(lambda: VoiceSettings(model="other"), home).transcribe
    for _ in range(2):
        with pytest.raises(VoiceError, match="model is not available"):
            await transcribe(recorded(tone(1), "ogg"))
    assert caplog.text.count("not a Whisper model") == 1
    assert list((home / ".cache/voice").iterdir()) == []


@with_extra
async def test_a_model_is_loaded_again_after_a_failure_or_a_change_of_name(home, monkeypatch):
    attempts = []

    class Model:
        def __init__(self, name, home):
            attempts.append(name)
            if len(attempts) == 1:
                raise OSError("no route")

        def transcribe(self, samples):
            return [" Hello", " there."]

    monkeypatch.setattr("agent_core.voice.whisper.Whisper", Model)
    monkeypatch.setattr(transcriber, "BACKGROUND_BACKOFF", Backoff(first=0, longest=0))
    settings = VoiceSettings(model="first")
    transcribe = Transcriber(lambda: settings, home).transcribe
    audio = recorded(tone(1), "ogg")
    with pytest.raises(VoiceError, match="model is not available"):
        await transcribe(audio)
    assert [await transcribe(audio), await transcribe(audio)] == ["Hello there."] * 2
    settings = VoiceSettings(model="second")
    await transcribe(audio)
    assert attempts == ["first", "first", "second"]


@with_extra
def test_a_model_that_the_first_release_converted_is_found(home):
    from agent_core.voice.model_cache import prepare_model

    converted = home / ".cache/voice/whisper-base-6a4aa629"
    converted.mkdir(parents=True)
    assert prepare_model("openai/whisper-base", home) == converted


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    return Transcriber(VoiceSettings, tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="module")
def speech():
    from agent_core.voice.audio import decode

    return decode(Path(SPEECH).read_bytes(), 60)


@with_speech
@pytest.mark.parametrize("kind", FORMATS)
async def test_real_speech(whisper, speech, kind):
    assert words(await whisper.transcribe(recorded(speech, kind))) == WORDS


@with_speech
async def test_speech_after_a_long_silence_is_not_lost(whisper, speech):
    audio = recorded(speech + bytes(32_000 * 40) + speech, "ogg")
    assert words(await whisper.transcribe(audio)) == f"{WORDS} {WORDS}"


@with_speech
async def test_a_passage_whose_text_is_cut_off_is_redone_in_parts(whisper, speech, monkeypatch):
    from faster_whisper import BatchedInferencePipeline

    # English never fills Whisper's output, so shrink it to less than the sentence said twice.
    # CTranslate2 writes at most half of the length that it is given.
    max_tokens = 32
    transcribe = functools.partialmethod(
        BatchedInferencePipeline.transcribe, max_new_tokens=2 * max_tokens
    )
    monkeypatch.setattr(BatchedInferencePipeline, "transcribe", transcribe)
    monkeypatch.setattr("agent_core.voice.whisper._MAX_TOKENS", max_tokens)
    audio = recorded(speech + bytes(32_000 * 3) + speech, "ogg")
    assert words(await whisper.transcribe(audio)) == f"{WORDS} {WORDS}"


@with_speech
@pytest.mark.parametrize("sound", ["silence", "tone", "noise"])
async def test_no_words_are_invented(whisper, sound):
    sounds = {
        "silence": bytes(96_000),
        "tone": tone(3),
        "noise": random.Random(1).randbytes(96_000),
    }
    with pytest.raises(VoiceError, match="no speech"):
        await whisper.transcribe(recorded(sounds[sound], "ogg"))
