"""Adding a platform is adding one folder: nothing in the gateway names it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import adapters

ROOT = Path(adapters.__file__).parents[1]

DESCRIPTION = """
from adapters.platform import Option, Platform, Token


def create_adapter(settings):
    from adapters.pigeon.adapter import PigeonAdapter

    return PigeonAdapter(settings.tokens["PIGEON_KEY"], settings.options["loft"])


PLATFORM = Platform(
    name="pigeon",
    title="Pigeon",
    create_adapter=create_adapter,
    command_prefix=".",
    tokens=(Token("PIGEON_KEY", pattern=r"coo-\\w+"),),
    setup_instructions="Ask at the loft.",
    options=(Option("loft", int, default=1),),
    has_roles=True,
    user_id_pattern=r"@\\w+:\\w+",
)
"""

ADAPTER = """
from tests.fakes.instant import Instant


class PigeonAdapter(Instant):
    platform = "pigeon"

    def __init__(self, key, loft):
        super().__init__()
        self.name = f"{key} of loft {loft}"

    async def open(self):
        return self.name
"""

OPERATOR = """
import getpass, json, sys, types
from pathlib import Path

from adapters import registry
from adapters.messages import Sender
from gateway.cli.setup.bots import BotSetup
from gateway.cli.setup.keyboard import Keyboard
from gateway.config.home import Home
from gateway.config.reading import load_config
from gateway.config.secrets import load_secrets, read_env
from gateway.platforms import catalog

home = Home(Path(sys.argv[1]))
answers = ["coo-secret", ""]
sys.stdin = types.SimpleNamespace(isatty=lambda: True)
getpass.getpass = lambda question: answers.pop(0)
BotSetup(home, Keyboard()).run(always_ask=False)

config, secrets = load_config(home), load_secrets(home)
print(json.dumps({
    "saved": read_env(home),
    "on": [secrets.has_bot, secrets.has_token_for("pigeon"), secrets.has_token_for("slack")],
    "adapters": {name: one.name for name, one in catalog.configured(config, secrets).items()},
    "roles": config.platforms.pigeon.allow_roles,
    "prefix": registry.reader_for("pigeon", "en").command_prefix,
    "account": [registry.is_account("pigeon:@a:b"), Sender.from_account("pigeon:@a:b").id],
}))
"""


def test_a_new_folder_is_a_new_platform(tmp_path):
    shutil.copytree(ROOT / "adapters", tmp_path / "adapters")
    folder = tmp_path / "adapters" / "pigeon"
    folder.mkdir()
    (folder / "__init__.py").write_text(DESCRIPTION)
    (folder / "adapter.py").write_text(ADAPTER)
    home = tmp_path / "bot"
    home.mkdir()
    (home / "config.yaml").write_text("platforms:\n  pigeon: {loft: 7, allow_roles: [5]}\n")

    shown = subprocess.check_output(
        [sys.executable, "-c", OPERATOR, str(home)],
        cwd=tmp_path,
        env={"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)]), "HOME": str(tmp_path)},
        text=True,
    )

    assert "  Pigeon    Ask at the loft." in shown
    assert "coo-secret of loft 7" in shown
    assert json.loads(shown.splitlines()[-1]) == {
        "saved": {"PIGEON_KEY": "coo-secret"},
        "on": [True, True, False],
        "adapters": {"pigeon": "coo-secret of loft 7"},
        "roles": ["5"],
        "prefix": ".",
        "account": [True, "@a:b"],
    }
