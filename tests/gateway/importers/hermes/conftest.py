import json
import sqlite3

import pytest

from agent_core.archive import messages
from agent_core.archive.connect import open_database
from common import files
from gateway.cli import importing
from gateway.config.home import Home
from gateway.config.secrets import NAMES

TABLES = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE sessions (id, source, user_id, session_key, chat_id, chat_type, thread_id,
    display_name, origin_json, parent_session_id, started_at, end_reason);
CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, timestamp,
    observed DEFAULT 0, active DEFAULT 1, compacted DEFAULT 0);
"""


class Hermes:
    """A home in the shape that Hermes Agent 0.19.0 writes, and the Rapport it moves to."""

    def __init__(self, folder, capsys):
        self.path, self.home = folder / ".hermes", Home(folder / "rapport")
        self.write("config.yaml", "timezone: Asia/Kolkata\n")
        self.database = sqlite3.connect(self.path / "state.db", isolation_level=None)
        self.database.executescript(TABLES)
        self.clock, self.capsys = 1_700_000_000, capsys

    def write(self, name, content):
        plain = isinstance(content, str | bytes)
        files.write_atomically(self.path / name, content if plain else json.dumps(content))

    def insert(self, table, **row):
        sql = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        self.database.execute(sql, tuple(row.values()))

    def session(self, user, chat=None, kind="dm", *, source="telegram", thread=None, **origin):
        self.clock += 1
        id, chat = f"s{self.clock}", chat or user
        last = thread or (None if kind == "dm" else user)
        self.insert(
            "sessions",
            id=id,
            source=source,
            user_id=user,
            session_key=":".join(filter(None, ("agent:main", source, kind, chat, last))),
            chat_id=chat,
            chat_type=kind,
            thread_id=thread,
            origin_json=json.dumps(origin),
            started_at=self.clock,
        )
        return id

    def say(self, session, text, role="user", **more):
        self.clock += 1
        row = {"session_id": session, "role": role, "content": text, "timestamp": self.clock}
        self.insert("messages", **row | more)
        return self.clock

    async def run_import(self, owner=None, *, dry_run=False, status=0):
        options = {"owner": owner, "dry_run": dry_run, "as_json": True}
        assert await importing.run(self.home, self.path, **options) == status
        report = json.loads(self.capsys.readouterr().out)
        report["left"] = {w: left["why"] for left in report["left_behind"] for w in left["what"]}
        return report

    async def archived(self, work, *arguments):
        archive = await open_database(self.home.path)
        try:
            return await archive.write(work, *arguments)
        finally:
            await archive.close()

    async def texts(self, audience):
        return [each.text for each in await self.archived(messages.select, audience, "TRUE")]


@pytest.fixture
def hermes(tmp_path, capsys, monkeypatch):
    for name in (*NAMES, "HERMES_HOME", "RAPPORT_DATABASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    made = Hermes(tmp_path, capsys)
    yield made
    made.database.close()
