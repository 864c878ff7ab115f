"""Reads Hermes's state.db: who spoke in which chat, and the messages as Hermes stored them."""

import contextlib
import json
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from adapters import registry
from adapters.messages import Chat, Sender
from agent_core.archive.messages import Role
from common.files import UnreadableFile
from common.i18n import tr
from common.ids import AccountId
from gateway.importers.hermes.source import PLATFORMS
from gateway.importers.hermes.values import as_text, lookup, text_at
from gateway.queues.items import Origin

TERMINAL_USER = Sender(registry.TERMINAL, "local")

_TERMINAL_CHAT = Chat(registry.TERMINAL, TERMINAL_USER.id, direct=True)
_TERMINAL_SOURCES = ("cli", "tui")

# A row by column name. Queries select every column, since they vary with Hermes's version.
_Row = dict[str, Any]


class Transcript(NamedTuple):
    """A session, together with those that Hermes continued it in after compressing it."""

    session_ids: list[str]
    source: str  # Hermes's name for the platform
    origin: Origin | None  # its chat and who began it; None if its readers cannot be told
    is_shared: bool = False  # several people spoke in it


class StoredMessage(NamedTuple):
    """A row of Hermes's `messages` table."""

    role: Role
    content: object
    timestamp: object  # Unix seconds, in a sound row
    is_overheard: bool


class StateDatabase:
    """An open state.db."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def read_transcripts(self) -> list[Transcript]:
        """Return every transcript, oldest first."""
        by_first_session: dict[str, Transcript] = {}
        by_compressed_session: dict[str, Transcript] = {}
        for row in self._select("SELECT * FROM sessions ORDER BY started_at, rowid"):
            transcript = _SessionRow(row).as_transcript()
            parent = by_compressed_session.get(row.get("parent_session_id") or "")
            if parent and _continues(transcript, parent):
                parent.session_ids.append(row["id"])
                transcript = parent
            else:
                by_first_session[row["id"]] = transcript
            if row.get("end_reason") == "compression":
                by_compressed_session[row["id"]] = transcript
        return list(by_first_session.values())

    def read_messages(self, transcript: Transcript) -> Iterator[StoredMessage]:
        """Yield what people and the assistant said in a transcript, except what was undone."""
        query = (
            "SELECT * FROM messages WHERE session_id = ? AND role IN ('user', 'assistant')"
            " ORDER BY id"
        )
        for session_id in transcript.session_ids:
            for row in self._select(query, session_id):
                was_undone = row.get("active") == 0 and not row.get("compacted")
                if was_undone:
                    continue
                yield StoredMessage(
                    role=row["role"],
                    content=row.get("content"),
                    timestamp=row.get("timestamp"),
                    is_overheard=bool(row.get("observed")),
                )

    def _select(self, query: str, *parameters: object) -> Iterator[_Row]:
        return map(dict, self._connection.execute(query, parameters))


@contextlib.contextmanager
def open_read_only(path: Path) -> Iterator[StateDatabase]:
    """Open a state.db without writing anything beside it.

    Raises:
        UnreadableFile: It is damaged, or Hermes is writing to it.
    """
    write_ahead_log = path.with_name(f"{path.name}-wal")
    with tempfile.TemporaryDirectory(prefix="rapport-") as scratch:
        # Even a reader makes SQLite write beside a database that has a log, so that one is copied.
        if write_ahead_log.exists():
            uri = _copy_database(path, write_ahead_log, Path(scratch)).as_uri()
        else:
            uri = f"{path.as_uri()}?immutable=1"
        try:
            with contextlib.closing(sqlite3.connect(uri, uri=True)) as connection:
                connection.row_factory = sqlite3.Row
                connection.text_factory = lambda raw: raw.decode(errors="replace")
                yield StateDatabase(connection)
        except sqlite3.DatabaseError as error:
            raise UnreadableFile(
                tr("Cannot read {path}: {error}. Check it in Hermes.", path=path, error=error)
            ) from None


def list_origins(transcripts: list[Transcript]) -> list[Origin]:
    """Return the chat and first speaker of each transcript where they are known."""
    return [transcript.origin for transcript in transcripts if transcript.origin]


def senders_by_account(transcripts: list[Transcript]) -> dict[AccountId, Sender]:
    """Return everybody who began a transcript, each as they were in their latest one."""
    return {origin.sender.account: origin.sender for origin in list_origins(transcripts)}


def sender_in(chat: Chat, user_id: str, name: str = "") -> Sender:
    """Return a user of a chat, with its workspace if user ids belong to one on that platform."""
    has_workspace = registry.describe(chat.platform).users_have_workspace
    workspace = chat.workspace if has_workspace else ""
    return Sender(chat.platform, user_id, name=name, workspace=workspace)


def _copy_database(database: Path, write_ahead_log: Path, folder: Path) -> Path:
    originals = (database, write_ahead_log)
    modified_before = [file.stat().st_mtime_ns for file in originals]
    for file in originals:
        shutil.copyfile(file, folder / file.name)
    modified_after = [file.stat().st_mtime_ns for file in originals]
    if modified_after != modified_before:
        raise UnreadableFile(
            tr("{path} changed while it was being read. Stop Hermes.", path=database)
        )
    return folder / database.name


def _continues(child: Transcript, parent: Transcript) -> bool:
    """Say whether a session carries on in its parent's chat. It often names no chat itself."""
    if child.source != parent.source:
        return False
    if child.origin is None:
        return True
    return parent.origin is not None and child.origin.chat == parent.origin.chat


