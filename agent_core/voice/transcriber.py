"""The transcriber, which turns voice messages into text, one at a time and off the event loop."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from agent_core.settings import VoiceSettings
from agent_core.threads import detached
from agent_core.voice.errors import VoiceError
from common.backoff import BACKGROUND_BACKOFF
from common.extras import install_command
from common.i18n import tr

if TYPE_CHECKING:
    from agent_core.voice.whisper import Whisper

__all__ = ["Transcriber", "VoiceError", "is_installed"]

_MEGABYTE = 2**20
MAX_BYTES = 64 * _MEGABYTE
MAX_WAITING = 32  # recordings, each of which is held in memory

_EXTRA_MODULES = ("av", "ctranslate2", "faster_whisper", "huggingface_hub", "safetensors")

log = logging.getLogger(__name__)


def is_installed() -> bool:
    """Return whether the `voice` extra is installed, without importing any of it."""
    return all(find_spec(module) for module in _EXTRA_MODULES)


class Transcriber:
    """Transcribes recordings with the model that the current settings name."""

    def __init__(self, settings: Callable[[], VoiceSettings], home: Path) -> None:
        self._settings = settings
        self._home = home
        self._waiting = 0
        self._lock = threading.Lock()  # held for a whole recording; guards the loader too
        self._loader: _ModelLoader | None = None

    async def transcribe(self, audio: bytes) -> str:
        """Return the words of a recording, or raise `VoiceError` to tell the sender why not.

        The first call downloads the model.
        """
        self._check_can_accept(audio)
        settings = self._settings()
        cancelled = threading.Event()

        def wait_and_listen() -> str:
            with self._lock:
                if cancelled.is_set():
                    return ""  # nobody is waiting for the result
                return self._listen(audio, settings, cancelled)

        self._waiting += 1
        try:
            return await detached("voice", wait_and_listen)
        finally:
            self._waiting -= 1
            cancelled.set()  # a thread cannot be killed, so it is asked to stop

    def _check_can_accept(self, audio: bytes) -> None:
        if not is_installed():
            # The command names a path on the host, so it is not for the chat.
            log.warning("To hear voice messages, run `%s` and restart.", install_command("voice"))
            raise VoiceError(
                tr(
                    "I can't listen to voice messages yet, so please type it. Whoever runs me can "
                    "install `rapport-gateway[voice]` to turn them on. My log has the command."
                )
            )
        if len(audio) > MAX_BYTES:
            raise VoiceError(
                tr(
                    "That recording is over {megabytes} MB. Send a shorter one.",
                    megabytes=MAX_BYTES // _MEGABYTE,
                )
            )
        if self._waiting >= MAX_WAITING:
            raise VoiceError(
                tr("I have too many voice messages waiting. Type it, or try again soon.")
            )

    def _listen(self, audio: bytes, settings: VoiceSettings, cancelled: threading.Event) -> str:
        """Decode and transcribe a recording. This blocks, and needs the lock."""
        from agent_core.voice.audio import decode

        samples = decode(audio, settings.max_length)
        if self._loader is None or self._loader.name != settings.model:
            self._loader = _ModelLoader(settings.model, self._home)
        model = self._loader.load()

        passages = []
        for passage in model.transcribe(samples):
            if cancelled.is_set():
                break
            passages.append(passage)
        text = "".join(passages).strip()
        if not text:
            raise VoiceError(tr("I heard no speech in that recording. Try again, or type it."))
        return text


@dataclass
class _ModelLoader:
    """Loads one model when it is first needed, and backs off while that fails."""

    name: str
    home: Path
    model: "Whisper | None" = None
    failures: int = 0
    retry_at: float = 0.0

    def load(self) -> "Whisper":
        """Return the model, or raise `VoiceError` if it cannot be loaded for now."""
        if self.model is None and time.monotonic() >= self.retry_at:
            self._try_to_load()
        if self.model is None:
            raise VoiceError(
                tr(
                    "My speech model is not available, so please type it. "
                    "Whoever runs me will find the reason in the log."
                )
            )
        return self.model

    def _try_to_load(self) -> None:
        try:
            from agent_core.voice.whisper import Whisper

            self.model = Whisper(self.name, self.home)
        except Exception as error:  # noqa: BLE001 (the model's libraries share no error type)
            log.error("Cannot load voice.model %r: %s: %s", self.name, type(error).__name__, error)
            self.failures += 1
            self.retry_at = time.monotonic() + BACKGROUND_BACKOFF.delay(self.failures)
