"""Says how to install one of Rapport's optional groups of packages."""

import shlex
import sys


def install_command(extra: str) -> str:
    """Return the command for this very environment. After `make run`, plain `pip` is another's."""
    return shlex.join([sys.executable, "-m", "pip", "install", f"rapport-gateway[{extra}]"])
