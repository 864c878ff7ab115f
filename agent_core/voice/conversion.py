"""Conversion of a Whisper model from the format of Transformers to that of CTranslate2.

faster-whisper loads only the second format, while `voice.model` names models in the first, as
OpenAI and most fine-tuners publish them. CTranslate2's own converter needs PyTorch and
Transformers, which are several times the size of the whole `voice` extra.

CTranslate2 describes a model as a tree of "specs". It has no types for them, hence the `Any`.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy
from ctranslate2.specs import WhisperSpec
from numpy.typing import NDArray
from safetensors import safe_open

SOURCE_FILES = ["config.json", "generation_config.json", "tokenizer.json", "model.safetensors"]

_TIMESTAMPS_PER_SECOND = 50


def convert_model(source: Path, target: Path) -> None:
    """Convert the `SOURCE_FILES` in `source` to a model with 8-bit weights in a new folder."""
    config = json.loads((source / "config.json").read_bytes())
    if config.get("model_type") != "whisper":
        raise ValueError("it is not a Whisper model")

    spec = WhisperSpec(
        num_encoder_layers=config["encoder_layers"],
        num_encoder_heads=config["encoder_attention_heads"],
        num_decoder_layers=config["decoder_layers"],
        num_decoder_heads=config["decoder_attention_heads"],
    )
    _Checkpoint(source / "model.safetensors").copy_to(spec)
    spec.register_vocabulary(_read_vocabulary(source / "tokenizer.json", config["vocab_size"]))

    generation = json.loads((source / "generation_config.json").read_bytes())
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())

    spec.validate()
    spec.optimize(quantization="int8")
    target.mkdir()
    spec.save(str(target))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")


def _read_vocabulary(path: Path, size: int) -> list[str]:
    """Return the model's `size` tokens, in the order of their ids."""
    tokenizer = json.loads(path.read_bytes())
    token_ids = tokenizer["model"]["vocab"]
    for added_token in tokenizer["added_tokens"]:
        token_ids[added_token["content"]] = added_token["id"]
    tokens = sorted(token_ids, key=token_ids.get)

    # Older tokenizers leave out the timestamp tokens, which come last.
    missing = size - len(tokens)
    timestamps = [f"<|{step / _TIMESTAMPS_PER_SECOND:.2f}|>" for step in range(missing)]
    return tokens + timestamps


class _Checkpoint:
    """A model's tensors under their Transformers names, and where each belongs in a spec."""

    def __init__(self, path: Path) -> None:
        self._tensors: dict[str, NDArray[Any]] = {}
        reader: Any = safe_open(path, framework="numpy")
        with reader:
            # Reading all tensors in one call would hold the GIL, and so the bot, for seconds.
            for name in reader.offset_keys():
                self._tensors[name.removeprefix("model.")] = reader.get_tensor(name)

    def copy_to(self, spec: Any) -> None:
        """Fill in every weight of a `WhisperSpec`."""
        self._copy_linear(spec.encoder.conv1, "encoder.conv1")
        self._copy_linear(spec.encoder.conv2, "encoder.conv2")
        self._copy_stack(spec.encoder, "encoder")

        # The decoder's input and output share one matrix.
        embeddings = self._tensors["decoder.embed_tokens.weight"]
        spec.decoder.embeddings.weight = embeddings
        spec.decoder.projection.weight = embeddings
        self._copy_stack(spec.decoder, "decoder")
        for index, layer in enumerate(spec.decoder.layer):
            self._copy_cross_attention(layer.attention, f"decoder.layers.{index}.encoder_attn")

    def _copy_stack(self, spec: Any, name: str) -> None:
        """Copy the parts that the encoder and the decoder both have."""
        spec.position_encodings.encodings = self._tensors[f"{name}.embed_positions.weight"]
        self._copy_layer_norm(spec.layer_norm, f"{name}.layer_norm")
        for index, layer in enumerate(spec.layer):
            layer_name = f"{name}.layers.{index}"
            self._copy_self_attention(layer.self_attention, f"{layer_name}.self_attn")
            self._copy_layer_norm(layer.ffn.layer_norm, f"{layer_name}.final_layer_norm")
            self._copy_linear(layer.ffn.linear_0, f"{layer_name}.fc1")
            self._copy_linear(layer.ffn.linear_1, f"{layer_name}.fc2")

    def _copy_self_attention(self, spec: Any, name: str) -> None:
        query_key_value, output = spec.linear
        self._copy_layer_norm(spec.layer_norm, f"{name}_layer_norm")
        self._copy_linear(query_key_value, f"{name}.q_proj", f"{name}.k_proj", f"{name}.v_proj")
        self._copy_linear(output, f"{name}.out_proj")

    def _copy_cross_attention(self, spec: Any, name: str) -> None:
        query, key_value, output = spec.linear
        self._copy_layer_norm(spec.layer_norm, f"{name}_layer_norm")
        self._copy_linear(query, f"{name}.q_proj")
        self._copy_linear(key_value, f"{name}.k_proj", f"{name}.v_proj")
        self._copy_linear(output, f"{name}.out_proj")

    def _copy_layer_norm(self, spec: Any, name: str) -> None:
        spec.gamma = self._tensors[f"{name}.weight"]
        spec.beta = self._tensors[f"{name}.bias"]

    def _copy_linear(self, spec: Any, *names: str) -> None:
        """Copy one layer, or fuse several into one."""
        weights = [self._tensors[f"{name}.weight"] for name in names]
        # Whisper's key projections have no bias.
        zero_bias = numpy.zeros(len(weights[0]), dtype=weights[0].dtype)
        biases = [self._tensors.get(f"{name}.bias", zero_bias) for name in names]
        spec.weight = numpy.concatenate(weights)
        spec.bias = numpy.concatenate(biases)
