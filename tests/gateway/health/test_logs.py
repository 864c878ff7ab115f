import json
import logging

import pytest

from gateway.config.schema import LogSettings
from gateway.health import logs

SECRET = "7000001:Never-In-A-Log"


@pytest.fixture
def written(tmp_path, monkeypatch):
    root, file = logging.getLogger(), tmp_path / "log"
    loggers = [root, *map(logging.getLogger, ("adapters", "agent_core", "gateway", "apscheduler"))]
    levels = [each.level for each in loggers]
    monkeypatch.setattr(root, "handlers", [])
    logs.set_up(LogSettings(format="json"), [SECRET], quiet=False, file=file)
    (handler,) = root.handlers
    yield lambda: [json.loads(line) for line in file.read_text().splitlines()]
    handler.close()
    for each, level in zip(loggers, levels, strict=True):
        each.setLevel(level)


def test_no_secret_and_no_foreign_text_gets_in(written):
    ours, library, words = logging.getLogger("gateway.x"), logging.getLogger("library"), "quince"
    ours.info("At %s.", f"/bot{SECRET}/getMe")
    library.info("Below a warning.")
    library.warning("Got %s", words)
    library.warning("." * 105 + SECRET)
    library.error(f"Task failed\nfuture: {words}")
    try:
        raise ValueError(words)
    except ValueError:
        ours.exception("It failed.")
    events = [line["event"] for line in written()]
    assert len(events) == 5 and events[0] == "At /bot[secret]/getMe."
    assert "test_logs.py" in events[-1] and events[-1].endswith("ValueError")
    assert not any(word in event for event in events for word in (words, SECRET[:10]))


def test_a_warning_is_logged_once_for_each_message_that_it_concerns(written):
    for key in ("one", "one", "two", "", ""):
        token = logs.message_key.set(key)
        logging.getLogger("gateway.x").error("It is down.")
        logs.message_key.reset(token)
    assert [line.get("message") for line in written()] == ["one", "two", None]
