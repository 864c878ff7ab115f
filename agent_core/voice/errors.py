class VoiceError(Exception):
    """The message is for the person who sent the recording."""
