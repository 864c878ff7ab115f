"""The model's failures, typed by what the caller should do next. None quotes a prompt."""


class ModelError(Exception):
    """A request failed. The message names the cause and, where there is one, the fix."""


class ModelUnavailable(ModelError):
    """The same request may work later, such as after an outage."""


class ModelMisconfigured(ModelUnavailable):
    """The same request may work once the operator has mended a key, a bill or a model's name."""


class ModelRejected(ModelError):
    """This request will never work as it is."""


class PromptTooLong(ModelRejected):
    """The request does not fit the model's context window."""


class ThinkingUnbound(ModelRejected):
    """A thinking block was sent back after a different prompt than the one it came from."""
