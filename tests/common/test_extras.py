import shlex
import sys

from common.extras import install_command


def test_the_command_names_the_running_interpreter_whatever_its_path(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/srv/my bot/.venv/bin/python")
    words = shlex.split(install_command("voice"))
    assert words == [sys.executable, "-m", "pip", "install", "rapport-gateway[voice]"]
