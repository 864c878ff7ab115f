"""Skills as personal data."""

import base64
from collections.abc import Iterable
from pathlib import Path

from agent_core.archive.transaction import Tx
from agent_core.audience import Person, Place
from agent_core.deletion.stores.base import (
    ExportRequest,
    Footprint,
    Match,
    PersonalStore,
    Phrase,
)
from agent_core.deletion.transaction import Deletion
from agent_core.skills.library import Skills
from agent_core.types import Json
from common.ids import AccountId, TurnId


class SkillStore(PersonalStore):
    """A skill that an admin accepted for everybody stays, without its giver's name."""

    tables = ("skill_writes", "skill_offers")

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self._skills = Skills(home)

    def find(self, tx: Tx, person: Person, phrase: Phrase) -> Iterable[Match]:
        names = self._skills.matching(person.audience, phrase.is_in)
        return [Match("skill", name) for name in names]

    def forget(self, deletion: Deletion, footprint: Footprint, phrase: Phrase) -> None:
        for place in footprint.person.places:
            self._skills.remove_matching(deletion.tx, place, phrase.is_in)
        for group in footprint.groups:
            self._skills.remove_matching(deletion.tx, group.place, phrase.is_in, group.account)

    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        deletion.invalidate(map(Place, self._skills.erase_author(deletion.tx, account)))

    def erase_place(self, deletion: Deletion, place: Place) -> None:
        self._skills.erase_place(deletion.tx, place)

    def revert_turn(self, deletion: Deletion, place: Place, turn: TurnId) -> None:
        self._skills.revert_turn(deletion.tx, place, turn)

    def export(self, tx: Tx, request: ExportRequest) -> Json:
        files = self._skills.export(request.person.audience)
        return {"skills": {path: _exported(content) for path, content in files.items()}}


def _exported(content: bytes) -> str | Json:
    try:
        return content.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(content).decode()}
