"""The extraction method with which Babel finds the messages for `make messages`.

Babel's own method for Python misses a message that is nested in another call within a message's
values, such as the second one in `tr("Tools: {tools}", tools=join(", ", [tr("search")]))`.
"""

import ast
from collections.abc import Collection, Iterator, Mapping
from typing import BinaryIO, NamedTuple


class MessageCall(NamedTuple):
    """A call that marks a message, in the shape that Babel expects of an extraction method."""

    line: int
    function: str
    arguments: list[str | None]  # None for each one that is not a string literal
    comments: list[str]


def extract(
    source: BinaryIO,
    keywords: Collection[str],
    comment_tags: Collection[str],
    options: Mapping[str, object],
) -> Iterator[MessageCall]:
    """Yield every call in a Python file to one of the functions that `keywords` names."""
    for node in ast.walk(ast.parse(source.read())):
        if not isinstance(node, ast.Call):
            continue
        function = ast.unparse(node.func).rpartition(".")[2]  # `tr` and `i18n.tr` alike
        if function in keywords:
            arguments = [_string_literal(argument) for argument in node.args]
            yield MessageCall(line=node.lineno, function=function, arguments=arguments, comments=[])


def _string_literal(node: ast.expr) -> str | None:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    return None
