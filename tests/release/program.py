"""Run the `rapport` program in this process, which is much quicker than starting another."""

import asyncio
import contextlib
import io
import json
import os
import pkgutil
import tomllib
from pathlib import Path
from typing import NamedTuple
from unittest import mock

PROJECT = Path(__file__).parents[2] / "pyproject.toml"


class Result(NamedTuple):
    status: int
    output: str
    errors: str


async def rapport(home, *arguments, env=None):
    """Run one command on a home, with nothing in the environment but `env`."""
    variables = {"PATH": os.environ["PATH"], "RAPPORT_HOME": str(home)} | (env or {})
    # A command has its own event loop, and the fakes that it talks to need this one.
    with mock.patch.dict(os.environ, variables, clear=True):
        return await asyncio.to_thread(_run, [str(argument) for argument in arguments])


async def report(home, *arguments, env=None):
    """Run a command that must succeed, and return its JSON report."""
    result = await rapport(home, *arguments, "--json", env=env)
    assert result.status == 0, result
    return json.loads(result.output)


def _run(arguments):
    entry_point = tomllib.loads(PROJECT.read_text())["project"]["scripts"]["rapport"]
    main = pkgutil.resolve_name(entry_point)
    output = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
    errors = io.StringIO()
    try:
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
            status = main(arguments)
    except SystemExit as stop:
        status = stop.code
    output.seek(0)
    return Result(status, output.read(), errors.getvalue())
