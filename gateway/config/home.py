"""The folder that holds one bot: its settings, secrets, notes and archive."""

import contextlib
import fcntl
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from gateway.config.errors import ConfigError


@dataclass(frozen=True)
class Home:
    path: Path
    profile: str = ""

    @property
    def config_file(self) -> Path:
        return self.path / "config.yaml"

    @property
    def env_file(self) -> Path:
        return self.path / ".env"

    @property
    def archive_file(self) -> Path:
        return self.path / "archive.db"

    def refuse_root(self) -> None:
        """Files that root made here would lock the bot's own user out."""
        locks = self.path.glob(".*.lock") if os.geteuid() == 0 else ()
        if owner := max((lock.stat().st_uid for lock in locks), default=0):
            raise ConfigError(
                f"The bot in {self.path} runs as user {owner}. Run this as that user, not as "
                f"root: sudo -u '#{owner}' env RAPPORT_HOME=… rapport …"
            )

    def prepare(self) -> None:
        """Make the folder, private, unless it is there; and make sure that it can be written."""
        try:
            if self.profile and self.path.parent.name == "profiles":
                self.path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not os.access(self.path, os.R_OK | os.W_OK | os.X_OK):
                raise self._unwritable("Permission denied")
            found = self.path.stat()
            # A mounted volume may be another user's, and a shared folder is not ours to close.
            if found.st_uid == os.geteuid() and found.st_mode & 0o7 in (0o1, 0o4, 0o5):
                self.path.chmod(0o700)
        except FileExistsError:
            raise self._unwritable("it is a file") from None
        except OSError as error:
            raise self._unwritable(error.strerror) from None

    @contextlib.contextmanager
    def editing(self) -> Iterator[None]:
        """Keep other processes from changing config.yaml or .env meanwhile."""
        try:
            with self._lock(".edit.lock") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
        except OSError as error:
            raise self._unwritable(error.strerror) from None

    @contextlib.contextmanager
    def occupied(self, *, alone: bool = False) -> Iterator[None]:
        """Workers share a home, and a restore needs it alone. A kill frees the lock."""
        with self._lock(".run.lock") as lock:
            try:
                fcntl.flock(lock, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ConfigError(
                    f"Rapport is running in {self.path}. Stop it first."
                    if alone
                    else f"A backup is being restored to {self.path}. Start Rapport after that."
                ) from None
            yield

    @contextlib.contextmanager
    def chatting(self) -> Iterator[None]:
        """The terminal is one conversation, so a second chat would get the first one's replies."""
        with self._lock(".chat.lock") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ConfigError("`rapport chat` is open elsewhere. Close that one.") from None
            yield

    def others(self) -> list["Home"]:
        """The other profiles beside this one."""
        root = self.path.parent.parent if self.profile else self.path
        named = [Home(path, path.name) for path in sorted(root.glob("profiles/*")) if path.is_dir()]
        return [home for home in (Home(root), *named) if home.profile != self.profile]

    def _lock(self, name: str) -> TextIO:
        self.prepare()
        try:
            return os.fdopen(os.open(self.path / name, os.O_CREAT | os.O_RDWR, 0o600))
        except OSError as error:
            raise self._unwritable(f"{name}: {error.strerror}") from None

    def _unwritable(self, cause: str | None) -> ConfigError:
        return ConfigError(
            f"Cannot write to {self.path}: {cause}. Give this user a folder there with room "
            "to spare, or set RAPPORT_HOME to another."
        )


def locate(profile: str | None = None) -> Home:
    typed = os.environ.get("RAPPORT_HOME", "").strip() or "~/.rapport"
    try:
        root = Path(typed).expanduser().absolute()
    except RuntimeError:
        raise ConfigError(f"Cannot tell where {typed} is. Set RAPPORT_HOME to a folder.") from None
    name = (profile or "").strip().lower()
    if name in ("", "default"):
        return Home(root)
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,31}", name):
        raise ConfigError(
            f"{profile!r} cannot name a profile. Use up to 32 letters, digits, - and _, "
            "starting with a letter or digit."
        )
    return Home(root / "profiles" / name, name)
