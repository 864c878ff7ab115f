"""The numbers by which the model points to messages. It never writes a link itself."""

import re
from collections.abc import Callable, Collection, Iterable

_REFERENCE = re.compile(r"(?P<space> ?)\[(?P<numbers>\d{1,9}(?:[,;] ?\d{1,9})*)\]")
_MARKDOWN_LINK = re.compile(r"\[(?P<label>[^\[\]]*)\]\((?P<address>[^()]*)\)")
_ADDRESS = re.compile(r"(?:\b[a-z][a-z0-9+]{1,15}://|\bwww\.)[^\s<>\[\]()`\"]*[\w/]", re.IGNORECASE)


def numbers_in(text: str) -> set[int]:
    """Return the numbers that a text refers to."""
    return {number for match in _REFERENCE.finditer(text) for number in _numbers(match)}


def replace(text: str, write: Callable[[int], str]) -> str:
    """Put what `write` gives for each number in its place, which may be nothing."""

    def written(match: re.Match[str]) -> str:
        parts = [part for part in map(write, _numbers(match)) if part]
        return " " + " ".join(parts) if parts else ""

    return _REFERENCE.sub(written, text)


def without_inventions(text: str, numbers: Collection[int], given: Iterable[str]) -> str:
    """Take out each reference and each address that was not in what the model was given."""
    addresses = {address for one in given for address in _ADDRESS.findall(one)}

    def unmask(link: re.Match[str]) -> str:
        label = f"[{link['label']}]" if link["label"].isdigit() else link["label"]
        return f"{label} {link['address']}" if link["address"] in addresses else label

    def check_address(address: re.Match[str]) -> str:
        return address[0] if address[0] in addresses else "…"

    text = _MARKDOWN_LINK.sub(unmask, text)
    text = replace(text, lambda number: f"[{number}]" if number in numbers else "")
    # Last, since taking a reference out of the middle of a word could make an address.
    return _ADDRESS.sub(check_address, text).strip()


def _numbers(match: re.Match[str]) -> list[int]:
    return list(dict.fromkeys(map(int, re.findall(r"\d+", match["numbers"]))))
