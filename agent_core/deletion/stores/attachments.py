"""The files that people have sent in open sessions, as personal data."""

from collections.abc import Iterable

from agent_core.archive import sessions
from agent_core.archive.transaction import Tx
from agent_core.attachments import store
from agent_core.attachments.store import SessionFiles
from agent_core.audience import Person, Place
from agent_core.deletion.stores.base import (
    ExportRequest,
    Footprint,
    Match,
    PersonalStore,
    Phrase,
)
from agent_core.deletion.transaction import Deletion
from agent_core.types import Json
from common.ids import AccountId


class AttachmentStore(PersonalStore):
    """Files are kept only while their session is open, and are deleted with their message."""

    tables = ()

    def find(self, tx: Tx, person: Person, phrase: Phrase) -> Iterable[Match]:
        """Find nothing, since the contents of pictures and PDFs cannot be searched."""
        return []

    def forget(self, deletion: Deletion, footprint: Footprint, phrase: Phrase) -> None:
        """Delete all the files of the person's direct chats, since any may have the words."""
        for place in footprint.person.places:
            for session in sessions.open_in(deletion.tx, place):
                SessionFiles(self.home, place, session).drop_all()

    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        """Do nothing more, since their files in groups go with their messages."""

    def erase_place(self, deletion: Deletion, place: Place) -> None:
        store.erase_place(self.home, place)

    def export(self, tx: Tx, request: ExportRequest) -> Json:
        """Export nothing, since these are short-lived copies of files that the chat still has."""
        return {}
