"""The config of a running bot, which follows the file as it is edited."""

import os
from typing import NamedTuple

from common.files import find
from common.i18n import error_text, tr
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import load_config


class _FileVersion(NamedTuple):
    """Saving a file changes at least one of these."""

    inode: int
    size: int
    modified_at: int
    changed_at: int


class LiveConfig:
    """Keeps the last good config, and reloads it when config.yaml changes.

    `current` is that config. `problem` says what is wrong with the file now, and is empty if
    nothing is.
    """

    def __init__(self, home: Home) -> None:
        self.home = home
        self._path = home.config_file
        self._version = self._read_version()
        self.current = load_config(home)
        self.problem = ""

    def refresh(self) -> bool:
        """Reload the file if it changed, and return whether it did.

        This is cheap enough to call for every message.
        """
        version = self._read_version()
        if version == self._version:
            return False
        self._version = version
        if version is None:
            # An editor in the middle of saving looks like this, and the defaults let nobody in.
            self.problem = tr(
                "{path} is gone or empty. Restart Rapport to use the defaults.", path=self._path
            )
            return True
        try:
            self.current = load_config(self.home)
        except ConfigError as error:
            self.problem = error_text(error)
        else:
            self.problem = ""
        return True

    def _read_version(self) -> _FileVersion | None:
        """Return the file's version, or None if the file is missing or empty."""
        try:
            status = self._stat()
        except OSError:
            return None
        if status.st_size == 0:
            return None
        return _FileVersion(
            inode=status.st_ino,
            size=status.st_size,
            modified_at=status.st_mtime_ns,
            changed_at=status.st_ctime_ns,
        )

    def _stat(self) -> os.stat_result:
        try:
            return self._path.stat()
        except FileNotFoundError:  # it may be there in another letter case
            self._path = find(self.home.config_file)
            return self._path.stat()
