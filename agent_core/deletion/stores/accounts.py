"""An account's name, links, settings and spending, as personal data."""

import time
from collections.abc import Iterable

from agent_core.archive import choices, people, usage, zone_disclosures
from agent_core.archive.people import Account
from agent_core.archive.transaction import Tx
from agent_core.audience import Person, Place
from agent_core.deletion.stores.base import (
    ExportRequest,
    Footprint,
    Match,
    PersonalStore,
    Phrase,
    WordlessStore,
)
from agent_core.deletion.transaction import Deletion
from agent_core.types import Json
from common.ids import AccountId


class AccountStore(PersonalStore):
    """Whether an account is allowed in, and whether it has opted out, outlive an erasure."""

    tables = ("accounts", "choices", "zone_disclosures")

    def find(self, tx: Tx, person: Person, phrase: Phrase) -> Iterable[Match]:
        matching = [known for known in _accounts(tx, person) if phrase.is_in(known.time_zone)]
        return [Match("setting", known.time_zone) for known in matching]

    def forget(self, deletion: Deletion, footprint: Footprint, phrase: Phrase) -> None:
        for known in _accounts(deletion.tx, footprint.person):
            if phrase.is_in(known.time_zone):
                people.set_time_zone(deletion.tx, known.account, None)

    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        choices.clear_scope(deletion.tx, Place.direct(account))
        zone_disclosures.clear(deletion.tx, account)
        people.anonymise(deletion.tx, account)

    def erase_place(self, deletion: Deletion, place: Place) -> None:
        """Leave a group's personality and its lock, which are settings and not memories."""
        zone_disclosures.erase_place(deletion.tx, place)

    def export(self, tx: Tx, request: ExportRequest) -> Json:
        person = request.person
        accounts = [
            {
                "account": known.account,
                "name": known.name,
                "time_zone": known.time_zone,
                "language": choices.get(tx, Place.direct(known.account), choices.LANGUAGE),
                "app_language": choices.get(tx, Place.direct(known.account), choices.APP_LANGUAGE),
            }
            for known in _accounts(tx, person)
        ]
        personality = choices.get(tx, Place.direct(person.account), choices.PERSONALITY)
        return {"accounts": accounts, "personality": personality}


class UsageStore(WordlessStore):
    """Usage is numbers for each day, with no words. A chat's numbers name nobody."""

    tables = ("usage", "chat_usage")

    def erase_account(self, deletion: Deletion, account: AccountId) -> None:
        usage.erase_account(deletion.tx, account, time.time())

    def erase_place(self, deletion: Deletion, place: Place) -> None:
        """Leave what the chat cost, which is the operator's bill and not a memory."""

    def export(self, tx: Tx, request: ExportRequest) -> Json:
        accounts = request.person.accounts
        by_day = usage.cost_by_day(tx, accounts, since=0)
        return {
            "usage": usage.total_since(tx, accounts, 0)._asdict(),
            "usage_by_day": [{"day": day, "cost": cost} for day, cost in by_day.items()],
        }


def _accounts(tx: Tx, person: Person) -> list[Account]:
    found = (people.get(tx, account) for account in person.accounts)
    return [known for known in found if known]
