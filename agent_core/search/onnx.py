"""A small ONNX sentence model. The only module that needs the `semantic` extra."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from huggingface_hub.utils.tqdm import disable_progress_bars
from tokenizers import Tokenizer

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_MAX_TOKENS = 128
_MAX_CHARACTERS = 2000
_TRANSLATION, _SAME = ("The dog is asleep in the garden.", "狗在花园里睡觉。"), 0.6
_LEVELS = 127  # a vector is stored as one signed byte a dimension


class OnnxEncoder:
    def __init__(self, model: str, home: Path) -> None:
        """`model` is a folder, from the home if relative, or a name on the model hub."""
        self.model = model
        self._tokenizer = Tokenizer.from_file(_fetch(model, home, ["tokenizer.json"]))
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.no_padding()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # replies need the other cores
        self._network = onnxruntime.InferenceSession(
            _fetch(model, home, _WEIGHTS), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [given.name for given in self._network.get_inputs()]
        english, chinese = map(self._run, _TRANSLATION)
        self._multilingual = self.likeness(english, [chinese])[0] > _SAME

    def encode(self, text: str) -> bytes:
        # To an English model, all that is written in another script looks much alike.
        text = text[:_MAX_CHARACTERS]
        letters = [self._multilingual or letter.isascii() for letter in text if letter.isalpha()]
        return self._run(text) if 2 * sum(letters) > len(letters) else b""

    def _run(self, text: str) -> bytes:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        known = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        states = self._network.run(None, {name: known[name] for name in self._inputs})[0][0]
        mean = states.mean(axis=0)
        return bytes(np.rint(mean * _LEVELS / (abs(mean).max() or 1)).astype(np.int8))

    def likeness(self, query: bytes, vectors: Sequence[bytes]) -> list[float]:
        """The cosine between the query and each vector."""
        rows = np.frombuffer(b"".join([query, *vectors]), np.int8).reshape(-1, len(query))
        matrix = rows.astype(np.float32)
        lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix)).clip(min=1)
        products = np.einsum("ij,j->i", matrix, matrix[0])  # `@` would wake a pool of threads
        return list((products / lengths / lengths[0])[1:].tolist())


def _fetch(model: str, home: Path, names: Sequence[str]) -> str:
    """The first of these files that the model has. The hub is asked only if none is here."""
    folder, cache = home / Path(model).expanduser(), home / ".cache/search"
    if folder.is_dir():
        for name in names:
            if (folder / name).is_file():
                return str(folder / name)
        raise FileNotFoundError(f"{folder} has no {' or '.join(names)}")
    disable_progress_bars()  # they would break up the log
    failures = []
    for offline in (True, False):
        for name in names:
            try:
                return str(hf_hub_download(model, name, cache_dir=cache, local_files_only=offline))
            except EntryNotFoundError as error:
                failures.append(error)
    raise failures[-1]
