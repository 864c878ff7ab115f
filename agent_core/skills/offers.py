"""How a skill passes from one place to everybody: its owner offers it, and an admin accepts.

A method that changes something must run in a write transaction, which is the lock on the folders
too. Each is safe to run again after a crash.
"""

import logging
import secrets
import time
from typing import NamedTuple

from agent_core.archive import skill_offers
from agent_core.archive.skill_offers import SkillOffer
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience
from agent_core.skills import contents, document, folders, stored_files
from agent_core.skills.library import Skills, find_by_name
from agent_core.skills.types import Files, SkillError
from agent_core.text import strip_unstorable
from common.i18n import compose, join, tr
from common.ids import AccountId
from common.stored_json import UnreadableEntry

log = logging.getLogger(__name__)

MAX_OFFERS = 5  # waiting, for each account
_ID_BYTES = 4  # an admin types the id


class Offer(NamedTuple):
    """A waiting offer as admins see it. It does not say which chat the skill was learned in."""

    id: str
    name: str
    description: str
    account: AccountId


def offered_files(tx: Tx, offer: SkillOffer) -> Files | None:
    """Return an offer's copy of the skill, or None if it was accepted or cannot be read."""
    stored = skill_offers.files_json(tx, offer)
    if stored is None:
        return None
    try:
        return stored_files.decode(stored)
    except UnreadableEntry as error:
        log.warning("Skipped the files of skill offer %s: %s", offer.id, error)
        return None


class SkillOffers:
    """The offers in a home. A method that cannot do as asked raises SkillError, saying why."""

    def __init__(self, skills: Skills) -> None:
        self._skills = skills

    def offer(self, tx: Tx, audience: Audience, name: str, *, admin: bool) -> str:
        """Offer a skill as it is now, and return the offer's id.

        Later edits do not reach what the admin reviews.
        """
        place, skill = self._skills.find_owned(tx, audience, name, admin=admin)
        document.check_name(skill.name)
        files = folders.snapshot(skill.folder)
        folders.check_size(files)
        offer = SkillOffer(
            id=secrets.token_hex(_ID_BYTES),
            name=skill.name,
            description=skill.description,
            account=audience.account,
            place=place,
            at=time.time(),
        )
        self._check_name_is_free(tx, offer, files)
        skill_offers.withdraw(tx, place, skill.name)
        if len(skill_offers.waiting_by(tx, [audience.account])) >= MAX_OFFERS:
            raise SkillError(
                tr("You have {count} offers waiting for an admin already.", count=MAX_OFFERS)
            )
        skill_offers.add(tx, offer, stored_files.encode(files))
        return offer.id

    def waiting(self, tx: Tx) -> list[Offer]:
        """Return the offers that wait for an admin, oldest first."""
        return [
            Offer(id=row.id, name=row.name, description=row.description, account=row.account)
            for row in skill_offers.all_waiting(tx)
        ]

    def offered_text(self, tx: Tx, offer_id: str) -> str:
        """Return all the files of a waiting offer as one text to review, SKILL.md first."""
        files = _require_files(tx, _require_waiting(tx, offer_id))
        paths = sorted(files, key=lambda path: path != folders.MAIN)
        return join("\n\n", [_show_file(path, files[path]) for path in paths])

    def accept(self, tx: Tx, offer_id: str) -> None:
        """Give an offered skill to everybody."""
        offer = _require_waiting(tx, offer_id)
        files = _require_files(tx, offer)
        self._check_name_is_free(tx, offer, files)
        try:
            folders.restore(self._skills.shared_root / offer.name, files)
        except OSError as error:
            raise SkillError(
                tr("The skills folder cannot be written: {cause}.", cause=error.strerror)
            ) from error
        skill_offers.mark_accepted(tx, offer)

    def decline(self, tx: Tx, offer_id: str) -> None:
        """Delete a waiting offer. The skill stays in the place that learned it."""
        skill_offers.delete(tx, _require_waiting(tx, offer_id))

    def _check_name_is_free(self, tx: Tx, offer: SkillOffer, files: Files) -> None:
        if not self._is_name_free(tx, offer, files):
            raise SkillError(
                tr(
                    "Everybody's skills have the name {name} already. Choose another.",
                    name=offer.name,
                )
            )

    def _is_name_free(self, tx: Tx, offer: SkillOffer, files: Files) -> bool:
        """Say whether an offer would replace nothing but an earlier one from the same place."""
        folder = self._skills.shared_root / offer.name
        namesake = find_by_name(self._skills.shared(), offer.name)
        if namesake and namesake.folder != folder:
            return False
        earlier = skill_offers.get_accepted(tx, offer.name)
        if earlier and earlier.place == offer.place:
            return True
        # Files that are the offer's own were left by an acceptance that a crash cut short.
        return folders.snapshot(folder).items() <= files.items()


def _require_waiting(tx: Tx, offer_id: str) -> SkillOffer:
    offer = skill_offers.get_waiting(tx, strip_unstorable(offer_id).strip().lower())
    if offer is None:
        raise SkillError(tr("No offer with that id is waiting."))
    return offer


def _require_files(tx: Tx, offer: SkillOffer) -> Files:
    files = offered_files(tx, offer)
    if files is None:
        raise SkillError(
            tr(
                "That offer is damaged, or from a newer Rapport. Send `/skills decline {id}`,"
                " and ask for the skill to be offered again.",
                id=offer.id,
            )
        )
    return files


def _show_file(path: str, content: bytes) -> str:
    text = contents.as_text(content)
    if text is None:
        text = tr("({size:,} bytes, not text)", size=len(content))
    return compose("=== {path} ===\n{text}", path=path, text=text)
