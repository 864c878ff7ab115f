import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from ruamel.yaml import YAML

from gateway.config.reading import OVERRIDES, read_yaml
from gateway.config.schema import Config, DashboardSettings
from gateway.runtime import DRAIN_SECONDS

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
UNIT = (DEPLOY / "rapport.service").read_text()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("check", ["verify", "security --offline=true --threshold=19"])
def test_systemd_accepts_the_unit_and_rates_its_exposure_under_2(tmp_path, check):
    unit = tmp_path / "rapport.service"
    unit.write_text(UNIT.replace("/opt/rapport/bin/rapport", sys.executable))
    done = subprocess.run(["systemd-analyze", *check.split(), unit], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "rapport.service" not in done.stderr  # an unknown key is only a warning


def test_a_config_error_ends_the_restarts():
    assert f"\nRestartPreventExitStatus={os.EX_CONFIG}\n" in UNIT


def test_a_stop_leaves_time_to_drain():
    compose = read_yaml(DEPLOY / "compose.yaml")["services"]["rapport"]["stop_grace_period"]
    for allowed in (re.search(r"TimeoutStopSec=(\d+)", UNIT)[1], compose.removesuffix("s")):
        assert int(allowed) >= DRAIN_SECONDS + 5


def test_the_image_checks_the_default_port():
    assert f"'127.0.0.1', {Config().health.port}," in (DEPLOY / "Dockerfile").read_text()


@pytest.mark.parametrize("name", ["compose.yaml", "compose.workers.yaml"])
def test_compose_sets_only_what_rapport_reads_and_publishes_the_dashboard_to_loopback(name):
    services = YAML().load(DEPLOY / name)["services"]  # which takes Compose's own tags
    ours = {key for key in services["rapport"]["environment"] if key.startswith("RAPPORT_")}
    assert ours
    assert ours <= OVERRIDES.keys()
    published = [entry for service in services.values() for entry in service.get("ports", [])]
    port = Config().dashboard.port
    assert published == [f"127.0.0.1:{port}:{port}"]


def test_a_container_takes_the_connections_to_its_published_port():
    environment = read_yaml(DEPLOY / "compose.yaml")["services"]["rapport"]["environment"]
    settings = DashboardSettings(host=environment["RAPPORT_DASHBOARD_HOST"])
    assert (settings.host, settings.address) == ("0.0.0.0", Config().dashboard.address)


def test_every_dependency_is_pinned_within_its_range():
    text = (DEPLOY / "constraints.txt").read_text()
    assert "://" not in text
    pins = re.findall(r"(?m)^([\w.-]+)==([^\s;]+)", text)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = (project["dependencies"], *project["optional-dependencies"].values())
    for wanted in (Requirement(line) for group in groups for line in group):
        if wanted.name != project["name"]:
            versions = [pin for name, pin in pins if name == canonicalize_name(wanted.name)]
            assert versions, f"{wanted.name} is not pinned: run `make pins`"
            assert all(pin in wanted.specifier for pin in versions), "run `make pins`"
