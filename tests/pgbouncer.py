"""A real PgBouncer in transaction mode, in front of one of the tests' own PostgreSQL servers."""

import contextlib
import shutil
import socket
import subprocess
import time

import pytest

from tests.forwarding import free_port
from tests.postgres import PASSWORD, url_at

SETTINGS = """
[databases]
postgres = host=127.0.0.1 port={server_port}

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
pool_mode = {mode}
default_pool_size = {connections}
server_round_robin = 1
server_login_retry = 0.1
"""


@contextlib.contextmanager
def running(server, *, connections, mode="transaction"):
    """Yield its URL. All clients take turns on so many connections to the server."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if not program:
        pytest.skip("PgBouncer is not installed")
    port = free_port()
    settings = SETTINGS.format(
        server_port=server.port, port=port, mode=mode, connections=connections
    )
    server.write("pgbouncer.ini", settings)
    server.write("users.txt", f'"rapport" "{PASSWORD}"\n')
    command = [program, "pgbouncer.ini"]  # pytest shows its log if the test fails
    with subprocess.Popen(command, cwd=server.folder, user=server.user) as process:
        try:
            while not is_listening(port):
                assert process.poll() is None, "PgBouncer did not start"
                time.sleep(0.01)
            yield url_at(port)
        finally:
            process.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
