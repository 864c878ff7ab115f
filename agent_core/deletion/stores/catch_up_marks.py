"""How far a person has caught up on each chat, as personal data."""

from agent_core.archive import catch_up_marks
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.deletion.stores.base import ExportRequest, WordlessStore, iso_time
from agent_core.deletion.transaction import Deletion
from agent_core.types import Json
from common.ids import AccountId


class CatchUpMarkStore(WordlessStore):
    """A mark is a time for an account and a chat, with no words."""

    tables = ("catch_up_marks",)

    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        catch_up_marks.erase_account(deletion.tx, account)

    def erase_place(self, deletion: Deletion, place: Place) -> None:
        catch_up_marks.erase_place(deletion.tx, place)

    def export(self, tx: Tx, request: ExportRequest) -> Json:
        marks = catch_up_marks.of_accounts(tx, request.person.accounts)
        return {"caught_up": [{"place": mark.place, "to": iso_time(mark.at)} for mark in marks]}
