"""Logs that follow a message from end to end, and hold neither its text nor any secret."""

import json
import logging
import sys
import traceback
from collections.abc import Iterable
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

from gateway.config.schema import LogSettings

message_key: ContextVar[str] = ContextVar("message_key", default="")

_OURS = ("adapters", "agent_core", "common", "gateway")
_REPEAT_AFTER = 300  # seconds, for a warning that keeps coming
_REMEMBERED = 1000


def set_up(
    settings: LogSettings, secrets: Iterable[str], *, quiet: bool, file: Path | None
) -> None:
    """In the terminal chat it is `quiet`, and at a keyboard it goes to a `file`."""
    as_json = settings.format == "json" or (settings.format == "auto" and not sys.stderr.isatty())
    handler = logging.FileHandler(file, "w", "utf-8") if file else logging.StreamHandler()
    handler.setFormatter(_Formatter(secrets, as_json=as_json and not quiet))
    handler.addFilter(_NoRepeats())
    # Below warnings, the libraries log URLs with tokens in them, and whole payloads.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # a skipped tick is by design
    level = "warning" if quiet and settings.level == "info" else settings.level
    for package in _OURS:
        logging.getLogger(package).setLevel(level.upper())


class _NoRepeats(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._logged: dict[object, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        fault = record.exc_info and record.exc_info[0]
        event = (record.getMessage(), message_key.get(), fault)
        if record.created < self._logged.get(event, 0) + _REPEAT_AFTER:
            return False
        if len(self._logged) >= _REMEMBERED:
            self._logged.clear()
        self._logged[event] = record.created
        return True


class _Formatter(logging.Formatter):
    def __init__(self, secrets: Iterable[str], *, as_json: bool) -> None:
        super().__init__()
        self._secrets = [secret for secret in secrets if len(secret) >= 8]
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        ours = record.name.startswith(_OURS)
        # A library's arguments, like an exception's text, may be somebody's words.
        text = record.getMessage() if ours else str(record.msg).partition("\n")[0]
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        text = text if ours else f"{record.name}: {text[:120]}"
        if record.exc_info and (error := record.exc_info[1]):
            frames = "".join(traceback.format_tb(error.__traceback__))
            text += f"\n{frames}{type(error).__module__}.{type(error).__name__}"
        at, key = datetime.fromtimestamp(record.created, UTC), message_key.get()
        if not self._as_json:
            about = f" [{key}]" if key else ""
            return f"{at.astimezone():%H:%M:%S} {record.levelname:7} {text}{about}"
        fields = {"time": at.isoformat(timespec="milliseconds"), "level": record.levelname.lower()}
        return json.dumps(fields | {"event": text} | ({"message": key} if key else {}))
