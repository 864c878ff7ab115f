"""The error that the voice package raises."""


class VoiceError(Exception):
    """A recording could not be transcribed. The message is written for the person who sent it."""
