"""The types that the skills share with the code that uses them."""

from pathlib import Path
from typing import NamedTuple

# A skill's files, by their paths inside its folder. It is empty for a skill that does not exist.
Files = dict[str, bytes]


class Skill(NamedTuple):
    """A skill that was found on the disk."""

    name: str
    description: str
    folder: Path


class SkillError(Exception):
    """A skill cannot be read or changed as asked. The message is for a person or the model."""
