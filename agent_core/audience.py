"""The privacy rule: a reply may use an item only if all who read the reply may read the item.

This module is the only one that states the rule. `Audience` gives it from the reader's side,
and `places_reading` from the side of a message.
"""

from dataclasses import dataclass

from common.ids import AccountId

# The speaker of an audience in which nobody is speaking, such as a group's reflection.
NOBODY = AccountId("")

_DIRECT = "dm:"
_GROUP = "group:"
_COMMUNITY = "community:"


class Place(str):
    """An account's direct chat, or one group or channel. All memory belongs to a place.

    It is stored as its text: `dm:telegram:101`, `group:discord:SERVER:CHANNEL`. A community has
    a place too, `community:garden`, for what is derived from all its open chats.
    """

    __slots__ = ()

    @classmethod
    def direct(cls, account: AccountId) -> "Place":
        """Return the place of an account's direct chat."""
        return cls(_DIRECT + account)

    @classmethod
    def group(cls, *ids: str) -> "Place":
        """Return the place of the group with these ids, from its platform down."""
        return cls(_GROUP + ":".join(part for part in ids if part))

    @classmethod
    def community(cls, name: str) -> "Place":
        """Return the place of the community with this name."""
        return cls(_COMMUNITY + name)

    @property
    def is_direct(self) -> bool:
        return self.startswith(_DIRECT)

    @property
    def is_community(self) -> bool:
        return self.startswith(_COMMUNITY)

    @property
    def community_name(self) -> str:
        return self.removeprefix(_COMMUNITY)

    @property
    def is_group(self) -> bool:
        return self.startswith(_GROUP)

    @property
    def owner(self) -> AccountId:
        """The account whose direct chat this is, or `NOBODY` for a group."""
        return AccountId(self.removeprefix(_DIRECT)) if self.is_direct else NOBODY

    def is_within(self, outer: "Place") -> bool:
        """Say whether this is `outer` or a part of it, as a channel is of its server."""
        return f"{self}:".startswith(f"{outer}:")


# The place of the knowledge that the operator or an admin has given to every chat.
EVERYBODY = Place("everybody")


@dataclass(frozen=True, slots=True)
class Audience:
    """A place and the person speaking in it, which together decide what a reply may use.

    Reading is not owning. `readable_places` is what may be read, and `own_places` is the part of
    it that may also be changed.

    Attributes:
        place: Where the reply will be shown.
        account: Who is speaking.
        linked: The speaker's other accounts. They count only in a direct chat.
        shared: Other places whose messages and summaries every reader of `place` may read.
        communities: Those whose open chats are all readable here. What has been derived from
            them about the speaker may be read too.
        before_pooling: In a pooled channel, the place that has what it stored by itself.
        former_place: In a chat that has been given a new id, its place under the old one.
    """

    place: Place
    account: AccountId
    linked: tuple[AccountId, ...] = ()
    shared: tuple[Place, ...] = ()
    communities: tuple[Place, ...] = ()
    before_pooling: Place | None = None
    former_place: Place | None = None

    def __post_init__(self) -> None:
        if self.is_direct and self.place.owner != self.account:
            raise ValueError("a direct chat has no audience but its owner")
        if any(place.is_direct for place in self.shared):
            raise ValueError("a direct chat is never shared")

    @classmethod
    def alone(cls, account: AccountId, linked: tuple[AccountId, ...] = ()) -> "Audience":
        """Return the audience of a person's direct chat."""
        return cls(Place.direct(account), account, linked)

    @classmethod
    def of_place(cls, place: Place) -> "Audience":
        """Return the audience of background work on one place, such as writing its summaries."""
        return cls(place, place.owner)

    @property
    def is_direct(self) -> bool:
        return self.place.is_direct

    @property
    def accounts(self) -> tuple[AccountId, ...]:
        """The accounts that count as the speaker here. A group never learns of a link."""
        return (self.account, *self.linked) if self.is_direct else (self.account,)

    @property
    def own_places(self) -> tuple[Place, ...]:
        """The places whose notes, skills and representations apply here, this one first."""
        if self.is_direct:
            return tuple(map(Place.direct, self.accounts))
        return (self.place, *filter(None, (self.before_pooling, self.former_place)))

    @property
    def readable_places(self) -> tuple[Place, ...]:
        """The places whose messages and summaries may be read, this one first."""
        return tuple(dict.fromkeys((*self.own_places, *self.shared)))

    @property
    def knowledge_places(self) -> tuple[Place, ...]:
        """The places whose documents and vetted answers may be read."""
        return (EVERYBODY, *self.communities, *self.readable_places)

    @property
    def authors(self) -> tuple[AccountId, ...]:
        """The accounts whose own words may be read, wherever they wrote them."""
        return self.accounts if self.is_direct else ()

    def account_in(self, place: Place) -> AccountId:
        """Return the account by which one of the audience's places knows the speaker."""
        return place.owner or self.account

    def may_see_reminder(self, owner: AccountId, made_in: Place) -> bool:
        """Say whether a reminder may be shown. A group sees only the speaker's, made there."""
        return owner in self.accounts and (self.is_direct or made_in == self.place)


@dataclass(frozen=True, slots=True)
class Person:
    """An account with those linked to it, as the owner of data to export or erase.

    Unlike an audience it has no shared places, so a deletion cannot reach what is only readable.
    """

    account: AccountId
    linked: tuple[AccountId, ...] = ()

    @property
    def accounts(self) -> tuple[AccountId, ...]:
        return (self.account, *self.linked)

    @property
    def places(self) -> tuple[Place, ...]:
        """The direct chat of each account."""
        return self.audience.own_places

    @property
    def audience(self) -> Audience:
        """The audience that reads this person's own data and nothing else."""
        return Audience.alone(self.account, self.linked)


def places_reading(place: Place, author: AccountId | None) -> set[Place]:
    """Return the places through which a message can be read. This is the inverse of the rule.

    An audience may read the message if one of these is among its `readable_places`.

    Args:
        place: Where the message was written.
        author: Who wrote it, or None for the assistant.
    """
    return {place} if author is None else {place, Place.direct(author)}
