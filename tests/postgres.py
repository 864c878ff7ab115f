"""A real PostgreSQL for the tests: RAPPORT_TEST_POSTGRES_URL, or a throw-away server."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from agent_core.archive.connect import open_database
from tests.forwarding import free_port

PASSWORD = "hush-4711"


def programs():
    """The folder that holds the server's programs, if there is one."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return Path(found).resolve().parent if found else None


def url_at(*ports):
    hosts = ",".join(f"127.0.0.1:{port}" for port in ports)
    return f"postgresql://rapport:{PASSWORD}@{hosts}/postgres"


class Server:
    def __init__(self, folder):
        self.folder = folder
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        self.port = free_port()
        self.url = url_at(self.port)
        if self.user:
            shutil.chown(folder, self.user)

    def write(self, name, text):
        """Put a file in the folder, which the server's user can read under any umask."""
        (self.folder / name).write_text(text)
        if self.user:
            shutil.chown(self.folder / name, self.user)

    def create(self):
        self.write("password", PASSWORD)
        options = ("--username=rapport", "--pwfile=password", "--auth=password", "--no-sync")
        self._run("initdb", *options, "--encoding=UTF8", "--locale=C")

    def copy(self, primary):
        """Replace the data with the primary's, so that this server starts as its standby."""
        shutil.rmtree(self.folder / "data", ignore_errors=True)
        options = ("--write-recovery-conf", "--checkpoint=fast", "--no-sync")
        self._run("pg_basebackup", *options, f"--dbname={primary.url}")

    def promote(self):
        self._run("pg_ctl", "promote", "--wait")

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=fast")

    def _run(self, program, *arguments):
        command = [programs() / program, *arguments, "-D", self.folder / "data"]
        done = subprocess.run(command, cwd=self.folder, user=self.user, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()


@contextlib.contextmanager
def running(*, standby_of=None):
    """A server of the caller's own, which it may stop and start."""
    if not programs():
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory(prefix="rapport-postgres-") as folder:
        server = Server(Path(folder))
        if standby_of:
            server.copy(standby_of)
        else:
            server.create()
        server.start()
        try:
            yield server
        finally:
            if (server.folder / "data/postmaster.pid").exists():
                server.stop()


@pytest.fixture(scope="session")
def postgres_server_url():
    pytest.importorskip("psycopg", reason="the `postgres` extra is not installed")
    if url := os.environ.get("RAPPORT_TEST_POSTGRES_URL"):
        yield url
    else:
        with running() as server:
            yield server.url


@pytest.fixture
def postgres_url(postgres_server_url):
    """An empty database."""
    import psycopg

    name = f"rapport_test_{uuid.uuid4().hex}"
    parts = urlsplit(postgres_server_url)
    with psycopg.connect(postgres_server_url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield f"{parts.scheme}://{parts.netloc}/{name}?{parts.query}".rstrip("?")
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgres"])
def any_database_url(request):
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else None


@pytest.fixture
async def any_archive(home, any_database_url):
    database = await open_database(home, any_database_url)
    yield database
    await database.close()
