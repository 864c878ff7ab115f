import pytest

from gateway.config.editing import set_keys
from gateway.config.reading import load_config
from gateway.config.secrets import read_env, save_secrets

CONFIG = """
model: {provider: openrouter, base_url: "https://openrouter.example/v1"}
agent:
  system_prompt: Be brief.
  max_turns: 90
  personalities:
    Pirate: "Arr: ahoy"
    v2.host: {system_prompt: "Welcome.\\nAll.", tone: warm, colour: red}
display:
  personality: PIRATE
terminal: {cwd: /srv}
platforms:
  whatsapp: {enabled: true}
  discord: {extra: {allow_from: [201], allow_admin_from: "201"}}
"""
ENV = """
export TELEGRAM_BOT_TOKEN="1:secret"
TELEGRAM_ALLOWED_USERS=101, 102,@mira
TELEGRAM_ALLOWED_CHATS=-5
TELEGRAM_REQUIRE_MENTION=false
TELEGRAM_GROUP_ALLOWED_CHATS=-6
DISCORD_ALLOWED_ROLES=30
SLACK_ALLOW_ALL_USERS=True
GATEWAY_ALLOW_ALL_USERS=true
OPENROUTER_API_KEY=secret
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_personality_tokens_and_allowlists_are_brought(hermes, encoding):
    for name, text in {"config.yaml": CONFIG, ".env": ENV, "SOUL.md": "Café voice\n"}.items():
        hermes.write(name, text.replace("\n", "\r\n").encode(encoding))
    hermes.write("platforms/pairing/telegram-approved.json", {"103": {"user_name": "Sam"}})
    report = await hermes.run_import()
    assert (hermes.home.path / "SOUL.md").read_text() == "Café voice\n"
    assert read_env(hermes.home) == {"TELEGRAM_BOT_TOKEN": "1:secret"}
    assert hermes.home.env_file.stat().st_mode & 0o77 == 0
    assert load_config(hermes.home).model_dump(exclude_unset=True) == {
        "agent": {
            "system_prompt": "Be brief.",
            "personalities": {
                "pirate": "Arr: ahoy",
                "v2.host": {"system_prompt": "Welcome.\nAll.", "tone": "warm"},
            },
        },
        "display": {"personality": "pirate"},
        "platforms": {
            "telegram": {
                "allow": ["101", "102", "103"],
                "allow_chats": ["-6"],
                "chats": {"-5": "all"},
            },
            "discord": {"allow": ["201"], "admins": ["201"], "allow_roles": ["30"]},
            "slack": {"allow": "everyone"},
        },
    }
    assert report["left"].keys() == {
        *("telegram @mira", "TELEGRAM_ALLOWED_CHATS", "OPENROUTER_API_KEY", "terminal"),
        *("model.provider", "model.base_url", "agent.max_turns", "platforms.whatsapp"),
    }
    assert "secret" not in str(report)


async def test_what_rapport_has_is_kept_and_what_was_removed_stays_out(hermes):
    hermes.write("config.yaml", CONFIG)
    hermes.write(".env", ENV)
    hermes.write("SOUL.md", "Theirs")
    hermes.home.prepare()
    (hermes.home.path / "SOUL.md").write_text("Ours")
    hermes.home.config_file.write_text(
        "# mine\ndisplay: {personality: none}\nplatforms:\n  telegram:\n    allow: [5]\n"
    )
    save_secrets(hermes.home, {"TELEGRAM_BOT_TOKEN": "2:ours"})
    report = await hermes.run_import()
    assert {"SOUL.md", "display.personality", "TELEGRAM_BOT_TOKEN"} <= report["left"].keys()
    assert (hermes.home.path / "SOUL.md").read_text() == "Ours"
    assert read_env(hermes.home) == {"TELEGRAM_BOT_TOKEN": "2:ours"}
    assert load_config(hermes.home).platforms.telegram.allow == ["5", "101", "102"]
    set_keys(hermes.home, {"platforms.telegram.allow": ["5"], "platforms.slack.allow": []})
    before = hermes.home.config_file.read_text()
    await hermes.run_import()
    assert hermes.home.config_file.read_text() == before
    assert before.startswith("# mine")


async def test_rapports_key_is_never_paired_with_hermess_server(hermes):
    hermes.write(".env", "ANTHROPIC_BASE_URL=https://proxy.example\n")
    save_secrets(hermes.home, {"ANTHROPIC_API_KEY": "ours"})
    assert "ANTHROPIC_BASE_URL" in (await hermes.run_import())["left"]
    assert read_env(hermes.home) == {"ANTHROPIC_API_KEY": "ours"}


async def test_honchos_host_block_wins_and_its_workspace_stays(hermes):
    block = {
        "dialecticDepth": 3,
        "observationMode": "unified",
        "observation": {"ai": {"observeOthers": False}},
        "workspace": "hermes",
        "contextTokens": "lots",
    }
    top = {"apiKey": "hk", "baseUrl": "http://127.0.0.1:8000", "dialecticDepth": 1}
    more = {"dialecticReasoningLevel": "high", "dialecticCadence": 4}
    hermes.write("honcho.json", top | more | {"hosts": {"hermes": block}})
    hermes.say(hermes.session("101"), "hello")
    report = await hermes.run_import()
    assert read_env(hermes.home) == {"HONCHO_API_KEY": "hk"}
    assert load_config(hermes.home).honcho.model_dump(exclude_unset=True) == {
        "url": "http://127.0.0.1:8000",
        "observation": {
            "user": {"observeMe": True, "observeOthers": False},
            "ai": {"observeMe": False, "observeOthers": False},
        },
        "dialectic": {"depth": 3, "levels": ["minimal", "high", "low"], "every_turns": 4},
    }
    assert {"honcho.json workspace", "honcho.context_tokens"} <= report["left"].keys()
    assert any("may bill" in notice for notice in report["notices"])


async def test_the_global_honcho_file_counts_only_if_hermes_used_honcho(hermes):
    hermes.write("../.honcho/config.json", {"apiKey": "hk"})
    assert (await hermes.run_import())["imported"] == {}
    hermes.write("config.yaml", "memory: {provider: honcho}")
    assert (await hermes.run_import())["imported"] == {"HONCHO_API_KEY": 1}


async def test_honcho_stays_off_if_it_was_off(hermes):
    hermes.write("honcho.json", {"enabled": False})
    hermes.write(".env", "HONCHO_API_KEY=hk")
    assert (await hermes.run_import())["imported"] == {}
