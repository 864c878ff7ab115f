"""The archive in PostgreSQL, for workers on several hosts.

Nothing is set on a connection for longer than one transaction. Behind a pooler such as PgBouncer,
the next transaction may run on another connection, and another client may get this one.
"""

import contextlib
import functools
import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from agent_core.archive.database import Database
from agent_core.archive.errors import ArchiveUnavailable, ArchiveUnusable
from agent_core.archive.postgres_pool import ConnectFailed, Connection, ConnectionPool
from agent_core.archive.transaction import Cursor, Tx
from common.i18n import tr

STALL_SECONDS = 5  # the server ends a write whose worker is silent for this long
_LOCK_TIMEOUT_SECONDS = 15
_LOCK_KEY_BYTES = 7  # so that the key fits a signed BIGINT
_MAX_PROFILE_LENGTH = 40  # PostgreSQL cuts a name off at 63 bytes
_PROFILE_HASH_LENGTH = 8

# With these, a host that vanishes is noticed in seconds. The URL may set other values.
_DEFAULT_OPTIONS = {
    "application_name": "rapport",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}

# libpq gives no error code for a failed connection, so a refusal is known by its words.
_REFUSAL = re.compile(
    r"authentication failed|no password|does not exist|pg_hba|permission denied"
    r"|no such database|no such user|unsupported startup parameter"  # from PgBouncer
)
_READ_ONLY_REFUSAL = "session is read-only"
_STATEMENT_POOLING_REFUSAL = "not allowed in statement pooling mode"
_TEMPORARY_ERRORS = (
    psycopg.OperationalError,
    psycopg.InterfaceError,
    errors.IdleInTransactionSessionTimeout,
)
_DAMAGE_ERRORS = (errors.DataCorrupted, errors.IndexCorrupted)

# A `?`, or else a string, quoted name or comment, inside which a `?` marks no parameter.
_MARK_OR_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|\?""")


def schema_name(profile: str) -> str:
    """Return a profile's schema. A name that SQL would alter gets a hash, so that none collide."""
    if not profile:
        return "rapport"
    plain = re.sub(r"[^a-z0-9]", "_", profile.lower())[:_MAX_PROFILE_LENGTH]
    if plain == profile:
        return f"rapport_{profile}"
    profile_hash = hashlib.sha256(profile.encode()).hexdigest()[:_PROFILE_HASH_LENGTH]
    return f"rapport_{plain}_{profile_hash}"


@functools.lru_cache(maxsize=256)
def _convert_placeholders(sql: str) -> str:
    """Rewrite a statement's `?` marks as psycopg's `%s`."""
    escaped = sql.replace("%", "%%")
    return _MARK_OR_QUOTED.sub(lambda match: "%s" if match[0] == "?" else match[0], escaped)


def _parse_url(url: str) -> dict[str, Any]:
    """Return libpq's connection options for a URL."""
    try:
        options = _DEFAULT_OPTIONS | conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        # The library's own message quotes the URL, password and all.
        message = tr(
            "database.url is not valid. Write it as postgresql://user:password@host/database,"
            " with any special characters in the password percent-encoded."
        )
        raise ArchiveUnusable(message) from None
    # Not for a single host: a pooler there may still report a promoted server as a standby.
    if "," in str(options.get("host")):
        options.setdefault("target_session_attrs", "read-write")
    return options


def _read_only_error() -> ArchiveUnavailable:
    return ArchiveUnavailable(
        tr(
            "Cannot use PostgreSQL: it is read-only, as a standby is. Unless a failover is under"
            " way, give database.url the primary's address, or list every host there."
        )
    )


class PostgresTx(Tx):
    """A transaction on a PostgreSQL connection."""

    dialect = "postgres"

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def execute(self, sql: str, parameters: Sequence[object]) -> Cursor:
        return self.connection.execute(_convert_placeholders(sql), parameters)

    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        # Not executemany: the server does not time out a worker that stalls inside a pipeline.
        with self.connection.cursor() as cursor:
            for row in rows:
                cursor.execute(_convert_placeholders(sql), row)


