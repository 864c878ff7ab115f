"""Telegram, on the Bot API with long polling."""

import sys

# If they are installed, the library loads httpx's command line and the ciphers of Telegram
# Passport. Neither is used here, and together they take about 12 MB.
_UNUSED = [
    name for name in ("httpx._main", "cryptography.hazmat.backends") if name not in sys.modules
]
sys.modules.update(dict.fromkeys(_UNUSED))  # type: ignore[arg-type]  # None fails the import
try:
    import telegram  # noqa: F401
finally:
    for _name in _UNUSED:
        del sys.modules[_name]
