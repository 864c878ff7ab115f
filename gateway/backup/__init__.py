"""A whole bot in one zip file: `manifest.json`, `tables/NAME.jsonl` and the home's files."""

from pydantic import BaseModel

FORMAT = 1
MANIFEST = "manifest.json"


class BackupError(Exception):
    """The message names the cause and the fix."""


class Table(BaseModel):
    columns: list[str]
    rows: int
    last_id: int = 0  # the highest id ever given out, which a deleted row may have had


class Manifest(BaseModel):
    format: int = FORMAT
    made_at: float
    schema_version: int
    tables: dict[str, Table]
    files: int
