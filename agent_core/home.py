"""Where in the bot's home folder each place keeps its files."""

from pathlib import Path
from urllib.parse import quote

from agent_core.audience import Place


def place_folder(home: Path, place: Place) -> Path:
    """Return the folder of a place's notes, skills and attachments: `places/dm.telegram.101`."""
    parts = (quote(part, safe="").replace(".", "%2E") for part in place.split(":"))
    return home / "places" / ".".join(parts)
