"""Words the offer to pass a question on to the moderators, and gives a turn's offers buttons."""

from adapters.messages import Command
from agent_core.archive.profile_offers import ProfileOffer
from agent_core.archive.questions import Question
from agent_core.audience import Audience
from common.i18n import join, tr
from common.names import code_block, quote_name
from gateway.queues.buttons import ButtonSet, Choice


def describe(offer: Question, audience: Audience) -> str:
    """The model does not word this, so the person sees exactly what a yes would share."""
    text = tr(
        "Shall I ask the moderators of {community}? They and its admins would see these words, "
        "without your name or anything else from this chat. Their answer would come here."
        "\n\n{question}\n\nAnswer yes, or send `/questions yes`.",
        community=quote_name(offer.listed_in.community_name),
        question=code_block(offer.text),
    )
    alternatives = [
        tr(
            "To ask those of `{name}` instead, send `/questions yes {name}`.",
            name=other.community_name,
        )
        for other in audience.communities
        if other != offer.listed_in
    ]
    return join(" ", [text, *alternatives])


def question_buttons(offer: Question, audience: Audience) -> ButtonSet:
    """Return the buttons that answer what `describe` asks."""
    accept = Choice(tr("Ask the moderators"), Command("questions", "yes"), "primary")
    decline = Choice(tr("No, thanks"), Command("questions", "no"))
    alternatives = [
        Choice(tr("Ask in {name}", name=name), Command("questions", f"yes {name}"))
        for name in (one.community_name for one in audience.communities if one != offer.listed_in)
    ]
    return ButtonSet((accept, decline, *alternatives), subject=offer.offer_id)


def profile_buttons(offer: ProfileOffer) -> ButtonSet:
    """Return the buttons that answer the offer of a profile."""
    accept = Choice(tr("Use this profile"), Command("profile", "yes"), "primary")
    decline = Choice(tr("No, thanks"), Command("profile", "no"))
    return ButtonSet((accept, decline), subject=offer.offer_id)
