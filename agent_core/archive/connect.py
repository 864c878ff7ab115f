"""Opens the archive that a bot is set up for. A database's driver is imported only if used."""

from pathlib import Path

from agent_core.archive.database import Database
from agent_core.archive.errors import ArchiveUnusable
from agent_core.archive.schema import migrate
from common.extras import install_command
from common.i18n import tr


async def open_database(home: Path, url: str | None = None, profile: str = "") -> Database:
    """Open and migrate the archive: PostgreSQL at `url`, or else `archive.db` in the home."""
    database = _postgres(url, profile) if url else _sqlite(home / "archive.db")
    try:
        await database.write(migrate)
    except BaseException:
        await database.close()
        raise
    return database


def _sqlite(path: Path) -> Database:
    from agent_core.archive.sqlite import SqliteDatabase

    return SqliteDatabase(path)


def _postgres(url: str, profile: str) -> Database:
    try:
        from agent_core.archive.postgres import PostgresDatabase
    except ModuleNotFoundError:
        raise ArchiveUnusable(
            tr(
                "database.url needs the `postgres` extra: {command}",
                command=install_command("postgres"),
            )
        ) from None
    return PostgresDatabase(url, profile)
