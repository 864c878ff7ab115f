"""Who will read a reply, and so what may go into it. The privacy rule lives here alone."""

from dataclasses import dataclass

_DIRECT, _GROUP = "dm:", "group:"


def direct_place(account: str) -> str:
    return _DIRECT + account


def group_place(*ids: str) -> str:
    return _GROUP + ":".join(part for part in ids if part)


def is_direct(place: str) -> bool:
    return place.startswith(_DIRECT)


def owner(place: str) -> str:
    """The account whose direct chat this is."""
    return place.removeprefix(_DIRECT)


@dataclass(frozen=True, slots=True)
class Audience:
    """A place and the person speaking in it.

    A group's turn reads that group alone. A direct turn reads the direct chats of the person's
    accounts, and the messages that those accounts themselves wrote in groups.
    """

    place: str
    account: str
    linked: tuple[str, ...] = ()  # the speaker's other accounts

    def __post_init__(self) -> None:
        if self.direct and self.place != direct_place(self.account):
            raise ValueError("a direct chat has no audience but its owner")

    @classmethod
    def alone(cls, account: str, linked: tuple[str, ...] = ()) -> "Audience":
        return cls(direct_place(account), account, linked)

    @property
    def direct(self) -> bool:
        return is_direct(self.place)

    @property
    def accounts(self) -> tuple[str, ...]:
        """The accounts that count as the speaker here. A group never learns of a link."""
        return (self.account, *self.linked) if self.direct else (self.account,)

    @property
    def places(self) -> tuple[str, ...]:
        """The places whose whole memory may be read, this one first."""
        return tuple(map(direct_place, self.accounts)) if self.direct else (self.place,)

    @property
    def authors(self) -> tuple[str, ...]:
        """The accounts whose own words may be read wherever they said them."""
        return self.accounts if self.direct else ()

    def place_filter(self, column: str = "place") -> tuple[str, tuple[str, ...]]:
        """SQL, and its parameters, that keeps the rows of readable places."""
        return f"{column} IN ({marks(self.places)})", self.places

    def message_filter(self, table: str = "messages") -> tuple[str, tuple[str, ...]]:
        """SQL, and its parameters, that keeps the readable rows of `messages`."""
        clause, places = self.place_filter(f"{table}.place")
        if not self.authors:
            return clause, places
        own = f"{table}.role = 'user' AND {table}.account IN ({marks(self.authors)})"
        return f"({clause} OR ({own}))", (*places, *self.authors)


def marks(values: tuple[object, ...] | list[str] | list[int]) -> str:
    return ", ".join("?" * len(values))
