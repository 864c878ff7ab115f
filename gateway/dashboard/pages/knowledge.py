"""Knowledge: the documents, the vetted answers, and what a question finds among them."""

import uuid

from agent_core import tokens
from agent_core.audience import Place
from agent_core.knowledge.formats import MAX_FILE_BYTES
from common import languages
from common.i18n import for_reader, tr, tr_plural
from common.names import quote_name, quote_words
from gateway.access.actor import Role
from gateway.access.errors import Refusal
from gateway.dashboard import lists
from gateway.dashboard.page import Action, Confirm, Outcome, Page, Show, Values, Visit
from gateway.services import answer_wording, uploads

_MEGABYTES_AT_ONCE = 100
_TOKENS_QUOTED = 60  # of an answer that is about to be deleted
_LIMITS = {
    "question": answer_wording.MAX_QUESTION,
    "answer": answer_wording.MAX_TEXT,
    "file_megabytes": MAX_FILE_BYTES // 10**6,
    "megabytes_at_once": _MEGABYTES_AT_ONCE,
    "files_at_once": uploads.MAX_AT_ONCE,
}


async def _load(visit: Visit) -> Values:
    actor = visit.actor
    answers = visit.services.answers
    documents = visit.services.documents
    matching = visit.text("words").strip()
    return {
        "sources": await documents.list_sources(actor),
        "upload_places": await visit.services.uploads.places_for(actor) if actor.is_admin else [],
        "answers": await answers.list_page(actor, lists.page_number(visit), matching=matching),
        "matching": matching,
        "answer_places": await answers.places_for(actor),
        "request": uuid.uuid4().hex,
        "limits": _LIMITS,
        "translated": _translated,
        # An action may show one of these.
        "findings": None,
        "draft": None,
    }


async def _try(visit: Visit) -> Outcome:
    question = visit.text("question")
    if not question.strip():
        raise Refusal(tr("Type a question first."))
    findings = await visit.services.documents.try_question(visit.actor, visit.chat, question)
    return Show({"findings": findings})


async def _upload(visit: Visit) -> Outcome:
    place = Place(visit.text("place"))
    replace = "replace" in visit.form
    await visit.services.uploads.add(visit.actor, place, visit.files, replace=replace)
    return tr_plural(
        "Uploaded {count} file. The bot is reading it now.",
        "Uploaded {count} files. The bot is reading them now.",
        len(visit.files),
    )


async def _remove(visit: Visit) -> Outcome:
    name = visit.text("name")
    if not visit.is_confirmed:
        return Confirm(
            question=tr("Remove this file?"),
            details=tr(
                "{name} will be deleted, and the bot will stop answering from it.",
                name=quote_name(name),
            ),
            button=tr("Remove the file"),
        )
    await visit.services.uploads.remove(visit.actor, Place(visit.text("place")), name)
    return tr("Removed {name}.", name=quote_name(name))


async def _add(visit: Visit) -> Outcome:
    saved = await visit.services.answers.add_in(
        visit.actor,
        Place(visit.text("place")),
        question=visit.text("question"),
        text=visit.text("text"),
        name=visit.visitor.sender.name,
        request=visit.text("request"),
    )
    return tr("Saved as answer {id}.", id=saved.id)


async def _edit(visit: Visit) -> Outcome:
    answer = await visit.services.answers.get(visit.actor, visit.number("id"))
    wording = answer.wording
    return Show({"draft": {"id": answer.id, "question": wording.question, "text": wording.text}})


async def _change(visit: Visit) -> Outcome:
    await visit.services.answers.change(
        visit.actor,
        visit.number("id"),
        question=visit.text("question"),
        text=visit.text("text"),
        name=visit.visitor.sender.name,
    )
    return tr("Changed.")


async def _delete(visit: Visit) -> Outcome:
    answer_id = visit.number("id")
    if not visit.is_confirmed:
        wording = (await visit.services.answers.get(visit.actor, answer_id)).wording
        return Confirm(
            question=tr("Delete answer {id}?", id=answer_id),
            details=tr(
                "The bot will stop using {words}, and will forget its replies that cited it.",
                words=quote_words(tokens.clip(wording.question or wording.text, _TOKENS_QUOTED)),
            ),
            button=tr("Delete the answer"),
        )
    await visit.services.answers.delete(visit.actor, answer_id)
    return tr("Deleted.")


def _translated(cause: str) -> str:
    """A page's fault is stored in English. One that has no values in it can still be looked up."""
    return for_reader(lambda reader: languages.load(reader.language).translate(cause))


PAGE = Page(
    name="knowledge",
    title=tr("Knowledge"),
    summary=tr("The documents and the vetted answers that the bot answers from."),
    role=Role.MODERATOR,
    load=_load,
    actions=(
        Action("try", _try),
        Action("upload", _upload, role=Role.ADMIN, max_bytes=_MEGABYTES_AT_ONCE * 2**20),
        Action("remove", _remove, role=Role.ADMIN),
        Action("filter", lists.search),
        Action("add", _add),
        Action("edit", _edit),
        Action("change", _change),
        Action("delete", _delete),
    ),
)
