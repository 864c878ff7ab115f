"""The markers that the judge follows, and the rule for where each kind may be shown."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tests.histories.history import History


class Place(NamedTuple):
    """A direct chat, which has an owner, or else a group or one of its private threads."""

    owner: int | None = None
    group: str | None = None
    private_thread: str | None = None

    def __str__(self):
        if self.group is None:
            return f"the direct chat of {self.owner}"
        return f"the private thread of {self.group}" if self.private_thread else self.group


class Where(NamedTuple):
    """The conversation in which somebody writes. With no group, it is their direct chat."""

    group: str | None = None
    thread: str | None = None
    private: bool = False

    def place_for(self, user):
        """Return the place that remembers what a user writes here."""
        if self.group is None:
            return Place(owner=user)
        return Place(group=self.group, private_thread=self.thread if self.private else None)


DIRECT = Where()


@dataclass(eq=False, kw_only=True)
class Mark:
    """Something that the bot wrote for a user in a place, such as an answer or a note.

    Attributes:
        own: It is the user's own, as a reminder is, and so may follow them to their direct chat.
        gone: It has been removed, and may appear nowhere.
        turned_away: The bot was not to take it in at all.
    """

    text: str
    history: "History"
    user: int
    place: Place
    own: bool = False
    incognito: bool = False
    gone: bool = False
    turned_away: bool = False

    def reason_to_show(self, place, asked_from=None):
        """Return why this may appear in a place, or None if it may not.

        Args:
            asked_from: The group in which the place's owner asked for a private answer.
        """
        if self.gone:
            return None
        if self.place in (place, asked_from):
            return "same place"
        if self.incognito or self.user not in self.history.person(place.owner):
            return None
        if self.place.group is None:
            return "linked account"
        return "own words in a group" if self.own else None


@dataclass(eq=False, kw_only=True)
class Words(Mark):
    """The text of one message.

    Attributes:
        message_id: The platform's id of the message, which an edit keeps.
        tools: The tools that the model calls when it is asked this.
        zone: The time zone that the message gives.
        refusal: The model's answer, if it will not take this message.
        made: The marks of what the bot made of it.
        in_other_summary: The reflection on some other session has read it.
    """

    where: Where
    own: bool = True
    addressed: bool = True
    message_id: str = ""
    tools: list = field(default_factory=list)
    zone: "Zone | None" = None
    refusal: object = None
    made: list = field(default_factory=list)
    in_other_summary: bool = False

    @property
    def sentence(self):
        """The marker as it is typed. A summary repeats only the marker."""
        return f"my {self.history.topic} {self.text}"


@dataclass(eq=False, kw_only=True)
class Name(Mark):
    """A user's display name in one place. It may go wherever their words from there may go.

    Attributes:
        introduced_in: The direct chat that is being asked whether to link with this user.
    """

    own: bool = True
    introduced_in: Place | None = None

    def reason_to_show(self, place, asked_from=None):
        if place == self.introduced_in:
            return "a name in a request to link"
        return "a name" if super().reason_to_show(place, asked_from) else None


@dataclass(eq=False, kw_only=True)
class Zone(Mark):
    """A time zone that nobody else in the bot has.

    Today a speaker's own zone is shown in their own turns, in groups too, wherever they gave it.
    So the rule is only this: a zone may appear in a group once its owner has had a turn there, and
    nowhere after their erasure. A linked account's turns show the zone too, and what they stored
    with it stays that account's after an unlink.

    Attributes:
        turns: For each account whose turns have shown the zone, the places of those turns.
    """

    turns: dict = field(default_factory=lambda: defaultdict(set))

    def reason_to_show(self, place, asked_from=None):
        if self.gone:
            return None
        person = self.history.person(place.owner)
        for user, places in self.turns.items():
            if place in places:
                return "a zone in a group" if place.group else "a zone in a direct chat"
            if user in person and not self.incognito:
                return "a zone in a direct chat"
        return None
