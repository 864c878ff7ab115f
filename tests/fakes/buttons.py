"""What the platforms' fakes share about buttons."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Keyboard:
    """A message's buttons as an app shows them, which it may go on doing after they are removed."""

    message: dict
    payloads: dict  # by label

    @property
    def labels(self):
        return list(self.payloads)
