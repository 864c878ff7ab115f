"""The archive in PostgreSQL, for workers on several hosts."""

import contextlib
import functools
import hashlib
import queue
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from agent_core.archive.database import Database
from agent_core.archive.errors import ArchiveUnavailable, ArchiveUnusable
from agent_core.archive.transaction import Cursor, Tx

Connection = psycopg.Connection[tuple[Any, ...]]

STALL_SECONDS = 5  # the server ends a write whose worker is silent for this long
_LOCK_SECONDS = 15
# A host that vanishes is noticed in seconds. The URL may say otherwise.
_DEFAULTS = {
    "application_name": "rapport",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}
# libpq gives no error code for a failed connection.
_REFUSED = re.compile(r"authentication failed|no password|does not exist|pg_hba|permission denied")
_PASSING = (
    psycopg.OperationalError,
    psycopg.InterfaceError,
    errors.IdleInTransactionSessionTimeout,
    errors.ReadOnlySqlTransaction,  # a standby, during a failover
)
_DAMAGED = (errors.DataCorrupted, errors.IndexCorrupted)
_MARK = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|\?""")


def schema_name(profile: str) -> str:
    """A profile's schema. A name that SQL would alter gets a digest, so that none collide."""
    if re.fullmatch(r"[a-z0-9_]{0,40}", profile):
        return f"rapport_{profile}" if profile else "rapport"
    plain = re.sub(r"[^a-z0-9]", "_", profile.lower())[:40]
    return f"rapport_{plain}_{hashlib.sha256(profile.encode()).hexdigest()[:8]}"


@functools.lru_cache(maxsize=256)
def _with_placeholders(sql: str) -> str:
    return _MARK.sub(lambda found: "%s" if found[0] == "?" else found[0], sql.replace("%", "%%"))


class PostgresTx(Tx):
    dialect = "postgres"

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def execute(self, sql: str, parameters: Sequence[object]) -> Cursor:
        return self.connection.execute(_with_placeholders(sql), parameters)

    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        # Not executemany: the server does not time out a worker that stalls inside a pipeline.
        with self.connection.cursor() as cursor:
            for row in rows:
                cursor.execute(_with_placeholders(sql), row)


class PostgresDatabase(Database):
    dialect = "postgres"

    def __init__(self, url: str, profile: str = "") -> None:
        try:
            self._address: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url)
        except psycopg.ProgrammingError:
            # The library's own message quotes the URL, password and all.
            raise ArchiveUnusable(
                "database.url is not valid. Write it as postgresql://user:password@host/database,"
                " with any special characters in the password percent-encoded."
            ) from None
        super().__init__()
        self.schema = schema_name(profile)
        self._lock = int.from_bytes(hashlib.sha256(self.schema.encode()).digest()[:7])
        # At most one for each of the base class's threads.
        self._idle: queue.LifoQueue[Connection] = queue.LifoQueue()

    @contextlib.contextmanager
    def transaction(self, *, write: bool) -> Iterator[Tx]:
        begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        if write:
            begin = (
                "BEGIN ISOLATION LEVEL READ COMMITTED;"
                f" SET LOCAL idle_in_transaction_session_timeout = '{STALL_SECONDS}s';"
                f" SET LOCAL tcp_user_timeout = '{STALL_SECONDS}s';"  # stalled amid a long result
                f" SELECT pg_advisory_xact_lock({self._lock})"
            )
        with self._borrowed(begin) as connection:
            yield PostgresTx(connection)
            connection.commit()

    def _scrub(self) -> None:
        # This frees the rows' space for reuse. Only the operator can reach the log and backups.
        with self._borrowed("SELECT 1") as connection:
            listing = "SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = %s"
            tables = [name for (name,) in connection.execute(listing, [self.schema])]
            connection.execute(f"VACUUM (SKIP_LOCKED, TRUNCATE false) {', '.join(tables)}")

    def _disconnect(self) -> None:
        with contextlib.suppress(queue.Empty):
            while True:
                self._idle.get_nowait().close()

    @contextlib.contextmanager
    def _borrowed(self, opening: str) -> Iterator[Connection]:
        """A live connection on which `opening` has run."""
        with self._translated():
            connection = self._opened(opening)
            try:
                yield connection
            finally:
                self._give_back(connection)

    def _opened(self, opening: str) -> Connection:
        while True:
            try:
                connection, fresh = self._idle.get_nowait(), False
            except queue.Empty:
                connection, fresh = self._connect(), True
            try:
                connection.execute(opening, prepare=False)
            except psycopg.Error:
                # One that died while idle has done nothing yet, so another can take its place.
                died = connection.broken
                connection.close()
                if fresh or not died:
                    raise
            else:
                return connection

    def _give_back(self, connection: Connection) -> None:
        try:
            connection.rollback()
        except psycopg.Error:
            connection.close()
        else:
            self._idle.put(connection)

    def _connect(self) -> Connection:
        try:
            connection = psycopg.connect(autocommit=True, client_encoding="UTF8", **self._address)
        except psycopg.Error as error:
            if isinstance(error, psycopg.ProgrammingError) or _REFUSED.search(str(error)):
                raise ArchiveUnusable(self._explain(error, "Correct database.url.")) from None
            raise
        try:
            self._prepare(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _prepare(self, connection: Connection) -> None:
        if connection.info.parameter_status("server_encoding") not in ("UTF8", "SQL_ASCII"):
            raise ArchiveUnusable("Create the PostgreSQL database with ENCODING 'UTF8'.")
        connection.execute(
            f"SET search_path = {self.schema}; SET lock_timeout = '{_LOCK_SECONDS}s';"
            " SET jit = off; SET max_parallel_workers_per_gather = 0"
        )
        # An operator may make the schema for a role that has no right to.
        if connection.execute("SELECT current_schema()").fetchone() == (None,):
            connection.execute(
                f"SELECT pg_advisory_xact_lock({self._lock});"
                f" CREATE SCHEMA IF NOT EXISTS {self.schema}"
            )

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except _PASSING as error:
            advice = "Check that it is running, can be reached and has disk space."
            raise ArchiveUnavailable(self._explain(error, advice)) from None
        except errors.InsufficientPrivilege as error:
            advice = f"Grant the role CREATE on the database, or give it the schema {self.schema}."
            raise ArchiveUnusable(self._explain(error, advice)) from None
        except _DAMAGED as error:
            advice = "Restore a backup with `rapport restore`."
            raise ArchiveUnusable(self._explain(error, advice)) from None

    def _explain(self, error: psycopg.Error, advice: str) -> str:
        cause = str(error).partition("\n")[0].rstrip(".")
        if "@" in self._address.get("host", "")[1:]:  # the host is then part of the password
            cause, advice = "its address is unclear", "Write an @ in the password as %40."
        if password := self._address.get("password"):
            cause = cause.replace(password, "***")
        return f"Cannot use PostgreSQL: {cause}. {advice}"
