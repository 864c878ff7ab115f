"""Hermes's state.db: who spoke in which chat, and the rows of what was said."""

import contextlib
import json
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from adapters.messages import Chat, Sender
from common.files import UnreadableFile
from gateway.importers.hermes.source import PLATFORMS, dig, text

Row = dict[str, Any]
TERMINAL = Sender("terminal", "local")


class Transcript(NamedTuple):
    """A session, with those that Hermes continued it in after compressing it."""

    ids: list[str]
    source: str
    chat: Chat | None  # None if it cannot be told who could read it
    sender: Sender | None  # who began it
    shared: bool  # several people spoke in it


class State:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def transcripts(self) -> list[Transcript]:
        found: dict[str, Transcript] = {}
        compressed: dict[str, Transcript] = {}
        for row in self._rows("SELECT * FROM sessions ORDER BY started_at, rowid"):
            earlier = compressed.get(row.get("parent_session_id") or "")
            transcript = _transcript(row)
            if (
                earlier
                and earlier.source == row["source"]
                and transcript.chat in (None, earlier.chat)
            ):
                transcript = earlier
                earlier.ids.append(row["id"])
            else:
                found[row["id"]] = transcript
            if row.get("end_reason") == "compression":
                compressed[row["id"]] = transcript
        return list(found.values())

    def messages(self, transcript: Transcript) -> Iterator[Row]:
        """What people and the assistant said, but for what was undone."""
        sql = "SELECT * FROM messages WHERE session_id = ? AND role IN ('user', 'assistant')"
        for id in transcript.ids:
            rows = self._rows(f"{sql} ORDER BY id", id)
            yield from (row for row in rows if row.get("active") != 0 or row.get("compacted"))

    def _rows(self, sql: str, *parameters: object) -> Iterator[Row]:
        return map(dict, self._connection.execute(sql, parameters))


@contextlib.contextmanager
def opened(path: Path) -> Iterator[State]:
    """Even a reader makes SQLite write beside a database that has a log, so that one is copied."""
    log = path.with_name(f"{path.name}-wal")
    with tempfile.TemporaryDirectory(prefix="rapport-") as scratch:
        address = f"{path.as_uri()}?immutable=1"
        if log.exists():
            before = [file.stat().st_mtime_ns for file in (path, log)]
            for file in (path, log):
                shutil.copyfile(file, Path(scratch, file.name))
            if before != [file.stat().st_mtime_ns for file in (path, log)]:
                raise UnreadableFile(f"{path} changed while it was being read. Stop Hermes.")
            address = Path(scratch, path.name).as_uri()
        try:
            with contextlib.closing(sqlite3.connect(address, uri=True)) as connection:
                connection.row_factory = sqlite3.Row
                connection.text_factory = lambda raw: raw.decode(errors="replace")
                yield State(connection)
        except sqlite3.DatabaseError as error:
            raise UnreadableFile(f"Cannot read {path}: {error}. Check it in Hermes.") from None


def _transcript(row: Row) -> Transcript:
    platform, ids = text(row.get("source")), [row["id"]]
    if platform in ("cli", "tui"):
        return Transcript(
            ids, platform, Chat(TERMINAL.platform, TERMINAL.id, True), TERMINAL, False
        )
    try:
        origin = json.loads(row.get("origin_json") or "{}")
    except ValueError:
        origin = {}

    def field(name: str) -> str:
        return text(row.get(name)) or text(dig(origin, name))

    user, id, kind, thread = map(field, ("user_id", "chat_id", "chat_type", "thread_id"))
    workspace = field("scope_id") or field("guild_id")
    # Hermes also calls a Slack chat among several people a "dm".
    direct = kind == "dm" and (platform != "slack" or id.startswith("D"))
    if kind == "thread":
        id, thread = field("parent_chat_id"), id
    needs_workspace = platform == "slack" or (platform == "discord" and not direct)
    if (
        platform not in PLATFORMS
        or not (user and id and kind)
        or (needs_workspace and not workspace)
    ):
        return Transcript(ids, platform, None, None, False)
    # Hermes does not note whether a Discord thread is private. Those that it opens itself are not.
    private = kind == "thread" and not dig(origin, "auto_thread_created")
    chat = Chat(platform, id, direct, thread, workspace, private_thread=private)
    name = field("user_name") or (field("display_name") if direct else "")
    sender = Sender(platform, user, name, workspace if platform == "slack" else "")
    # A session of one person's own has their id at the end of its key. Threads are shared.
    own = key.endswith(f":{user}") if (key := field("session_key")) else not thread and kind != "dm"
    return Transcript(ids, platform, chat, sender, shared=not (direct or own))