class _SessionRow:
    """A row of Hermes's `sessions` table. A fact may be in a column, or in its `origin_json`."""

    def __init__(self, row: _Row) -> None:
        self._row = row
        self._platform = as_text(row.get("source"))
        self._details: object
        try:
            self._details = json.loads(row.get("origin_json") or "{}")
        except ValueError:
            self._details = {}

    def as_transcript(self) -> Transcript:
        """Return the transcript that this session begins."""
        session_ids = [self._row["id"]]
        if self._platform in _TERMINAL_SOURCES:
            return Transcript(session_ids, self._platform, Origin(_TERMINAL_CHAT, TERMINAL_USER))

        chat = self._find_chat()
        user_id = self._field("user_id")
        if chat is None or not user_id:
            return Transcript(session_ids, self._platform, origin=None)
        name = self._field("user_name")
        if not name and chat.direct:
            name = self._field("display_name")
        return Transcript(
            session_ids=session_ids,
            source=self._platform,
            origin=Origin(chat, sender_in(chat, user_id, name)),
            is_shared=self._is_shared(chat, user_id),
        )

    def _find_chat(self) -> Chat | None:
        """Return the session's chat, or None if the row says too little to tell who can read it."""
        platform = self._platform
        chat_type = self._field("chat_type")
        chat_id = self._field("chat_id")
        thread = self._field("thread_id")
        workspace = self._field("scope_id") or self._field("guild_id")
        # Hermes also calls a Slack chat among several people a "dm".
        is_direct = chat_type == "dm" and (platform != "slack" or chat_id.startswith("D"))
        is_private_thread = False
        if chat_type == "thread":
            thread = chat_id
            chat_id = self._field("parent_chat_id")
            # Hermes does not note whether a Discord thread is private. Those it opens are not.
            is_private_thread = not lookup(self._details, "auto_thread_created")

        if platform not in PLATFORMS or not chat_id or not chat_type:
            return None
        needs_workspace = platform == "slack" or (platform == "discord" and not is_direct)
        if needs_workspace and not workspace:
            return None
        return Chat(
            platform=platform,
            id=chat_id,
            direct=is_direct,
            thread=thread,
            workspace=workspace,
            private_thread=is_private_thread,
        )

    def _is_shared(self, chat: Chat, user_id: str) -> bool:
        if chat.direct:
            return False
        # A session of one person's own has their id at the end of its key.
        if session_key := self._field("session_key"):
            return not session_key.endswith(f":{user_id}")
        # With no key, Hermes's default holds: threads and Slack's group "dm" chats are shared.
        return bool(chat.thread) or self._field("chat_type") == "dm"

    def _field(self, name: str) -> str:
        return as_text(self._row.get(name)) or text_at(self._details, name)
