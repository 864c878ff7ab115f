"""Background work that loads the sentence model and keeps the messages' vectors up to date."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

from agent_core.archive import search_vectors
from agent_core.archive.database import Database
from agent_core.archive.errors import ArchiveUnavailable
from agent_core.settings import MemorySettings
from agent_core.threads import detached

log = logging.getLogger(__name__)

POLL_SECONDS = 2.0
RETRY_SECONDS = 600.0


class Encoder(Protocol):
    """Its methods block, and may be called from several threads."""

    model: str

    def encode(self, text: str) -> bytes:
        """Empty for a text that the model cannot read."""

    def likeness(self, query: bytes, vectors: Sequence[bytes]) -> list[float]: ...


def installed() -> bool:
    return all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub", "numpy")))


def load(model: str, home: Path) -> Encoder:
    from agent_core.search.onnx import OnnxEncoder

    return OnnxEncoder(model, home)


class Embedding:
    def __init__(
        self, archive: Database, home: Path, settings: Callable[[], MemorySettings]
    ) -> None:
        self._archive, self._home, self._settings = archive, home, settings
        self._loaded: Encoder | None = None

    @property
    def encoder(self) -> Encoder | None:
        """None until the chosen model is ready."""
        return self._loaded if self._loaded and self._loaded.model == self._wanted() else None

    async def run(self) -> None:
        while True:
            model, pause = self._wanted(), POLL_SECONDS
            try:
                await self.catch_up()
            except ArchiveUnavailable as error:
                log.warning("New messages are found by their words alone for now. %s", error)
                pause *= 10
            except Exception as error:  # noqa: BLE001 - the model's libraries share no error type
                log.warning(
                    "Cannot use the model %s, so search goes by words alone (%s: %s). Check"
                    " memory.semantic_model and the way to the model hub, or set"
                    " memory.semantic to false.",
                    *(model, type(error).__name__, error),
                )
                pause = RETRY_SECONDS
            until = time.monotonic() + pause
            while time.monotonic() < until and self._wanted() == model:
                await asyncio.sleep(POLL_SECONDS)

    async def catch_up(self) -> None:
        """Load the model if need be, and make every vector that is missing."""
        if not self.encoder:
            self._loaded = None
            if model := self._wanted():
                loaded = await detached("search-model", partial(load, model, self._home))
                await self._archive.write(search_vectors.adopt, model)
                self._loaded = loaded
                log.info("Search by meaning is on, with %s.", model)
        while (encoder := self.encoder) and (
            batch := await self._archive.read(search_vectors.pending)
        ).texts:
            made = [await asyncio.to_thread(encoder.encode, text) for _, text in batch.texts]
            await self._archive.write(search_vectors.save, encoder.model, batch, made)

    def _wanted(self) -> str | None:
        settings = self._settings()
        return settings.semantic_model if settings.semantic else None
