"""Deletes the messages that are older than `memory.retention`."""

from agent_core.archive import unscoped
from agent_core.archive.removals import Removal
from agent_core.deletion.transaction import Deletion


def expire(deletion: Deletion, before: float) -> None:
    """Remove the messages sent before a time. The summaries and representations stay."""
    if unscoped.any_older_than(deletion.tx, before):
        deletion.begin(Removal("expiry", sent_before=before))
