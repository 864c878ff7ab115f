"""The recipes for Bedrock, Vertex and Foundry, through the SDK's own clients."""

import asyncio
import base64
import sys

import pytest

from agent_core.model import sending
from agent_core.model.errors import ModelMisconfigured, ModelUnavailable
from gateway.config.errors import ConfigError
from gateway.config.reading import has_model, load_config
from gateway.config.secrets import load_secrets
from gateway.model import open_model
from tests.fakes import clouds
from tests.fakes.model import tool
from tests.gateway.model.recipes import recipe, write_env

CLOUDS = ["Bedrock", "Vertex", "Foundry"]


@pytest.fixture
async def cloud():
    async with clouds.running() as fake:
        yield fake


def follow(world, cloud, name, **changes):
    config, env = recipe(name)
    key_file = world.home.path / "service account.json"
    key_file.write_text(clouds.service_account(f"{cloud.url}/token"))
    addresses = {
        "Bedrock": f"ANTHROPIC_BEDROCK_MANTLE_BASE_URL={cloud.url}/bedrock/anthropic",
        "Vertex": f"ANTHROPIC_VERTEX_BASE_URL={cloud.url}/vertex/v1",
        "Foundry": f"ANTHROPIC_FOUNDRY_BASE_URL={cloud.url}/foundry/anthropic/v1/messages",
    }
    values = {
        "YOUR_KEY": clouds.AWS_SECRET if name == "Bedrock" else clouds.FOUNDRY_KEY,
        "YOUR_KEY_ID": clouds.AWS_KEY_ID,
        "YOUR_PROJECT": "garden",
        "YOUR_KEY_FILE": str(key_file),
    }
    write_env(world, f"{env}{addresses[name]}\n", **values | changes)
    world.configure(**config)


def drop_from_env(world, *variables):
    lines = world.home.env_file.read_text().splitlines(keepends=True)
    write_env(world, "".join(line for line in lines if not line.startswith(variables)))


async def check(world, name="claude-sonnet-5-6"):
    model = open_model(lambda: load_config(world.home), load_secrets(world.home))
    try:
        await model.check(name)
    finally:
        await model.close()


@pytest.fixture(autouse=True)
def no_earlier_aws_session():
    """The SDK keeps a session, with the credentials that it first found, for the whole process."""
    from anthropic._cloud_clients.aws._auth import _get_session

    _get_session.cache_clear()


@pytest.mark.parametrize("name", CLOUDS)
async def test_the_recipe_gives_a_turn_with_a_tool_and_a_summary(world, cloud, name):
    follow(world, cloud, name)
    assert has_model(world.home, load_secrets(world.home))
    await world.start(tools={"web_search": True})
    cloud.model.queue.append(tool("skills_list"))
    assert await world.ask(101, "SECRETquince MSG1X") == "Noted. MSG1X"
    await world.go_idle()

    assert cloud.model.refusals == []
    assert "SECRETquince" in (await world.rows("SELECT summary FROM sessions"))[0][0]
    assert all(turn.last[-1]["cache_control"]["ttl"] == "1h" for turn in cloud.model.turns)
    assert cloud.model.turns[-1].text.count('"cache_control"') == 2


@pytest.mark.parametrize("name", CLOUDS)
async def test_a_picture_arrives_whole_however_the_request_is_signed(world, cloud, name):
    follow(world, cloud, name)
    await world.start()
    picture = b"\xff\xd8\xff" + bytes(range(256)) * 2000
    reply = await world.ask(101, "MSG1X", files=[("photo.jpg", "image/jpeg", picture)])
    assert reply == "Noted. MSG1X"
    assert base64.b64encode(picture).decode() in cloud.model.turns[-1].text


async def test_a_bedrock_api_key_needs_no_extra(world, cloud, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    write_env(world, f"AWS_BEARER_TOKEN_BEDROCK={clouds.BEDROCK_KEY}\n")
    world.configure(model={"provider": "bedrock", "base_url": f"{cloud.url}/bedrock/anthropic/v1"})
    await check(world, "anthropic.claude-sonnet-5-6")
    assert len(cloud.model.requests) == 1


@pytest.mark.parametrize(
    ("name", "changes", "words"),
    [
        ("Bedrock", {"YOUR_KEY": "wrong-secret"}, "AWS_PROFILE.*security token"),
        ("Vertex", {"YOUR_PROJECT": "another"}, "denied access.*aiplatform.endpoints.predict"),
        ("Vertex", {"YOUR_KEY_FILE": "/no/such.json"}, "such.json was not found.*key file"),
        ("Foundry", {"YOUR_KEY": "wrong-key"}, "ANTHROPIC_FOUNDRY_API_KEY.*subscription key"),
    ],
)
async def test_wrong_credentials_get_the_fix_and_the_reason(world, cloud, name, changes, words):
    follow(world, cloud, name, **changes)
    with pytest.raises(ModelMisconfigured, match=words):
        await check(world)


async def test_a_key_that_google_refuses_is_the_operators_to_mend(world, cloud):
    follow(world, cloud, "Vertex")
    cloud.account_is_disabled = True
    with pytest.raises(ModelMisconfigured, match=r"Cannot sign in.*Invalid JWT"):
        await check(world)


async def test_a_service_that_never_begins_to_answer_is_down(world, cloud, monkeypatch):
    monkeypatch.setattr(sending, "_START_SECONDS", 0.05)
    follow(world, cloud, "Foundry")
    cloud.model.trouble = lambda request: asyncio.Event().wait()
    with pytest.raises(ModelUnavailable, match="Cannot reach"):
        await check(world)


async def test_half_an_aws_key_is_the_operators_to_mend(world, cloud):
    follow(world, cloud, "Bedrock")
    drop_from_env(world, "AWS_SECRET_ACCESS_KEY")
    with pytest.raises(ModelMisconfigured, match=r"Cannot sign in.*AWS_SECRET_ACCESS_KEY"):
        await check(world)


@pytest.mark.parametrize("name", CLOUDS)
async def test_a_model_that_the_cloud_lacks_is_named(world, cloud, name):
    follow(world, cloud, name)
    with pytest.raises(ModelMisconfigured, match=r"has no model claude-nonesuch.*It says"):
        await check(world, "claude-nonesuch")


@pytest.mark.parametrize(
    ("name", "missing"),
    [
        ("Bedrock", ["AWS_REGION", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL"]),
        ("Vertex", ["CLOUD_ML_REGION"]),
        ("Vertex", ["ANTHROPIC_VERTEX_PROJECT_ID"]),
        ("Foundry", ["ANTHROPIC_FOUNDRY_API_KEY"]),
        ("Foundry", ["ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_BASE_URL"]),
    ],
)
async def test_the_bot_does_not_start_without_a_variable(world, cloud, name, missing):
    follow(world, cloud, name)
    drop_from_env(world, *missing)
    with pytest.raises(ConfigError, match=f"needs {missing[0]}"):
        await world.start()


@pytest.mark.parametrize(
    ("name", "module"), [("Bedrock", "boto3"), ("Vertex", "google.auth.exceptions")]
)
async def test_a_missing_extra_is_named(world, cloud, monkeypatch, name, module):
    follow(world, cloud, name)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ModelMisconfigured, match=rf"rapport-gateway\[{name.lower()}\]"):
        await check(world)


def test_the_libraries_have_their_metadata_services_switched_off():
    """This only reads their switches, and sends nothing."""
    from botocore.utils import IMDSFetcher
    from google.auth.compute_engine import _metadata

    assert IMDSFetcher()._disabled
    assert _metadata._NO_GCE_CHECK
