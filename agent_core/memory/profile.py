"""A person's profile: the only thing that goes with them from one chat into every other."""

import time

from agent_core.archive import people, profile_offers, profiles, sessions
from agent_core.archive.database import Database
from agent_core.archive.profile_offers import ProfileOffer
from agent_core.archive.transaction import Tx
from agent_core.audience import Audience, Person
from agent_core.permit import WritePermit, WriteRefused
from agent_core.reminders import zones
from agent_core.text import strip_unstorable

MAX_CHARACTERS = 500
OFFER_SECONDS = 600


def tidy(text: str) -> str:
    """Return a profile as it is stored: no blank lines, and single spaces."""
    lines = [" ".join(line.split()) for line in strip_unstorable(text).splitlines()]
    return "\n".join(line for line in lines if line)


def save(tx: Tx, person: Person, text: str) -> None:
    """Set a person's profile, or clear it. A time zone in it becomes their own."""
    people.register(tx, person.account)
    profiles.put(tx, person, text)
    profile_offers.delete(tx, person.account)
    if zone := zones.named_in(text):
        people.set_time_zone(tx, person.account, zone)


def waiting_offer(tx: Tx, person: Person) -> ProfileOffer | None:
    """Return the offer that a yes from this account would accept."""
    offer = profile_offers.get(tx, person.account)
    return offer if offer and time.time() < offer.at + OFFER_SECONDS else None


class ProfileView:
    """Lets a turn propose a profile to its speaker. Only the speaker can accept it."""

    def __init__(self, archive: Database, audience: Audience) -> None:
        self._archive = archive
        self._audience = audience

    async def offer(self, text: str, permit: WritePermit) -> bool:
        """Have the turn's reply end with this offer. Return False if it would change nothing.

        Raises:
            WriteRefused: Nothing will be offered, and the message says why.
        """
        return await self._archive.write(self._offer, tidy(text), permit)

    def _offer(self, tx: Tx, text: str, permit: WritePermit) -> bool:
        permit.check(tx)
        if not 0 < len(text) <= MAX_CHARACTERS:
            raise WriteRefused(
                f"Give a text of 1 to {MAX_CHARACTERS} characters. To clear their profile, the"
                " speaker gives the command `profile off`."
            )
        account = self._audience.account
        if text == profiles.of_account(tx, account):
            return False
        session = sessions.get(tx, permit.session)
        assert session is not None
        offer = ProfileOffer(account, text, session.conversation, permit.turn, time.time())
        profile_offers.put(tx, offer)
        return True
