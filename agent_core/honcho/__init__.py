"""Honcho: a mirror of the archive, and the facts that it derives from it.

`memory.HonchoMemory` is the way in. Beside it are `recall`, `dialectic` and `reading`, and below it
are three folders, each of which imports only those after it:

- `mirror` sends the archive's changes to Honcho.
- `ledger` keeps track, in the archive, of what Honcho holds.
- `api` has the client, its errors, and the ids that Rapport uses in Honcho.

Importing this package or `ledger` does not load Honcho's SDK.
"""

from agent_core.honcho.api.errors import HonchoUnavailable
from agent_core.honcho.recollection import Answer, HeldConclusion, RecallTiming, Recollection

__all__ = ["Answer", "HeldConclusion", "HonchoUnavailable", "RecallTiming", "Recollection"]
