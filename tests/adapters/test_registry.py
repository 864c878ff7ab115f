import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters import registry
from adapters.messages import Sender
from common.i18n import render, tr


def test_the_folders_are_the_platforms():
    assert list(registry.platforms()) == ["telegram", "discord", "slack", "terminal"]
    operators = [name for name, platform in registry.platforms().items() if platform.is_operator]
    assert operators == [registry.TERMINAL]


def test_describing_the_platforms_loads_none_of_their_libraries():
    program = "import sys, adapters.registry as r; r.platforms(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "adapters.slack" in loaded
    assert not {"telegram", "discord", "slack_sdk", "aiohttp", "prompt_toolkit"} & set(loaded)


def test_an_adapter_with_no_description_gets_a_plain_one():
    platform = registry.describe("irc")
    assert (platform.title, platform.command_prefix, platform.help_hint) == ("Irc", "/", "")
    assert not platform.is_operator and not platform.tokens


def test_commands_are_written_as_each_platform_needs_them():
    text = tr("Send `/new`.")
    assert render(text, registry.reader_for("telegram", "en")) == "Send `/new`."
    assert render(text, registry.reader_for("slack", "en")) == "Send `!new`."
    hint = registry.describe("slack").help_hint
    assert "`/rapport new`" in render(hint, registry.reader_for("slack", "en"))


@pytest.mark.parametrize("text", ["telegram:101", "discord:9", "slack:T01AB:U02CD"])
def test_account_ids_are_recognised(text):
    assert registry.is_account(text)


@pytest.mark.parametrize("text", ["101", "telegram:mira", "slack:U02CD", "irc:1", "terminal:local"])
def test_other_text_is_not_an_account_id(text):
    assert not registry.is_account(text)


def test_mentions_and_bare_ids_are_recognised():
    mentions = ["<@101>", "<@!101>", "<@U02CD|mira>", "@mira"]
    assert list(map(registry.mentioned_user_id, mentions)) == ["101", "101", "U02CD", None]
    assert list(map(registry.is_user_id, ["101", "U02CD", "mira"])) == [True, True, False]


@given(
    st.text("ab:@", min_size=1), st.sampled_from([("telegram", ""), ("slack", "T1"), ("x", "w")])
)
def test_an_account_id_leads_back_to_its_sender_whatever_colons_it_holds(user_id, where):
    platform, workspace = where
    sender = Sender(platform, user_id, workspace=workspace)
    assert Sender.from_account(sender.account) == sender
