"""The archive's record of what Honcho holds, and so of what is left to send or delete.

These functions state the rules over the `honcho_` tables. Each takes a transaction, and none
makes a request or loads the SDK. The rest of Rapport needs only those named here.
"""

from agent_core.honcho.ledger.places import due_places
from agent_core.honcho.ledger.removals import erase_account
from agent_core.honcho.ledger.sharing import stop_sharing
from agent_core.honcho.ledger.stamps import start_new_filling

__all__ = ["due_places", "erase_account", "start_new_filling", "stop_sharing"]
