"""The home's cache of Whisper models, each downloaded and converted once."""

import hashlib
import tempfile
from pathlib import Path

from huggingface_hub import snapshot_download

from agent_core.voice.conversion import SOURCE_FILES, convert_model


def prepare_model(name: str, home: Path) -> Path:
    """Return the folder of the converted model, downloading and converting it if it is missing.

    `name` is a model's name on Hugging Face, or a folder, which starts from the home if relative.
    """
    source = home / Path(name).expanduser()
    cache = home / ".cache" / "voice"
    # Homes already hold models under these names. The hash tells `a/whisper` from `b/whisper`.
    name_hash = hashlib.sha256(name.encode()).hexdigest()[:8]
    cached_model = cache / f"{source.name}-{name_hash}"
    if cached_model.is_dir():
        return cached_model

    cache.mkdir(parents=True, exist_ok=True)
    # The model is built aside and renamed, so that a crash cannot leave half of one in its place.
    with tempfile.TemporaryDirectory(dir=cache, prefix="unfinished-") as scratch:
        if not source.is_dir():
            source = Path(scratch, "downloaded")
            snapshot_download(name, local_dir=source, allow_patterns=SOURCE_FILES)
        converted_model = Path(scratch, "converted")
        convert_model(source, converted_model)
        try:
            converted_model.rename(cached_model)
        except OSError:
            # It is no failure if another process has put the same model there meanwhile.
            if not cached_model.is_dir():
                raise
    return cached_model
