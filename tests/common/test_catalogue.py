"""Every message in the source can be translated, and is in the translators' template."""

import ast
import io
import string
from pathlib import Path

import jinja2
import pytest
from babel.messages.extract import extract
from babel.messages.pofile import read_po

from common import message_extractor
from common.languages import LOCALES

ROOT = Path(__file__).parents[2]
PACKAGES = ("adapters", "agent_core", "common", "gateway")
MESSAGE_COUNTS = {"tr": 1, "tr_plural": 2}  # how many of the first arguments are messages


def function_name(call):
    return call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")


def find_calls(source):
    nodes = ast.walk(ast.parse(source))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    return [call for call in calls if function_name(call) in MESSAGE_COUNTS]


def find_calls_in_template(source):
    """Return a template's calls in Python's form, so that the same checks hold for them."""
    for call in jinja2.Environment().parse(source).find_all(jinja2.nodes.Call):
        name = getattr(call.node, "name", "")
        if name in MESSAGE_COUNTS:
            arguments = [ast.Constant(getattr(each, "value", None)) for each in call.args]
            keywords = [ast.keyword(each.key, None) for each in call.kwargs]
            yield ast.Call(ast.Name(name), arguments, keywords, lineno=call.lineno)


def literal_messages(call):
    """Return a call's messages, or None unless all of them are string literals."""
    count = MESSAGE_COUNTS[function_name(call)]
    literals = [argument for argument in call.args[:count] if isinstance(argument, ast.Constant)]
    messages = tuple(literal.value for literal in literals if isinstance(literal.value, str))
    return messages if len(messages) == count else None


def placeholders(message):
    return {name for _, name, _, _ in string.Formatter().parse(message) if name is not None}


def find_mistake(call):
    messages = literal_messages(call)
    if messages is None:
        return "a message is not a string literal"
    given = {keyword.arg for keyword in call.keywords}
    if None in given:
        return "values passed with ** cannot be checked"
    try:
        used = set().union(*map(placeholders, messages))
    except ValueError as error:
        return f"the braces are wrong: {error}"
    if function_name(call) == "tr_plural":
        used.discard("count")  # filled in from the third argument
    if used != given:
        return f"the placeholders are {sorted(used)}, but the values are {sorted(given)}"
    return None


@pytest.fixture(scope="module")
def calls():
    """Return each call in the source, with the file that it is in."""
    found = []
    for package in PACKAGES:
        for path in (ROOT / package).rglob("*.py"):
            found += [(path.relative_to(ROOT), call) for call in find_calls(path.read_bytes())]
        for path in (ROOT / package).rglob("templates/**/*.html"):
            in_template = find_calls_in_template(path.read_text())
            found += [(path.relative_to(ROOT), call) for call in in_template]
    assert found
    return found


def test_messages_are_literals_whose_placeholders_match_their_values(calls):
    mistakes = []
    for path, call in calls:
        if mistake := find_mistake(call):
            mistakes.append(f"{path}:{call.lineno}: {mistake}")
    assert not mistakes, "\n".join(mistakes)


def test_the_template_is_up_to_date(calls):
    with (LOCALES / "messages.pot").open("rb") as template:
        entries = [entry for entry in read_po(template) if entry.id]
    in_template = {tuple(entry.id) if entry.pluralizable else (entry.id,) for entry in entries}
    in_source = {literal_messages(call) for _, call in calls} - {None}
    assert in_template == in_source, "run `make messages`"


def test_nested_messages_are_extracted():
    source = b"""
tr("Tools: {tools}", tools=join(", ", [i18n.tr("search")]))
tr_plural("A note", "{count} notes", len(find("notes")))
"""
    keywords = {"tr": None, "tr_plural": (1, 2)}
    found = extract(message_extractor.extract, io.BytesIO(source), keywords)
    messages = {message for _, message, _, _ in found}
    assert messages == {"Tools: {tools}", "search", ("A note", "{count} notes")}


@pytest.mark.parametrize(
    ("source", "mistake"),
    [
        ('tr(f"Hello, {name}.")', "not a string literal"),
        ('i18n.tr("Hello, " + name)', "not a string literal"),
        ('tr_plural("One note", plural, 2)', "not a string literal"),
        ('tr("Hello, {name}.")', "placeholders are ['name']"),
        ('tr("Hello, {}.")', "placeholders are ['']"),
        ('tr("Hello, {user.name}.", user=user)', "placeholders are ['user.name']"),
        ('tr("Hello.", name=name)', "values are ['name']"),
        ('tr("Hello, {name.", name=name)', "braces"),
        ('tr("Hello, {name}.", **values)', "**"),
        ('tr_plural("A note", "{count} notes in {place}", 2)', "placeholders are ['place']"),
    ],
)
def test_mistakes_are_found(source, mistake):
    (call,) = find_calls(source)
    assert mistake in find_mistake(call)
