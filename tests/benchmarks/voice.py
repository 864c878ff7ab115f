"""What it costs to transcribe speech: `python -m tests.benchmarks.voice [--model NAME]`.

The Flite synthesiser reads the Zen of Python aloud. This needs the `voice` extra, the `flite`
program, Linux, and the network for the model.
"""

import argparse
import asyncio
import difflib
import re
import resource
import subprocess
import sys
import tempfile
import wave
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from agent_core.settings import VoiceSettings
from agent_core.voice.transcriber import Transcriber


def words_of(text):
    return re.findall(r"[a-z']+", text.lower())


def count_errors(spoken, heard):
    """Count the words that were changed, dropped or added."""
    steps = difflib.SequenceMatcher(a=spoken, b=heard, autojunk=False).get_opcodes()
    return sum(
        max(spoken_end - spoken_start, heard_end - heard_start)
        for kind, spoken_start, spoken_end, heard_start, heard_end in steps
        if kind != "equal"
    )


def transcribe(recording, model):
    """Return the words, and this process's CPU seconds and peak megabytes."""
    transcriber = Transcriber(lambda: VoiceSettings(model=model), recording.parent)
    text = asyncio.run(transcriber.transcribe(recording.read_bytes()))
    used = resource.getrusage(resource.RUSAGE_SELF)
    return text, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=VoiceSettings().model)
    model = parser.parse_args().model
    zen = subprocess.check_output([sys.executable, "-m", "this"], text=True)
    spoken = words_of(zen)
    with tempfile.TemporaryDirectory(prefix="rapport-voice-") as home:
        recording = Path(home, "speech.wav")
        subprocess.run(["flite", "-voice", "slt", "-t", zen, "-o", recording], check=True)
        with wave.open(str(recording)) as sound:
            print(f"{sound.getnframes() / sound.getframerate():.0f} s, {len(spoken)} words")
        for run in ("The first run, which converts the model", "A later run"):
            with ProcessPoolExecutor(1) as new_process:
                result = new_process.submit(transcribe, recording, model).result()
            text, cpu_seconds, megabytes = result
            errors = count_errors(spoken, words_of(text))
            print(f"{run}: {cpu_seconds:.0f} s of CPU, {megabytes:.0f} MB, {errors} errors")


if __name__ == "__main__":
    main()
