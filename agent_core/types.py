"""Small types that every layer of the core uses."""

from collections.abc import Callable
from typing import Any

# A JSON object whose shape is not Rapport's to define, such as a tool's schema or arguments.
Json = dict[str, Any]

# Says whether a text is one of those being looked for.
TextMatcher = Callable[[str], bool]
