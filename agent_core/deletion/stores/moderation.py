"""Where a person moderates and where they are blocked, as personal data."""

from agent_core.archive import blocks, moderators
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.deletion.stores.base import ExportRequest, WordlessStore, iso_time
from agent_core.deletion.transaction import Deletion
from agent_core.types import Json
from common.ids import AccountId


class ModerationStore(WordlessStore):
    """Like an account's standing, both outlive an erasure, which would otherwise lift a block."""

    tables = ("blocks", "moderators")

    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        blocks.anonymise_author(deletion.tx, account)

    def erase_place(self, deletion: Deletion, place: Place) -> None:
        """Leave a group's moderators and blocks, which are settings and not memories."""

    def export(self, tx: Tx, request: ExportRequest) -> Json:
        """Who made a block is that moderator's data, and is left out."""
        accounts = request.person.accounts
        return {
            "moderates": [
                {"account": account, "place": scope}
                for account in accounts
                for scope in moderators.scopes_of(tx, account)
            ],
            "blocked_in": [
                {"account": block.account, "place": block.area, "since": iso_time(block.at)}
                for block in blocks.of_accounts(tx, accounts)
            ],
        }
