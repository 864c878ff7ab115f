"""Runs a small ONNX sentence model. This is the only module that needs the `semantic` extra."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError
from huggingface_hub.utils.tqdm import disable_progress_bars
from tokenizers import Tokenizer

_TOKENIZER_FILES = ("tokenizer.json",)
_WEIGHTS_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")  # best first
_CACHE_FOLDER = ".cache/search"
_MAX_TOKENS = 128
_MAX_CHARACTERS = 2000
_INT8_MAX = 127  # a vector is stored as one signed byte for each dimension

# A model counts as multilingual if it finds that these two sentences mean the same.
_ENGLISH_SAMPLE = "The dog is asleep in the garden."
_CHINESE_SAMPLE = "狗在花园里睡觉。"
_SAME_MEANING_COSINE = 0.6


class OnnxEncoder:
    """An `Encoder` that runs on the CPU.

    Args:
        model: A folder, taken from the home if it is relative, or a name on the model hub.
        home: The bot's home, which holds the downloads.
    """

    def __init__(self, model: str, home: Path) -> None:
        self.model = model
        self._tokenizer = Tokenizer.from_file(_find_file(model, home, _TOKENIZER_FILES))
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.no_padding()

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # replies need the other cores
        weights = _find_file(model, home, _WEIGHTS_FILES)
        self._session = onnxruntime.InferenceSession(
            weights, options, providers=["CPUExecutionProvider"]
        )
        self._input_names = [model_input.name for model_input in self._session.get_inputs()]

        (cosine,) = self.cosines(self._embed(_ENGLISH_SAMPLE), [self._embed(_CHINESE_SAMPLE)])
        self._is_multilingual = cosine > _SAME_MEANING_COSINE

    def encode(self, text: str) -> bytes:
        """Return a text's vector, which is empty if the model cannot read the text."""
        text = text[:_MAX_CHARACTERS]
        return self._embed(text) if self._can_read(text) else b""

    def cosines(self, query: bytes, vectors: Sequence[bytes]) -> list[float]:
        """Return the cosine between the query's vector and each of the others."""
        packed = np.frombuffer(b"".join([query, *vectors]), np.int8)
        matrix = packed.reshape(-1, len(query)).astype(np.float32)  # the query is the first row
        lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix)).clip(min=1)
        products = np.einsum("ij,j->i", matrix, matrix[0])  # `@` would wake a pool of threads
        cosines = products / lengths / lengths[0]
        return list(cosines[1:].tolist())

    def _can_read(self, text: str) -> bool:
        letters = [character for character in text if character.isalpha()]
        if self._is_multilingual:
            return bool(letters)
        # To an English model, all that is written in another script looks much alike.
        ascii_letters = sum(letter.isascii() for letter in letters)
        return ascii_letters > len(letters) / 2

    def _embed(self, text: str) -> bytes:
        """Return the mean of the tokens' vectors, scaled to fill the range of a signed byte."""
        token_ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        possible_inputs = {
            "input_ids": token_ids,
            "attention_mask": np.ones_like(token_ids),
            "token_type_ids": np.zeros_like(token_ids),
        }
        inputs = {name: possible_inputs[name] for name in self._input_names}
        hidden_states, *_ = self._session.run(None, inputs)
        mean = hidden_states[0].mean(axis=0)
        largest = abs(mean).max() or 1
        return bytes(np.rint(mean * _INT8_MAX / largest).astype(np.int8))


def _find_file(model: str, home: Path, names: Sequence[str]) -> str:
    """Return the path of the first of these files that the model has."""
    folder = home / Path(model).expanduser()
    if not folder.is_dir():
        return _download(model, names, cache=home / _CACHE_FOLDER)
    for name in names:
        if (folder / name).is_file():
            return str(folder / name)
    raise FileNotFoundError(f"{folder} has no {' or '.join(names)}")


def _download(model: str, names: Sequence[str], *, cache: Path) -> str:
    """Return the path of the first of these files. The hub is asked only if none is cached."""
    disable_progress_bars()  # they would break up the log
    failures = []
    for offline in (True, False):
        for name in names:
            try:
                return str(hf_hub_download(model, name, cache_dir=cache, local_files_only=offline))
            except EntryNotFoundError as error:
                failures.append(error)
    raise failures[-1]
