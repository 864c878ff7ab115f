"""Why a request is not carried out."""


class Refusal(Exception):
    """A request was refused. The message is for whoever made it, and says what to do instead."""
