"""The layout of a backup's zip file, and the manifest that says what it holds.

manifest.json       a `Manifest`
tables/NAME.jsonl   one table of the archive, with a JSON list for each row
home/PATH           one file of the home
"""

from pydantic import BaseModel

FORMAT = 1
MANIFEST_MEMBER = "manifest.json"
HOME_PREFIX = "home/"


class SavedTable(BaseModel):
    """What a backup holds of one table."""

    columns: list[str]
    rows: int
    last_id: int = 0  # the highest id ever given out, which a deleted row may have had


class Manifest(BaseModel):
    """When a backup was made, in which formats, and how much it holds."""

    format: int = FORMAT
    made_at: float
    schema_version: int
    tables: dict[str, SavedTable]
    files: int


def table_member(table: str) -> str:
    """Return the name that a table's rows have in the zip file."""
    return f"tables/{table}.jsonl"
