"""What a page is made of, what it is given, and what its actions can return."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple, TypeVar

from adapters.messages import Chat
from common.i18n import tr
from gateway.access.actor import Actor, Role
from gateway.access.errors import Refusal
from gateway.services.bundle import Services
from gateway.services.sign_in import Visitor

MAX_FORM_BYTES = 2**20

Values = Mapping[str, object]  # by the names that a template uses
Option = TypeVar("Option", bound=str)

_INCOMPLETE = tr("That form is incomplete. Reload the page, and try again.")


class UploadedFile(NamedTuple):
    """A file from a form. Its name is the browser's word, and may be anything."""

    name: str
    content: BinaryIO


@dataclass(frozen=True)
class Visit:
    """One request by somebody who is signed in.

    Attributes:
        query: The part of the address after `?`. Keep people's words out of it.
        form: The text fields that were posted.
    """

    services: Services
    visitor: Visitor
    query: Mapping[str, str]
    form: Mapping[str, str] = field(default_factory=dict)
    files: Sequence[UploadedFile] = ()

    @property
    def actor(self) -> Actor:
        return self.visitor.actor

    @property
    def chat(self) -> Chat:
        return self.visitor.chat

    @property
    def is_confirmed(self) -> bool:
        """Whether the visitor has agreed to the `Confirm` that this action returned."""
        return "confirmed" in self.form

    def text(self, name: str) -> str:
        """Return a field of the form, or nothing if it was left out."""
        return self.form.get(name, "")

    def number(self, name: str) -> int:
        """Return a field that holds an id."""
        return _as_id(self.text(name))

    def numbers(self, name: str) -> list[int]:
        """Return a field that holds ids with spaces between, without repeats."""
        ids = [_as_id(typed) for typed in self.text(name).split()]
        return list(dict.fromkeys(ids))

    def option(self, name: str, options: Sequence[Option]) -> Option:
        """Return a field that must hold one of some options."""
        for option in options:
            if option == self.text(name):
                return option
        raise Refusal(_INCOMPLETE)


def _as_id(typed: str) -> int:
    if not (typed.isascii() and typed.isdigit() and len(typed) < 16):
        raise Refusal(_INCOMPLETE)
    return int(typed)


class Confirm(NamedTuple):
    """Asks the visitor first. If they agree, the action runs again with `is_confirmed`.

    Attributes:
        details: The bot's own words, which may have Markdown.
        carry: More fields to post then, such as what the visitor was shown.
        is_destructive: It deletes something or takes it away, so its button is red.
    """

    question: str
    details: str
    button: str
    carry: Mapping[str, str] = {}
    is_destructive: bool = True


class Show(NamedTuple):
    """Loads the page again, and shows it with more values, such as what a question finds."""

    values: Values


class Subpage(NamedTuple):
    """Shows `templates/pages/PAGE/NAME.html` in place of the page, which is not loaded."""

    name: str
    values: Values


class Download(NamedTuple):
    """Has the browser save a file."""

    name: str
    media_type: str
    content: bytes


# A text is shown at the top of the page, as news of what was done.
Outcome = str | Confirm | Show | Subpage | Download


class Action(NamedTuple):
    """What a form on a page does. It is posted to `/PAGE/NAME`.

    Attributes:
        run: It raises `Refusal` to say no. The page is then shown with all that was typed.
        role: The least that it takes, if that is more than the page's.
    """

    name: str
    run: Callable[[Visit], Awaitable[Outcome]]
    role: Role = Role.MEMBER
    max_bytes: int = MAX_FORM_BYTES


class Page(NamedTuple):
    """One page, at `/NAME`.

    Attributes:
        summary: One sentence, shown under the title.
        role: The least that it takes. Each service checks for itself too.
        load: Returns the values for `templates/pages/NAME.html`, and changes nothing.
    """

    name: str
    title: str
    summary: str
    role: Role
    load: Callable[[Visit], Awaitable[Values]]
    actions: tuple[Action, ...] = ()

    @property
    def path(self) -> str:
        return f"/{self.name}"
