"""Set-up's question about money."""

import re

from common.console import say
from common.i18n import tr
from common.money import NO_LIMIT, as_setting, dollars, parse_dollars
from gateway.cli.setup.keyboard import Keyboard
from gateway.config.editing import set_keys
from gateway.config.home import Home
from gateway.config.reading import load_config

SUGGESTED_BUDGET = 150.0  # US dollars: five a day

_A_MONTH = re.compile(r"\s*(/\s*mo(nth)?|(a|per) month|monthly)$")


def ask_for_budget(home: Home, keyboard: Keyboard) -> None:
    """Ask for `limits.monthly_budget`, and save it. With no answer, it stays as it is."""
    current = load_config(home).limits.monthly_budget
    default = current or SUGGESTED_BUDGET
    print()
    say(
        tr(
            "How many US dollars may the model cost in a month? {suggested} is a fair start for "
            "a small\ncommunity. Admins are warned at 80%. Type none for no limit.",
            suggested=dollars(SUGGESTED_BUDGET),
        )
    )
    question = tr("Monthly budget (Enter for {amount}): ", amount=dollars(default))
    while (answer := keyboard.ask_briefly(question)) is not None:
        try:
            budget = _parse_budget(answer) if answer else default
        except ValueError:
            say(tr("Write an amount of US dollars above 0, such as 150 or 12.50, or none."))
            continue
        if budget != current:
            set_keys(home, {"limits.monthly_budget": as_setting(budget)})
        if budget is None:
            say(tr("There is no monthly budget."))
        else:
            say(tr("The monthly budget is {amount}.", amount=dollars(budget)))
        return


def _parse_budget(answer: str) -> float | None:
    text = answer.lower()
    if text in (*NO_LIMIT, "no"):
        return None
    amount = parse_dollars(_A_MONTH.sub("", text))
    if amount <= 0:
        raise ValueError("A budget of nothing would let nobody be answered.")
    return amount