class PostgresDatabase(Database):
    """An archive in one schema of a PostgreSQL database. Each profile has a schema of its own."""

    dialect = "postgres"

    def __init__(self, url: str, profile: str = "") -> None:
        self._options = _parse_url(url)
        super().__init__()
        self.schema = schema_name(profile)
        schema_hash = hashlib.sha256(self.schema.encode()).digest()
        lock_key = int.from_bytes(schema_hash[:_LOCK_KEY_BYTES])
        # This lock makes writes run one at a time, across all the workers of a profile.
        self._take_write_lock = f"SELECT pg_advisory_xact_lock({lock_key})"
        self._settings = (
            f"SET LOCAL search_path = {self.schema};"
            f" SET LOCAL lock_timeout = '{_LOCK_TIMEOUT_SECONDS}s';"
            " SET LOCAL jit = off;"
            " SET LOCAL max_parallel_workers_per_gather = 0"
        )
        self._pool = ConnectionPool(
            self._options,
            size=self.THREADS,
            configure=self._check_connection,
        )

    @contextlib.contextmanager
    def transaction(self, *, write: bool) -> Iterator[Tx]:
        if write:
            begin = (
                f"BEGIN ISOLATION LEVEL READ COMMITTED; {self._settings};"
                f" SET LOCAL idle_in_transaction_session_timeout = '{STALL_SECONDS}s';"
                f" SET LOCAL tcp_user_timeout = '{STALL_SECONDS}s';"  # stalled amid a long result
                f" {self._take_write_lock}"
            )
        else:
            begin = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {self._settings}"
        with self._translate_errors(), self._pool.borrow(begin) as connection:
            yield PostgresTx(connection)
            connection.commit()

    def _scrub(self) -> None:
        # This frees the rows' space for reuse. Only the operator can reach the log and backups.
        with self._translate_errors(), self._pool.borrow() as connection:
            listing = "SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = %s"
            names = connection.execute(listing, [self.schema])
            tables = [f"{self.schema}.{name}" for (name,) in names]
            connection.execute(f"VACUUM (SKIP_LOCKED, TRUNCATE false) {', '.join(tables)}")

    def _disconnect(self) -> None:
        self._pool.close()

    def _check_connection(self, connection: Connection) -> None:
        """Refuse a new connection that cannot be used, and create the schema if it is missing."""
        if connection.info.parameter_status("server_encoding") not in ("UTF8", "SQL_ASCII"):
            raise ArchiveUnusable(tr("Create the PostgreSQL database with ENCODING 'UTF8'."))
        with connection.transaction():
            connection.execute(self._settings)
            if connection.execute("SHOW transaction_read_only").fetchone() == ("on",):
                raise _read_only_error()
            # Look first: an operator may have made the schema for a role that has no right to.
            if connection.execute("SELECT current_schema()").fetchone() == (None,):
                connection.execute(self._take_write_lock)
                connection.execute(f"CREATE SCHEMA IF NOT EXISTS {self.schema}")

    @contextlib.contextmanager
    def _translate_errors(self) -> Iterator[None]:
        """Raise the archive's own errors for the driver's. A fault in a query passes unchanged.

        The driver's error is never chained, since a traceback would print its text in full.
        """
        try:
            yield
        except ConnectFailed as failure:
            raise self._connection_error(failure.error) from None
        except errors.ReadOnlySqlTransaction:
            self._pool.reconnect()  # after a failover, the address leads to the new primary
            raise _read_only_error() from None
        except _TEMPORARY_ERRORS as error:
            if _STATEMENT_POOLING_REFUSAL in str(error):
                advice = tr("Set PgBouncer's `pool_mode = transaction`.")
                raise ArchiveUnusable(self._explain(error, advice)) from None
            raise self._outage(error) from None
        except errors.InsufficientPrivilege as error:
            advice = tr(
                "Grant the role CREATE on the database, or give it the schema {schema}.",
                schema=self.schema,
            )
            raise ArchiveUnusable(self._explain(error, advice)) from None
        except _DAMAGE_ERRORS as error:
            advice = tr("Restore a backup with `rapport restore`.")
            raise ArchiveUnusable(self._explain(error, advice)) from None

    def _connection_error(self, error: psycopg.Error) -> ArchiveUnusable | ArchiveUnavailable:
        if isinstance(error, psycopg.ProgrammingError) or _REFUSAL.search(str(error)):
            return ArchiveUnusable(self._explain(error, tr("Correct database.url.")))
        if _READ_ONLY_REFUSAL in str(error):
            return _read_only_error()
        return self._outage(error)

    def _outage(self, error: psycopg.Error) -> ArchiveUnavailable:
        advice = tr("Check that it is running, can be reached and has disk space.")
        return ArchiveUnavailable(self._explain(error, advice))

    def _explain(self, error: psycopg.Error, advice: str) -> str:
        """Return a message for the operator that gives the error's cause, without the password."""
        # After a bare @ in the password, the rest of it is taken for the host, which errors quote.
        # A host that starts with @ is an abstract socket.
        if "@" in self._options.get("host", "")[1:]:
            return tr(
                "Cannot use PostgreSQL: its address is unclear. Write an @ in the password as %40."
            )
        first_line, _, _ = str(error).partition("\n")
        cause = first_line.rstrip(".")
        if password := self._options.get("password"):
            cause = cause.replace(password, "***")
        return tr("Cannot use PostgreSQL: {cause}. {advice}", cause=cause, advice=advice)
