"""The keys under which the full-text index holds a message's terms.

A key is the hash of a term with a place, or with a space: all the channels of one server or
workspace. Neither says who may read a chat, so opening or closing one changes no key.

Keys are stored, so a change to how they are made needs a migration that rebuilds the index.
"""

from collections.abc import Iterable
from hashlib import blake2s

from agent_core.audience import Place

_SALT_BYTES = 8
_PREFIX_BYTES = 4
_TERM_HASH_BYTES = 5


def speaker_term(term: str) -> str:
    """Return the term that finds messages whose author has `term` in their name."""
    return "@" + term


def space_of(group: Place) -> str:
    """Return a group's place without its last id, which the channels of a server have in common.

    On a platform with no servers, such as Telegram, all groups have the same.
    """
    space, _, _ = group.rpartition(":")
    return space


def make_keys(place_or_space: str, terms: Iterable[str]) -> list[str]:
    """Return the key of each term in a place or a space.

    Keys are short and hexadecimal, so neither database can take one for query syntax. Those of
    one place share a prefix.
    """
    salt = blake2s(place_or_space.encode(), digest_size=_SALT_BYTES).digest()
    prefix = salt[:_PREFIX_BYTES].hex()
    hashes = [blake2s(salt + term.encode(), digest_size=_TERM_HASH_BYTES) for term in terms]
    return [prefix + term_hash.hexdigest() for term_hash in hashes]
