"""What the commands share in dealing with a terminal."""


def is_yes(answer: str) -> bool:
    """Say whether an answer to a `[y/N]` question agrees."""
    return answer.strip().lower() in ("y", "yes")


def blank_unprintable(text: str) -> str:
    """Replace control characters, since somebody else's text must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
