"""The config of a running bot, which follows the file."""

from common.files import find
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import load_config

Stamp = tuple[int, ...] | None


class LiveConfig:
    """`current` is the last good config. `problem` says what is wrong with the file now."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self._path = home.config_file
        self._stamp = self._look()
        self.current = load_config(home)
        self.problem = ""

    def refresh(self) -> bool:
        """True if the file changed. Cheap enough to call for every message."""
        stamp = self._look()
        if stamp == self._stamp:
            return False
        self._stamp = stamp
        if stamp is None:
            # An editor in the middle of saving looks like this; the defaults would lock all out.
            self.problem = f"{self._path} is gone or empty. Restart Rapport to use the defaults."
            return True
        try:
            self.current, self.problem = load_config(self.home), ""
        except ConfigError as error:
            self.problem = str(error)
        return True

    def _look(self) -> Stamp:
        try:
            try:
                found = self._path.stat()
            except FileNotFoundError:
                self._path = find(self.home.config_file)
                found = self._path.stat()
        except OSError:
            return None
        stamp = (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
        return stamp if found.st_size else None
