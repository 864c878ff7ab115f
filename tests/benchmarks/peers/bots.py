"""How each bot is set up and started. All that it stores goes in the folder that it is given."""

import json
import os
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.peers.servers import PEERS_MODEL
from tests.fakes.model import KEY
from tests.fakes.telegram import TOKEN
from tests.forwarding import free_port
from tests.world import ADMIN, PROGRAM

ROOT = Path(__file__).parents[3]
LAUNCHERS = Path(__file__).parent / "launchers"


class Launch(NamedTuple):
    command: list
    env: dict


def write_json(file, content):
    """JSON is also YAML, so this writes every bot's config."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(content, indent=1))


class Rapport:
    name = "Rapport"

    def source_files(self):
        packages = ("adapters", "agent_core", "common", "gateway")
        return [file for package in packages for file in (ROOT / package).rglob("*.py")]

    def set_up(self, folder, url):
        home = folder / "home"
        config = {
            "platforms": {"telegram": {"api_url": url, "allow": "everyone", "admins": [ADMIN]}},
            "limits": {"messages_per_minute": 100_000},
            "health": {"port": 0},
        }
        write_json(home / "config.yaml", config)
        env = {
            "PATH": os.defpath,
            "PYTHONPATH": str(ROOT),
            "RAPPORT_HOME": str(home),
            "HF_HUB_OFFLINE": "1",
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": url,
            "TELEGRAM_BOT_TOKEN": TOKEN,
        }
        return Launch([*PROGRAM, "run"], env)


class Peer:
    """A bot in a virtual environment of its own, in the folder of the peers."""

    name: str
    distribution: str

    def __init__(self, peers):
        self.venv = peers.absolute() / self.name.lower()
        self.python = self.venv / "bin/python"
        self.search_path = f"{self.venv / 'bin'}:{os.defpath}"

    def source_files(self):
        packages = [str(folder) for folder in self.venv.glob("lib/python*/site-packages")]
        (installed,) = metadata.distributions(name=self.distribution, path=packages)
        return [file.locate() for file in installed.files if file.suffix == ".py"]


class Nanobot(Peer):
    name = "nanobot"
    distribution = "nanobot-ai"

    def set_up(self, folder, url):
        agent = {
            "workspace": str(folder / ".nanobot/workspace"),
            "provider": "anthropic",
            "model": PEERS_MODEL,
            "timezone": "UTC",
            "dream": {"enabled": False},
        }
        telegram = {"enabled": True, "token": TOKEN, "allowFrom": ["*"], "streaming": False}
        config = {
            "agents": {"defaults": agent},
            "providers": {"anthropic": {"apiKey": KEY, "apiBase": url}},
            "channels": {"websocket": {"enabled": False}, "telegram": telegram},
            "transcription": {"enabled": False},
            "gateway": {"host": "127.0.0.1", "port": free_port(), "heartbeat": {"enabled": False}},
            "tools": {"restrictToWorkspace": True},
        }
        config_file = folder / ".nanobot/config.json"
        write_json(config_file, config)
        env = {
            "PATH": self.search_path,
            "TELEGRAM_API_URL": url,
            "NANOBOT_TUI_NO_DOWNLOAD": "1",
            "PIP_NO_INDEX": "1",
            "UV_OFFLINE": "1",
        }
        arguments = ["gateway", "--foreground", "--config", config_file]
        return Launch([self.python, LAUNCHERS / "run_nanobot.py", *arguments], env)


class Hermes(Peer):
    name = "Hermes"
    distribution = "hermes-agent"

    _WINDOW = 200_000  # tokens
    # Its downloads, and its extra calls to the model for titles and for reviewing its memory.
    _SWITCHED_OFF = {
        "streaming": {"enabled": False},
        "display": {"platforms": {"telegram": {"streaming": False}}},
        "auxiliary": {"title_generation": {"enabled": False}},
        "memory": {"nudge_interval": 0},
        "skills": {"creation_nudge_interval": 0},
        "onboarding": {"profile_build": "off"},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
        "model_catalog": {"enabled": False},
        "curator": {"enabled": False},
        "kanban": {"dispatch_in_gateway": False},
        "lsp": {"enabled": False},
        "stt": {"enabled": False},
    }

    def set_up(self, folder, url):
        home = folder / ".hermes"
        addresses = {"base_url": f"{url}/bot", "base_file_url": f"{url}/file/bot"}
        config = {
            "_config_version": 33,
            "model": {
                "provider": "anthropic",
                "default": PEERS_MODEL,
                "base_url": f"{url}/anthropic",
                "context_length": self._WINDOW,
            },
            "platforms": {"telegram": {"enabled": True, "extra": addresses}},
            "terminal": {"cwd": str(folder / "work")},
        }
        write_json(home / "config.yaml", config | self._SWITCHED_OFF)
        self._fill_model_caches(home)
        env = {
            "PATH": self.search_path,
            "HERMES_HOME": str(home),
            "ANTHROPIC_API_KEY": "sk-ant-api-loopback",  # it takes other forms for OAuth tokens
            "ANTHROPIC_BASE_URL": f"{url}/anthropic",
            "TELEGRAM_BOT_TOKEN": TOKEN,
            "TELEGRAM_HOME_CHANNEL": str(ADMIN),
            "GATEWAY_ALLOW_ALL_USERS": "true",
            "TELEGRAM_ALLOW_ALL_USERS": "true",
            "HERMES_TELEGRAM_DISABLE_FALLBACK_IPS": "1",
            "HERMES_DISABLE_LAZY_INSTALLS": "1",
        }
        return Launch([self.python, LAUNCHERS / "run_hermes.py", "gateway", "run"], env)

    def _fill_model_caches(self, home):
        """It would otherwise try to download these lists."""
        model = {
            "id": PEERS_MODEL,
            "tool_call": True,
            "attachment": True,
            "limit": {"context": self._WINDOW, "output": 64_000},
        }
        providers = {"anthropic": {"id": "anthropic", "models": {PEERS_MODEL: model}}}
        write_json(home / "models_dev_cache.json", providers)
        routes = {f"anthropic/{PEERS_MODEL}": {"context_length": self._WINDOW, "pricing": {}}}
        write_json(home / "cache/openrouter_model_metadata.json", routes)
