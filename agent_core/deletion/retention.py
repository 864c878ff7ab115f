"""Deletes the messages that are older than `memory.retention`."""

from agent_core.archive import unscoped
from agent_core.deletion.transaction import Deletion

_BATCH = 2000  # messages in one transaction


def expire_batch(deletion: Deletion, before: float) -> int:
    """Delete some of the messages sent before a time, and return how many.

    The summaries and representations that were made from them stay.
    """
    expired = unscoped.messages_older_than(deletion.tx, before, _BATCH)
    deletion.delete(expired, keep_summaries=True)
    return len(expired)
