"""My memory: what /me, /profile, /export and /forget do, for their owner's eyes alone."""

from typing import NamedTuple

from agent_core.audience import Place
from agent_core.memory import corrections, profile
from common.i18n import join, tr
from gateway.access.actor import Role
from gateway.access.errors import Refusal
from gateway.dashboard.page import Action, Confirm, Download, Outcome, Page, Subpage, Values, Visit
from gateway.services import privacy
from gateway.services import privacy_wording as wording
from gateway.services.portraits import CorrectionOutcome, Portrait

_MATCHES_SHOWN = 20  # of each kind
_CONCLUSIONS_SHOWN = 30  # for each place
_HONCHO_NOT_REACHED = tr(
    "Honcho, my memory service, can't be reached. Do the same again later, so that it reaches what "
    "Honcho has concluded too."
)


class _Part(NamedTuple):
    """Some items of one kind, and how many more only the export has."""

    title: str
    texts: list[str]
    more: int = 0


class _Card(NamedTuple):
    """All that is known of somebody in one place, and so has the same readers."""

    place: Place
    name: str  # of the group or community, if that is known
    parts: list[_Part]


async def _load(visit: Visit) -> Values:
    portrait = await visit.services.portraits.portrait(visit.actor)
    titles = {visit.actor.place: visit.chat.title, **portrait.titles}
    parts = _parts_by_place(portrait, direct_chat=visit.actor.person.audience.place)
    return {
        "portrait": portrait,
        "cards": [
            _Card(
                place, place.community_name if place.is_community else titles.get(place, ""), some
            )
            for place, some in parts.items()
        ],
        "withheld_groups": len({conclusion.place for conclusion in portrait.honcho.withheld}),
        "max_profile": profile.MAX_CHARACTERS,
        "max_correction": corrections.MAX_CHARACTERS,
        "max_phrase": privacy.MAX_PHRASE,
    }


def _parts_by_place(portrait: Portrait, direct_chat: Place) -> dict[Place, list[_Part]]:
    """Linked accounts' direct chats count as one, since they have the same reader."""
    parts: dict[Place, list[_Part]] = {}

    def add(place: Place, title: str, texts: list[str], more: int = 0) -> None:
        if any(texts):
            shown_under = direct_chat if place.is_direct else place
            parts.setdefault(shown_under, []).append(_Part(title, texts, more))

    who = tr("Who you are, as I see it")
    how = tr("How I've adapted to you")
    add(direct_chat, who, portrait.who_they_are)
    add(direct_chat, how, portrait.how_the_bot_adapts)
    add(direct_chat, tr("My notes"), portrait.notes)
    for shared in portrait.in_communities:
        add(shared.community, who, [shared.who])
        add(shared.community, how, [shared.behaviour])
    for picture in portrait.in_groups:
        add(picture.place, who, [picture.text])
    for place, texts in portrait.honcho.texts_by_place().items():
        shown = texts[:_CONCLUSIONS_SHOWN]
        add(place, tr("What Honcho has concluded"), shown, more=len(texts) - len(shown))
    return parts


async def _save_profile(visit: Visit) -> Outcome:
    text = visit.text("text").strip()
    if not text and not visit.is_confirmed:
        return Confirm(
            question=tr("Clear your profile?"),
            details=tr(
                "I will no longer read it in any chat. You can write a new one at any time."
            ),
            button=tr("Clear the profile"),
        )
    await visit.services.profiles.save(visit.actor, text)
    if not text:
        return tr("Your profile is cleared.")
    return tr("Your profile is saved. I'll use it from your next message.")


async def _correct(visit: Visit) -> Outcome:
    wrong = visit.text("wrong").strip()
    right = visit.text("right").strip()
    if wrong and not right and not visit.is_confirmed:
        return Confirm(
            question=tr("Remove the sentences with those words?"),
            details=tr("They go from your profile, and from all that I have learned of you."),
            button=tr("Remove them"),
        )
    # Never the chat where they signed in, which may be a group that must not learn the new words.
    place = Place(visit.text("place")) or visit.actor.person.audience.place
    outcome = await visit.services.portraits.correct(visit.actor, wrong, right, place=place)
    if not any(outcome):
        raise Refusal(tr("Nothing that I have learned of you has those exact words."))
    return _describe_correction(outcome, has_right_words=bool(right))


def _describe_correction(outcome: CorrectionOutcome, *, has_right_words: bool) -> str:
    sentences = []
    if outcome.found and has_right_words:
        sentences.append(
            tr("Corrected. In chats that may not see the new words, I only removed the old ones.")
        )
    elif outcome.found:
        sentences.append(tr("Removed. To erase the messages too, use “Forget a subject” below."))
    if outcome.changed_profile:
        sentences.append(tr("I've changed your profile, which I read in every chat."))
    if outcome.honcho_is_unreachable:
        sentences.append(_HONCHO_NOT_REACHED)
    return join("\n\n", sentences)


async def _find(visit: Visit) -> Outcome:
    """What this shows is the question that `_forget` is the yes to."""
    findings = await visit.services.privacy.find(visit.actor, visit.text("words").strip())
    return Subpage(
        "matches",
        {
            "findings": findings,
            "words": visit.text("words"),
            "max_phrase": privacy.MAX_PHRASE,
            "kinds": wording.sort_matches(findings.matches, shown=_MATCHES_SHOWN),
            "withheld": wording.describe_withheld(findings.matches),
            "nothing_found": wording.NOTHING_FOUND,
            "honcho_not_searched": wording.HONCHO_NOT_SEARCHED,
        },
    )


async def _forget(visit: Visit) -> Outcome:
    outcome = await visit.services.privacy.forget(visit.actor, visit.text("offer"))
    done = wording.NOTES_NOT_REACHED if outcome.in_unreadable_notes else tr("That's forgotten.")
    return join("\n\n", [done, _HONCHO_NOT_REACHED if outcome.in_honcho else ""])


async def _keep(visit: Visit) -> Outcome:
    await visit.services.privacy.cancel_forgetting(visit.actor, visit.text("offer"))
    return tr("I've removed nothing.")


async def _export(visit: Visit) -> Outcome:
    content = await visit.services.privacy.export(visit.actor)
    return Download(f"{privacy.EXPORT_NAME}.json", "application/json", content)


async def _erase(visit: Visit) -> Outcome:
    service = visit.services.privacy
    if not visit.is_confirmed:
        warning = wording.warn_of_erasure(visit.actor.person)
        return Confirm(
            question=tr("Erase all that I know of you?"),
            details=join("\n\n", [warning, wording.BEYOND_REACH]),
            button=tr("Erase everything"),
            carry={"offer": await service.begin_offer(visit.actor)},
        )
    await service.erase(visit.actor, offer_id=visit.text("offer"))
    # They are signed out now, so there is no page to send them on to.
    done = wording.confirm_erasure(has_honcho=service.honcho is not None)
    return Subpage("erased", {"erased": done, "beyond_reach": wording.BEYOND_REACH})


PAGE = Page(
    name="memory",
    title=tr("My memory"),
    summary=tr("What I know about you, and where I use it. Only you can open this page."),
    role=Role.MEMBER,
    load=_load,
    actions=(
        Action("profile", _save_profile),
        Action("correct", _correct),
        Action("find", _find),
        Action("forget", _forget),
        Action("keep", _keep),
        Action("export", _export),
        Action("erase", _erase),
    ),
)
