"""Sets up logs that follow a message from end to end, and hold neither its text nor any secret."""

import json
import logging
import sys
import traceback
from collections.abc import Iterable
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

from gateway.config.schema import LogSettings

# The chat message that the current task is working on. Every log line names it.
message_key: ContextVar[str] = ContextVar("message_key", default="")

_OUR_PACKAGES = ("adapters", "agent_core", "common", "gateway")
_REPEAT_AFTER_SECONDS = 300  # for a warning that keeps coming
_MAX_REMEMBERED_WARNINGS = 1000
_MIN_SECRET_LENGTH = 8  # hiding a shorter one would also hide parts of ordinary words
_MAX_LIBRARY_TEXT = 120  # characters


def set_up(
    settings: LogSettings, secrets: Iterable[str], *, quiet: bool, file: Path | None
) -> None:
    """Configure logging for the whole process.

    Args:
        secrets: The values to hide wherever they appear.
        quiet: Write plain text, and leave out the `info` level, as suits the terminal chat.
        file: Where to write in place of standard error.
    """
    handler = logging.FileHandler(file, "w", "utf-8") if file else logging.StreamHandler()
    handler.setFormatter(_Formatter(secrets, as_json=_wants_json(settings) and not quiet))
    handler.addFilter(_RepeatFilter())
    # Below warnings, the libraries log URLs with tokens in them, and whole payloads.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # a skipped tick is by design

    level = "warning" if quiet and settings.level == "info" else settings.level
    for package in _OUR_PACKAGES:
        logging.getLogger(package).setLevel(level.upper())


def _wants_json(settings: LogSettings) -> bool:
    if settings.format == "auto":
        return not sys.stderr.isatty()
    return settings.format == "json"


class _RepeatFilter(logging.Filter):
    """Drops a warning or an error that was logged lately about the same chat message."""

    def __init__(self) -> None:
        super().__init__()
        self._last_logged: dict[object, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        error_type = record.exc_info[0] if record.exc_info else None
        event = (record.getMessage(), message_key.get(), error_type)
        if record.created < self._last_logged.get(event, 0) + _REPEAT_AFTER_SECONDS:
            return False
        if len(self._last_logged) >= _MAX_REMEMBERED_WARNINGS:
            self._last_logged.clear()
        self._last_logged[event] = record.created
        return True


class _Formatter(logging.Formatter):
    """Writes a record as text or JSON, without secrets or anything that may be somebody's words."""

    def __init__(self, secrets: Iterable[str], *, as_json: bool) -> None:
        super().__init__()
        self._secrets = [secret for secret in secrets if len(secret) >= _MIN_SECRET_LENGTH]
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        event = self._describe(record)
        if record.exc_info and record.exc_info[1]:
            event += "\n" + _format_traceback(record.exc_info[1])
        logged_at = datetime.fromtimestamp(record.created, UTC)
        key = message_key.get()

        if not self._as_json:
            line = f"{logged_at.astimezone():%H:%M:%S} {record.levelname:7} {event}"
            return f"{line} [{key}]" if key else line
        fields = {
            "time": logged_at.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": event,
        }
        if key:
            fields["message"] = key
        return json.dumps(fields)

    def _describe(self, record: logging.LogRecord) -> str:
        if record.name.startswith(_OUR_PACKAGES):
            return self._hide_secrets(record.getMessage())
        # A library's arguments and later lines may be somebody's words, so they are left out.
        first_line = str(record.msg).partition("\n")[0]
        text = self._hide_secrets(first_line)  # before the cut, which could halve a secret
        return f"{record.name}: {text[:_MAX_LIBRARY_TEXT]}"

    def _hide_secrets(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text


def _format_traceback(error: BaseException) -> str:
    """Return an exception's frames and type, but not its text, which may be somebody's words."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    return f"{frames}{type(error).__module__}.{type(error).__name__}"
