"""Takes a stranger's request to talk to the bot, and passes it on to the admins."""

from adapters.messages import Command, Sender
from agent_core.archive import people
from agent_core.durations import DAY, HOUR
from common.i18n import tr
from common.names import quote_name
from gateway.access import languages
from gateway.access.alerts import Alerts
from gateway.queues.buttons import ButtonSet, Choice

_ALERTS_PER_MINUTE = 5  # past that, the admins are not told of strangers one by one
_DECIDE_SECONDS = 7 * DAY


def decision_buttons(*choices: Choice) -> ButtonSet:
    """Return buttons that decide on strangers. They are refused once another admin has decided."""
    return ButtonSet(choices, subject="waiting", seconds=_DECIDE_SECONDS)


async def request_access(alerts: Alerts, stranger: Sender) -> str:
    """Put a stranger on the waiting list, and return the one reply that they get."""
    account = stranger.account
    if await alerts.state.cache.increment("pairing-requests", 60) <= _ALERTS_PER_MINUTE:
        news = tr(
            "{name} asks to talk to me: `/allow {account}` or `/block {account}`.",
            name=quote_name(stranger.name),
            account=account,
        )
        buttons = decision_buttons(
            Choice(tr("Let them in"), Command("allow", account), "primary"),
            Choice(tr("Block"), Command("block", account), "danger"),
        )
        await alerts.send(f"pairing:{account}", news, quiet_for=DAY, buttons=buttons)
    else:
        news = tr("More people are asking. `/allow` lists them all.")
        await alerts.send("pairing-rush", news, quiet_for=HOUR)
    await alerts.archive.write(people.set_standing, account, "waiting", stranger.name)
    await alerts.archive.write(languages.save_hint, stranger)  # for the news that they are let in
    return tr(
        "Hello! I talk only with people whom an admin has let in. I've passed on your request, "
        "with your id `{account}`, and I'll write when it is granted.",
        account=account,
    )
