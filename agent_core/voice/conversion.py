"""Whisper as its makers publish it, into CTranslate2's format.

CTranslate2's own converter needs PyTorch and Transformers, which are many times the whole extra.
"""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy
from ctranslate2.specs import WhisperSpec
from huggingface_hub import snapshot_download
from safetensors import safe_open

_FILES = ["config.json", "generation_config.json", "tokenizer.json", "model.safetensors"]


def converted(name: str, home: Path) -> Path:
    """`name` is a folder, from the home if relative, or a name on the hub, which is asked once."""
    source = home / Path(name).expanduser()
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    ready = home / ".cache" / "voice" / f"{source.name}-{digest}"
    if ready.is_dir():
        return ready
    ready.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=ready.parent, prefix="unfinished-") as scratch:
        if not source.is_dir():
            source = Path(scratch, "downloaded")
            snapshot_download(name, local_dir=source, allow_patterns=_FILES)
        _convert(source, made := Path(scratch, "made"))
        try:
            made.rename(ready)
        except OSError:
            if not ready.is_dir():  # else another process was quicker
                raise
    return ready


def _convert(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_bytes())
    if config.get("model_type") != "whisper":
        raise ValueError("it is not a Whisper model")
    sizes = ("layers", "attention_heads")
    spec = WhisperSpec(*(config[f"{half}_{n}"] for half in ("encoder", "decoder") for n in sizes))
    _fill(spec, dict(_tensors(source / "model.safetensors")))

    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    known = tokenizer["model"]["vocab"] | {t["content"]: t["id"] for t in tokenizer["added_tokens"]}
    tokens = sorted(known, key=known.__getitem__)
    # Older tokenizers leave out the timestamps, which come last, 20 ms apart.
    tokens += [f"<|{step / 50:.2f}|>" for step in range(config["vocab_size"] - len(tokens))]
    spec.register_vocabulary(tokens)
    generation = json.loads((source / "generation_config.json").read_bytes())
    spec.config.suppress_ids = generation["suppress_tokens"]
    spec.config.suppress_ids_begin = generation["begin_suppress_tokens"]
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values())

    spec.validate()
    spec.optimize(quantization="int8")
    target.mkdir()
    spec.save(str(target))
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")


def _tensors(path: Path) -> Iterator[tuple[str, Any]]:
    """One by one: reading them all in one call holds the GIL, and so the loop, for seconds."""
    weights: Any = safe_open(path, "numpy")
    with weights as file:
        for name in file.offset_keys():
            yield name, file.get_tensor(name)


def _fill(spec: Any, tensors: dict[str, Any]) -> None:
    def linear(layer: Any, *names: str) -> None:
        """Several names make one fused layer. Keys have no bias."""
        weights = [tensors[f"model.{name}.weight"] for name in names]
        zeros = numpy.zeros(len(weights[0]), weights[0].dtype)
        layer.weight = numpy.concatenate(weights)
        layer.bias = numpy.concatenate([tensors.get(f"model.{name}.bias", zeros) for name in names])

    def norm(layer: Any, name: str) -> None:
        layer.gamma, layer.beta = tensors[f"model.{name}.weight"], tensors[f"model.{name}.bias"]

    def attention(block: Any, name: str, *fusions: str) -> None:
        norm(block.layer_norm, f"{name}_layer_norm")
        for layer, fused in zip(block.linear, fusions, strict=True):
            linear(layer, *(f"{name}.{part}_proj" for part in fused.split()))

    for name, half in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        half.position_encodings.encodings = tensors[f"model.{name}.embed_positions.weight"]
        norm(half.layer_norm, f"{name}.layer_norm")
        for index, layer in enumerate(half.layer):
            at = f"{name}.layers.{index}"
            attention(layer.self_attention, f"{at}.self_attn", "q k v", "out")
            if name == "decoder":
                attention(layer.attention, f"{at}.encoder_attn", "q", "k v", "out")
            norm(layer.ffn.layer_norm, f"{at}.final_layer_norm")
            linear(layer.ffn.linear_0, f"{at}.fc1")
            linear(layer.ffn.linear_1, f"{at}.fc2")
    linear(spec.encoder.conv1, "encoder.conv1")
    linear(spec.encoder.conv2, "encoder.conv2")
    embeddings = tensors["model.decoder.embed_tokens.weight"]
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = embeddings
