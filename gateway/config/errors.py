"""The one error for anything that the operator must put right before Rapport can work."""


class ConfigError(Exception):
    """The message names the cause and the fix, and holds no secret."""
