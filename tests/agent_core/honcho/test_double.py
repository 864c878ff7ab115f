"""Replays a real server's recorded exchanges against the double."""

import json
import re
from pathlib import Path

import aiohttp
import pytest

from tests.fakes import honcho

RECORD = Path(__file__).parents[4] / "shared/honcho/exchanges.jsonl"
SERVED = [
    (method, re.compile("/v3/workspaces/[^/]+" + re.sub(r"\{\w+\}", "[^/]+", path)), action)
    for (method, path), action in ((key.split(" "), name) for key, name in honcho.ROUTES.items())
] + [("POST", re.compile("/v3/workspaces"), "workspace")]
EXACT = ("workspace", "peer", "session", "get_flags", "set_card", "add_messages", "list_messages")
DERIVER_WAITED = ("delete.", "default_batching.")
DERIVER_RAN = ("delete.session_again", "default_batching.add_long")
GENERATED = ("id", "created_at", "token_count")


def action_of(exchange):
    found = (
        action
        for method, path, action in SERVED
        if method == exchange["method"] and path.fullmatch(exchange["path"])
    )
    return next(found, None)


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items() if key not in GENERATED}
    return [plain(item) for item in value] if isinstance(value, list) else value


def marks(value):
    """The recording's marker words, which trace where each fact came from."""
    return set(re.findall(r"MARK[A-Z0-9]+", json.dumps(value)))


@pytest.mark.skipif(not RECORD.exists(), reason="the recording is not here")
async def test_the_double_answers_as_the_real_server_did():
    exchanges = [json.loads(line) for line in RECORD.read_text(encoding="utf-8").splitlines()]
    differences, replayed, ids = [], set(), {}
    async with honcho.running() as fake, aiohttp.ClientSession() as http:
        for exchange in exchanges:
            name, real, action = exchange["name"], exchange["response"], action_of(exchange)
            if not action:
                continue
            fake.key = "right" if name.startswith("auth.") else None
            fake.provider_down = name.startswith("provider_down.")
            fake.deriving = name in DERIVER_RAN or not name.startswith(DERIVER_WAITED)
            fake.work()
            head, _, last = exchange["path"].rpartition("/")
            url = f"{fake.url}{head}/{ids.get(last, last)}"
            async with http.request(
                exchange["method"], url, params=exchange["query"], json=exchange["body"]
            ) as reply:
                status, ours = reply.status, await reply.text()
            replayed.add(action)
            if status != exchange["status"]:
                differences.append((name, "status", status, exchange["status"], ours))
                continue
            if status >= 300 or not real:
                continue
            ours = json.loads(ours)
            if action in ("conclude", "list_conclusions"):
                pair = [side if action == "conclude" else side["items"] for side in (real, ours)]
                ids |= {a["id"]: b["id"] for a, b in zip(*pair, strict=False) if a["id"] not in ids}
            if isinstance(real, dict) and set(ours) != set(real) - {"sessions"}:
                differences.append((name, "fields", set(ours) ^ set(real)))
            elif action in EXACT and plain(ours) != plain(real):
                differences.append((name, "body", plain(ours), plain(real)))
            elif marks(real) - marks(ours):
                differences.append((name, "hidden", marks(real) - marks(ours)))
            elif name.startswith("mapping.") and marks(ours) - marks(real):
                differences.append((name, "extra", marks(ours) - marks(real)))
    assert differences == []
    assert replayed >= set(honcho.ROUTES.values())
