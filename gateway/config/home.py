"""The home, which is the folder that holds one bot's settings, secrets, notes and archive."""

import contextlib
import fcntl
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from common.i18n import compose, tr
from gateway.config.errors import ConfigError

_DEFAULT_HOME = "~/.rapport"
_PROFILE_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,31}")
_ROOT_USER = 0
_PRIVATE_FOLDER = 0o700
_PRIVATE_FILE = 0o600


@dataclass(frozen=True)
class Home:
    """A home knows where one bot's files are, and holds the locks that guard them."""

    path: Path
    profile: str = ""  # the default profile has no name

    @property
    def profile_name(self) -> str:
        """What `--profile` and messages call it."""
        return self.profile or "default"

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
        """Refuse to run as root in another user's home, since root's files would lock them out."""
        if os.geteuid() != _ROOT_USER:
            return
        owners = [lock.stat().st_uid for lock in self.path.glob(".*.lock")]
        owner = max(owners, default=_ROOT_USER)
        if owner != _ROOT_USER:
            raise ConfigError(
                tr(
                    "The bot in {path} runs as user {owner}. Run this as that user, not as "
                    "root: sudo -u '#{owner}' env RAPPORT_HOME=… rapport …",
                    path=self.path,
                    owner=owner,
                )
            )

    def prepare(self) -> None:
        """Create the folder if it is missing, make it private, and check that it is writable."""
        try:
            if self.profile and self.path.parent.name == "profiles":
                self._default_path.mkdir(mode=_PRIVATE_FOLDER, parents=True, exist_ok=True)
            self.path.mkdir(mode=_PRIVATE_FOLDER, parents=True, exist_ok=True)
            if not os.access(self.path, os.R_OK | os.W_OK | os.X_OK):
                raise self._cannot_write(tr("Permission denied"))
            self._make_private()
        except FileExistsError:
            raise self._cannot_write(tr("it is a file")) from None
        except OSError as error:
            raise self._cannot_write(error.strerror) from None

    @contextlib.contextmanager
    def editing(self) -> Iterator[None]:
        """Keep other processes from changing config.yaml or .env meanwhile."""
        try:
            with self._open_lock(".edit.lock") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
        except OSError as error:
            raise self._cannot_write(error.strerror) from None

    @contextlib.contextmanager
    def occupied(self, *, alone: bool = False) -> Iterator[None]:
        """Mark the home as in use. Workers share it, and a restore needs it alone.

        The lock is freed even if the process is killed.
        """
        if alone:
            mode = fcntl.LOCK_EX
            refusal = tr("Rapport is running in {path}. Stop it first.", path=self.path)
        else:
            mode = fcntl.LOCK_SH
            refusal = tr(
                "A backup is being restored to {path}. Start Rapport after that.", path=self.path
            )
        with self._lock_or_refuse(".run.lock", mode, refusal):
            yield

    @contextlib.contextmanager
    def chatting(self) -> Iterator[None]:
        """Allow one terminal chat at a time, since a second would get the first one's replies."""
        refusal = tr("`rapport chat` is open elsewhere. Close that one.")
        with self._lock_or_refuse(".chat.lock", fcntl.LOCK_EX, refusal):
            yield

    def others(self) -> list["Home"]:
        """Return the homes of the other profiles, the default one included."""
        homes = [Home(self._default_path)]
        for path in sorted(self._default_path.glob("profiles/*")):
            if path.is_dir():
                homes.append(Home(path, profile=path.name))
        return [home for home in homes if home.profile != self.profile]

    @property
    def _default_path(self) -> Path:
        """Return the default profile's folder, which holds the others under `profiles/`."""
        return self.path.parent.parent if self.profile else self.path

    def _make_private(self) -> None:
        status = self.path.stat()
        is_ours = status.st_uid == os.geteuid()  # a mounted volume may be another user's
        is_shared = status.st_mode & stat.S_IWOTH  # a folder like /tmp is not ours to close
        is_open = status.st_mode & (stat.S_IROTH | stat.S_IXOTH)
        if is_ours and is_open and not is_shared:
            self.path.chmod(_PRIVATE_FOLDER)

    @contextlib.contextmanager
    def _lock_or_refuse(self, name: str, mode: int, refusal: str) -> Iterator[None]:
        with self._open_lock(name) as lock:
            try:
                fcntl.flock(lock, mode | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ConfigError(refusal) from None
            yield

    def _open_lock(self, name: str) -> TextIO:
        self.prepare()
        try:
            descriptor = os.open(self.path / name, os.O_CREAT | os.O_RDWR, _PRIVATE_FILE)
        except OSError as error:
            cause = compose("{name}: {cause}", name=name, cause=error.strerror)
            raise self._cannot_write(cause) from None
        return os.fdopen(descriptor)

    def _cannot_write(self, cause: str | None) -> ConfigError:
        return ConfigError(
            tr(
                "Cannot write to {path}: {cause}. Give this user a folder there with room "
                "to spare, or set RAPPORT_HOME to another.",
                path=self.path,
                cause=cause,
            )
        )


def locate_home(profile: str | None = None) -> Home:
    """Return the home of a profile, or the default one, going by RAPPORT_HOME."""
    typed = os.environ.get("RAPPORT_HOME", "").strip() or _DEFAULT_HOME
    try:
        root = Path(typed).expanduser().absolute()
    except RuntimeError:
        raise ConfigError(
            tr("Cannot tell where {path} is. Set RAPPORT_HOME to a folder.", path=typed)
        ) from None
    name = (profile or "").strip().lower()
    if name in ("", "default"):
        return Home(root)
    if not _PROFILE_NAME.fullmatch(name):
        raise ConfigError(
            tr(
                "{name} cannot name a profile. Use up to 32 letters, digits, - and _, "
                "starting with a letter or digit.",
                name=repr(profile),
            )
        )
    return Home(root / "profiles" / name, profile=name)
