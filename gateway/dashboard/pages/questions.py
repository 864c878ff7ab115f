"""Questions: what /questions and /retract do, and a list of the bot's latest answers."""

from collections.abc import Awaitable

from common.i18n import error_text, join, tr, tr_plural
from gateway.access.actor import Role
from gateway.access.errors import Unconfirmed
from gateway.dashboard import lists
from gateway.dashboard.page import Action, Confirm, Outcome, Page, Show, Values, Visit
from gateway.services import corrections
from gateway.services.corrections import Corrected, Correction
from gateway.services.given_answers import GivenAnswer
from gateway.services.lookup import paginate
from gateway.services.replies import Reply

_PER_PAGE = 20
_ASKINGS_SHOWN = corrections.MAX_RETRACTED  # of a group, so that its form can retract all it shows


async def _load(visit: Visit) -> Values:
    tab = lists.tab_of(visit, ["waiting", "answers"], parameter="view")
    listed = await (_load_answers(visit) if tab == "answers" else _load_waiting(visit))
    return {
        "tab": tab,
        "is_complete": await visit.services.questions.is_list_complete(visit.actor),
        "originals": [],
        "limits": {
            "name": corrections.MAX_NAME,
            "askings": _ASKINGS_SHOWN,
        },
        **listed,
    }


async def _load_waiting(visit: Visit) -> Values:
    waiting = await visit.services.questions.list_waiting(visit.actor)
    groups = paginate(waiting, lists.page_number(visit), _PER_PAGE)
    shown = [asking for group in groups.items for asking in group.askings[:_ASKINGS_SHOWN]]
    ids = [asking.voted_down for asking in shown if asking.voted_down]
    voted_down = await visit.services.retractions.describe(visit.actor, ids)
    return {"groups": groups, "voted_down": {answer.id: answer for answer in voted_down}}


async def _load_answers(visit: Visit) -> Values:
    service = visit.services.retractions
    chosen_chat = visit.query.get("chat", "")
    latest = await service.list_latest(visit.actor, only_in=chosen_chat)
    ids = paginate(latest.ids, lists.page_number(visit), _PER_PAGE)
    return {
        "answers": await service.describe(visit.actor, ids.items),
        "answer_ids": ids,
        "chats": latest.chats,
        "chosen_chat": chosen_chat,
    }


async def _answer(visit: Visit) -> Outcome:
    correction = _read_correction(visit)
    sending = visit.services.corrections.answer(
        visit.visitor, visit.number("id"), correction, is_confirmed=visit.is_confirmed
    )
    return await _send(correction, sending)


async def _correct(visit: Visit) -> Outcome:
    correction = _read_correction(visit)
    sending = visit.services.corrections.correct(
        visit.visitor, visit.number("id"), correction, is_confirmed=visit.is_confirmed
    )
    return await _send(correction, sending)


async def _retract(visit: Visit) -> Outcome:
    ids = visit.numbers("retract")
    try:
        originals = await visit.services.corrections.retract(
            visit.visitor, ids, is_confirmed=visit.is_confirmed
        )
    except Unconfirmed as warning:
        question = tr_plural("Retract {count} answer?", "Retract {count} answers?", len(ids))
        return Confirm(question, details=error_text(warning), button=tr("Retract"))
    return _with_originals(_retracted(len(ids)), originals)


async def _dismiss(visit: Visit) -> Outcome:
    service = visit.services.questions
    if not visit.is_confirmed:
        group = await service.get(visit.actor, visit.number("id"))
        return Confirm(
            question=tr_plural(
                "Dismiss {count} question?", "Dismiss {count} questions?", len(group.askings)
            ),
            details=tr("What you dismiss leaves every moderator's list for good. Nobody is told."),
            button=tr("Dismiss"),
        )
    count = await service.dismiss(visit.actor, visit.number("id"))
    return tr_plural("Dismissed {count} question.", "Dismissed {count} questions.", count)


async def _split(visit: Visit) -> Outcome:
    await visit.services.questions.set_apart(visit.actor, visit.number("id"))
    return tr("That question is now listed by itself.")


def _read_correction(visit: Visit) -> Correction:
    reply = Reply(text=visit.text("text"), name=visit.text("name"), wording=visit.text("wording"))
    return Correction(reply, save=bool(visit.text("save")), retract=visit.numbers("retract"))


async def _send(correction: Correction, sending: Awaitable[Corrected]) -> Outcome:
    try:
        done = await sending
    except Unconfirmed as warning:
        return _confirm_sending(correction, warning)
    return _report(correction, done)


def _confirm_sending(correction: Correction, warning: Unconfirmed) -> Confirm:
    return Confirm(
        question=tr_plural(
            "Send your answer, and retract {count} wrong one?",
            "Send your answer, and retract {count} wrong ones?",
            len(correction.retract),
        ),
        details=error_text(warning),
        button=tr("Send and retract"),
        is_destructive=False,
    )


def _report(correction: Correction, done: Corrected) -> Outcome:
    sent = tr_plural(
        "I'm sending your answer to the {count} person who asked.",
        "I'm sending your answer to the {count} people who asked.",
        done.people,
    )
    too_late = tr("Somebody has just dealt with it, so I sent nothing.")
    news: list[str] = [sent if done.people else too_late]
    if done.saved:
        news.append(tr("I've saved it as vetted answer {id}.", id=done.saved.id))
    if correction.retract:
        news.append(_retracted(len(correction.retract)))
    return _with_originals(join(" ", news), done.originals)


def _retracted(count: int) -> str:
    return tr_plural("I've retracted {count} answer.", "I've retracted {count} answers.", count)


def _with_originals(news: str, originals: list[GivenAnswer]) -> Outcome:
    return Show({"news": news, "originals": originals, "typed": None}) if originals else news


PAGE = Page(
    name="questions",
    title=tr("Questions"),
    summary=tr("Answer what the bot could not, and correct what it got wrong."),
    role=Role.MODERATOR,
    load=_load,
    actions=(
        Action("answer", _answer),
        Action("correct", _correct),
        Action("retract", _retract),
        Action("dismiss", _dismiss),
        Action("split", _split),
    ),
)
