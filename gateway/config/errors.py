"""The one error for anything that the operator must put right before Rapport can work."""

from typing import TYPE_CHECKING

from common.i18n import error_text

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails


class ConfigError(Exception):
    """The set-up is wrong. The message names the cause and the fix, and holds no secret."""


def cause_of(details: "ErrorDetails") -> str:
    """Return why pydantic refused a value, worded to follow "is not valid:"."""
    if details["type"] == "value_error":  # raised by one of our own validators
        return error_text(details["ctx"]["error"])
    cause = details["msg"].replace("Input should", "it should")
    return cause.partition(", unable to")[0]
