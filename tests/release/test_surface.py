"""Today's program has all of the released surface. It may have more."""

import socket

import pytest

from tests.fakes.loopback import until
from tests.release import surface
from tests.release.program import rapport


@pytest.fixture
def released(sample):
    return sample.read("surface.json")


def find_missing(released, today):
    return sorted(set(released) - set(today))


async def test_commands_and_flags(home, released):
    assert find_missing(released["commands"], await surface.list_commands(home)) == []


async def test_config_keys(home, sample):
    every_key = (sample.folder / "every-key.yaml").read_text()
    env = {"CALENDAR_TOKEN": "one", "WIKI_TOKEN": "two"}
    (home / "config.yaml").write_text(every_key)
    accepted = await rapport(home, "prompt", env=env)
    assert (accepted.status, accepted.errors) == (0, "")

    # That shows something only while a key that Rapport lacks is refused.
    (home / "config.yaml").write_text(every_key.replace("max_steps", "nonesuch"))
    assert "nonesuch" in (await rapport(home, "prompt", env=env)).errors


async def test_environment_variables(home, released):
    """Each is shown to be read by the complaint about a bad value."""
    for name in released["variables"]:
        result = await rapport(home, "status", env={name: "not valid"})
        assert result.status == 78 and name in result.errors


async def test_the_variable_for_the_health_host(world):
    """The bot names the address that it cannot listen on."""
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        world.configure(health={"host": "127.0.0.1", "port": port})
        await world.spawn(env={"RAPPORT_HEALTH_HOST": "localhost"})
        await until(lambda: f"localhost:{port}" in world.log)


async def test_the_variable_for_the_hermes_home(home, sample):
    env = {"HERMES_HOME": str(sample.folder / "hermes")}
    result = await rapport(home, "import", "hermes", "--dry-run", env=env)
    assert result.status == 0 and env["HERMES_HOME"] in result.output


async def test_keys_of_the_reports_and_the_export(world, home, sample, released, tmp_path):
    sample.copy_home(home)
    world.configure(**sample.settings())
    today = await surface.list_report_keys(world, home, sample, tmp_path)
    assert find_missing(released["reports"], today) == []


async def test_routes_metrics_and_status(world, home, released):
    for kind, today in (await surface.list_while_running(world, home)).items():
        assert find_missing(released[kind], today) == []
