"""Keeps a library from loading a heavy package for a feature that Rapport does not use."""

import contextlib
import sys
from collections.abc import Iterator


@contextlib.contextmanager
def without(*packages: str) -> Iterator[None]:
    """Have the imports in a block find some optional packages missing. Later imports find them.

    Other threads would find them missing too, so use this only while the program starts.
    """
    hidden = [name for name in packages if name not in sys.modules]
    for name in hidden:
        sys.modules[name] = None  # type: ignore[assignment]  # Python's mark of a missing module
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
