"""The model's failures, typed by what the caller should do next. None quotes a prompt."""


class ModelError(Exception):
    """The message names the cause and, where there is one, the fix."""


class ModelUnavailable(ModelError):
    """The same request may work later: after an outage, or once the operator has mended a key."""


class ModelMisconfigured(ModelUnavailable):
    """The operator must act."""


class ModelRejected(ModelError):
    """This request will never work as it is."""


class PromptTooLong(ModelRejected):
    pass


class ThinkingUnbound(ModelRejected):
    """A thinking block was replayed after a different prompt."""
