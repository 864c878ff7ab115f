"""Takes recorded changes back out of the skills, for /undo and for erasure.

Each function must run in a write transaction, which is the lock on the folders too, and is safe to
run again after a crash.
"""

from agent_core.archive import skill_offers, skill_writes
from agent_core.archive.skill_writes import SkillWrite
from agent_core.archive.transaction import Tx
from agent_core.audience import Place
from agent_core.skills import folders
from agent_core.skills.history import History
from agent_core.skills.library import Skills
from common.ids import AccountId, TurnId


def revert_turn(tx: Tx, skills: Skills, place: Place, turn: TurnId) -> None:
    """Put back each skill that a turn changed, if its version from before is still kept."""
    history = skills.history_for_update(tx, place)
    for write in history.first_writes_in(turn).values():
        if history.version_before(write) is not None:
            _roll_back_and_withdraw(history, write)


def erase_author(tx: Tx, skills: Skills, account: AccountId) -> set[Place]:
    """Put each skill back as it was before an account touched it, and return their places.

    A skill that an admin accepted stays everybody's, without its giver's name.
    """
    places = skill_writes.places_written_by(tx, [account])
    for place in places:
        history = skills.history_for_update(tx, place)
        for write in history.first_writes_by(account).values():
            _roll_back_and_withdraw(history, write)
    skill_offers.erase_account(tx, account)
    return places


def erase_place(tx: Tx, skills: Skills, place: Place) -> None:
    """Delete a place's skills, their history and their waiting offers."""
    folders.remove(skills.root_of(place))
    skill_writes.erase_place(tx, place)
    skill_offers.erase_place(tx, place)


def _roll_back_and_withdraw(history: History, write: SkillWrite) -> None:
    history.roll_back(write)
    skill_offers.withdraw(history.tx, history.place, write.name)
