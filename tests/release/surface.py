"""List the public surface of the running code, as an outsider sees it.

A release's `surface.json` holds these lists as that release gave them.
"""

import importlib
import inspect
import json
import re
import socket

import aiohttp

from tests.fakes.loopback import until
from tests.release.program import rapport, report

ROUTES = ("/healthz", "/readyz", "/metrics")
# The other keys under `rows` name tables, which are internal.
COUNTED_ROWS = ("accounts", "messages")


async def list_commands(home):
    """Return each command, flag and choice that `--help` shows, such as `restore --force`."""
    overview = (await rapport(home, "--help")).output
    found = set(_find_options(overview))
    for command in re.findall(r"^ {4}(\w+)", overview, re.MULTILINE):
        usage = (await rapport(home, command, "--help")).output
        found.add(command)
        found.update(f"{command} {option}" for option in _find_options(usage))
    return sorted(found)


def _find_options(usage):
    options = re.findall(r"(?<![\w-])--?[a-z][a-z-]*", usage)
    for choices in re.findall(r"\{([\w,]+)\}", usage):
        options += choices.split(",")
    # Choices that have help of their own are listed one a line.
    return options + re.findall(r"^ {4}(\w+)", usage, re.MULTILINE)


def list_keys(value, path):
    """Return the path and type of every value in a JSON document: `status.queues.inbox: number`."""
    found = set()
    match value:
        case dict():
            for key, inner in value.items():
                found |= list_keys(inner, f"{path}.{key}")
        case list():
            found.add(f"{path}: list")
            for inner in value:
                found |= list_keys(inner, f"{path}[]")
        case bool():
            found.add(f"{path}: boolean")
        case int() | float():
            found.add(f"{path}: number")
        case str():
            found.add(f"{path}: string")
        case None:
            found.add(f"{path}: null")
    return found


async def list_report_keys(world, home, sample, scratch):
    """Return the keys of the export and of every report but `status`, on a sample's home."""
    hermes = sample.folder / "hermes"
    backup = scratch / "backup.zip"
    reports = {
        "people": await report(home, "people"),
        "people allow": await report(home, "people", "allow", "telegram:900"),
        "people export": await report(home, "people", "export", "telegram:101"),
        "people erase": await report(home, "people", "erase", "telegram:900", "--yes"),
        "prompt": await report(home, "prompt", "--place", "dm:telegram:101"),
        "doctor": json.loads((await rapport(home, "doctor", "--json", env=world.env)).output),
        "backup": await report(home, "backup", backup),
        "restore": await report(scratch / "restored", "restore", backup),
        "import": await report(
            scratch / "imported", "import", "hermes", hermes, "--owner", "telegram:103"
        ),
    }
    for name in ("backup", "restore"):
        rows = reports[name]["rows"]
        reports[name]["rows"] = {table: rows[table] for table in COUNTED_ROWS}
    found = set()
    for name, document in reports.items():
        found |= list_keys(document, name)
    return sorted(found)


async def list_while_running(world, home):
    """Start `rapport run`, and return its routes, its metrics and the keys of its status."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    world.configure(health={"port": port})
    await world.spawn()
    await world.chat.say(101, "Hello")  # some metrics appear only after a turn
    await until(lambda: world.chat.texts(user=101))

    async def status_once_listening():
        status = await report(home, "status")
        return status if "listening" in json.dumps(status["platforms"]) else None

    status = await until(status_once_listening)
    routes = []
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as http:
        for route in ROUTES:
            async with http.get(route) as response:
                routes.append(f"{route} {response.status} {response.content_type}")
        async with http.get("/metrics") as response:
            metrics = _list_metrics(await response.text())
    return {"routes": routes, "metrics": metrics, "status": sorted(list_keys(status, "status"))}


def _list_metrics(page):
    """Return each of Rapport's own series, with its labels but for a histogram's bounds."""
    found = set()
    for series in re.findall(r"^rapport_\S+", page, re.MULTILINE):
        if "_created" not in series:  # the library's own addition
            found.add(re.sub(r'le="[^"]*"', "le", series))
    return sorted(found)


def describe_parameters(name):
    """Return the parameters of `module:Class.method`, each as `name`, `name=` or `*name=`.

    `=` marks one that has a default, and `*` one that can be given only by keyword.
    """
    module, _, path = name.partition(":")
    found = importlib.import_module(module)
    for attribute in path.split("."):
        found = getattr(found, attribute)
    if not callable(found):
        return []
    try:
        signature = inspect.signature(found)
    except ValueError:  # an exception class with no constructor of its own
        return []
    described = []
    for parameter in signature.parameters.values():
        prefix = "*" if parameter.kind is parameter.KEYWORD_ONLY else ""
        suffix = "" if parameter.default is parameter.empty else "="
        described.append(f"{prefix}{parameter.name}{suffix}")
    return described
