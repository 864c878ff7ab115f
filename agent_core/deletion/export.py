"""Gathers all that the bot holds on a person into one document, for that person."""

import json
from pathlib import Path

from agent_core.archive.transaction import Tx
from agent_core.deletion.stores.base import ExportRequest
from agent_core.deletion.stores.registry import all_stores
from agent_core.types import Json


def export_person(tx: Tx, home: Path, request: ExportRequest) -> bytes:
    """Return a JSON document with what each store holds on the person."""
    document: Json = {}
    for store in reversed(all_stores(home)):  # the short parts, such as the accounts, come first
        document |= store.export(tx, request)
    pieces = json.JSONEncoder(ensure_ascii=False, indent=1).iterencode(document)
    return "".join(tx.paced(pieces)).encode(errors="replace")
