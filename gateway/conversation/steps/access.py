"""Checks that the sender may use the bot."""

import logging

from common.i18n import tr
from gateway.access import codes, pairing
from gateway.access.actor import Role
from gateway.conversation.batch.context import Request
from gateway.conversation.steps.verdict import Halt

log = logging.getLogger(__name__)

NOW_ADMIN = tr(
    "You are now this bot's admin. /help lists what you can do.\n\n"
    "I keep each chat's memory apart. To have me know people and answers across a server, a "
    "workspace or some groups, send /community there: it shows what would be shared."
)
NOT_ALLOWED = tr("You don't have access to this bot.")


async def check_admin_code(request: Request) -> Halt | None:
    """Make the sender the first admin, if their message is the code for that."""
    message = request.message
    code = codes.parse_code(message.command.arguments if message.command else message.text)
    if request.kind != "ask" or code is None:
        return None
    deps = request.deps
    claimed = await deps.archive.write(codes.claim_admin, message.sender, code, deps.config)
    return Halt(NOW_ADMIN) if claimed else None


async def check_access(request: Request) -> Halt | None:
    """Turn away somebody whose role is too low for what they sent."""
    actor = request.actor
    message = request.message
    if actor.role >= _least_role(request):
        return None
    if message.command and request.deps.commands.is_open_to_outsider(actor, message.command):
        return None

    if message.addressed or message.command:
        log.info("Turned away %s, who is %s.", actor.account, actor.role.name.lower())
    if message.for_home_tab:  # to look at it is not to ask the admins for access
        return Halt(NOT_ALLOWED)
    standing = actor.record.standing if actor.record else ""
    # An earlier try at this message may have listed them, and been cut off before its reply.
    is_first_contact = not standing or (standing == "waiting" and not request.batch.attempt.fresh)
    if is_first_contact and message.chat.direct and request.kind == "ask":
        return Halt(await pairing.request_access(request.deps.alerts, message.sender))
    # An interaction shows "thinking" until it is answered. Anything else gets silence.
    return Halt(NOT_ALLOWED if message.reply_token else None)


def _least_role(request: Request) -> Role:
    if request.kind in ("deletion", "unvote"):
        return Role.BLOCKED  # anybody may take their words or their vote back
    is_overheard_edit = request.kind == "edit" and not request.message.addressed
    if request.kind in ("overhear", "fragment") or is_overheard_edit:
        return Role.STRANGER  # a chat that is listened to is heard in full
    return Role.MEMBER
