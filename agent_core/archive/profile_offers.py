"""The `profile_offers` table: profiles that the bot has proposed, and that await a yes."""

from typing import NamedTuple

from agent_core.archive.transaction import Tx, placeholders
from common.ids import AccountId, ConversationId, TurnId


class ProfileOffer(NamedTuple):
    """A row of `profile_offers`."""

    account: AccountId
    text: str
    conversation: ConversationId
    turn: TurnId
    at: float

    @property
    def offer_id(self) -> str:
        """Tells it from every other offer, also from one that a retry of its turn makes."""
        return f"{self.turn}@{self.at}"


def get(tx: Tx, account: AccountId) -> ProfileOffer | None:
    """Return the offer that waits for an account's answer."""
    columns = ", ".join(ProfileOffer._fields)
    row = tx.one(f"SELECT {columns} FROM profile_offers WHERE account = ?", account)
    return ProfileOffer(*row) if row else None


def put(tx: Tx, offer: ProfileOffer) -> None:
    """Store an offer, in place of any earlier one."""
    delete(tx, offer.account)
    tx.run(f"INSERT INTO profile_offers VALUES ({placeholders(offer)})", *offer)


def delete(tx: Tx, account: AccountId) -> None:
    tx.run("DELETE FROM profile_offers WHERE account = ?", account)


def delete_unless_from(tx: Tx, account: AccountId, turn: TurnId) -> None:
    """Drop an offer from an earlier turn, since the person has moved on."""
    tx.run("DELETE FROM profile_offers WHERE account = ? AND turn <> ?", account, turn)


def delete_made_in_turn(tx: Tx, turn: TurnId) -> None:
    tx.run("DELETE FROM profile_offers WHERE turn = ?", turn)
