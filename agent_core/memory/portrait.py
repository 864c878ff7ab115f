"""All that the bot holds on a person, for that person."""

import base64
import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from agent_core.archive import choices, messages, people, representations, sessions, usage
from agent_core.archive.database import Tx
from agent_core.archive.representations import Representation
from agent_core.audience import Audience, is_direct, marks
from agent_core.memory.notes import FILES, Notes
from agent_core.reminders import store as reminders
from agent_core.skills.library import Skills


def groups(tx: Tx, person: Audience) -> list[Audience]:
    """The groups that have formed a picture of them."""
    sql = "SELECT DISTINCT place, account FROM representations WHERE account IN ({}) ORDER BY 1"
    found = tx.all(sql.format(marks(person.accounts)), *person.accounts)
    return [Audience(place, account) for place, account in found if not is_direct(place)]


def in_groups(tx: Tx, readers: Sequence[Audience]) -> list[Representation]:
    """A group's picture of somebody is made from all that was said there, so it is the group's."""
    found = (representations.readable(tx, reader) for reader in readers if not reader.direct)
    return [each for written in found for each in written if each.account]


def export(
    tx: Tx, home: Path, person: Audience, derived: list[str], readers: Sequence[Audience]
) -> bytes:
    """One JSON document. `derived` is what Honcho has concluded."""
    accounts = filter(None, (people.get(tx, account) for account in person.accounts))
    written = [*representations.readable(tx, person), *in_groups(tx, readers)]
    document = {
        "accounts": [
            {"account": each.account, "name": each.name, "time_zone": each.time_zone}
            for each in accounts
        ],
        "personality": choices.get(tx, person.place, choices.PERSONALITY),
        "representations": [
            {"place": each.place, "of": each.account or "assistant", "text": each.text}
            for each in written
        ],
        "honcho": derived,
        "notes": {FILES[target]: found for target, found in Notes(home).read(person).items()},
        "skills": {path: _content(raw) for path, raw in Skills(home).export(person).items()},
        "reminders": [
            {"text": each.text, "schedule": reminders.describe(each)}
            for each in reminders.readable(tx, person)
        ],
        "summaries": [
            {"place": each.place, "at": _iso(each.active_at), "text": each.summary}
            for each in reversed(sessions.summarised(tx, person, 2**31))
        ],
        "usage": usage.since(tx, person.accounts, 0)._asdict(),
        "messages": [
            {"place": each.place, "at": _iso(each.at), "role": each.role, "text": each.text}
            for each in messages.select(tx, person, "TRUE")
        ],
    }
    return json.dumps(document, ensure_ascii=False, indent=1).encode(errors="replace")


def _iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds")


def _content(raw: bytes) -> Any:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(raw).decode()}
