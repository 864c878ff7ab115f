"""The bot's other answers may repeat what is being removed, and would bring it back."""

import re
from collections.abc import Sequence

from agent_core.archive.messages import Stored
from agent_core.memory.removal import Removal, stored
from agent_core.search.words import sought, split, telling

_REACH = 20_000  # messages of one place: every other write waits while they are read
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|[。！？]|$)", re.MULTILINE)


def strike_from_places(taken: Removal, gone: Sequence[Stored]) -> None:
    for place in {message.place for message in gone}:
        there = [message for message in gone if message.place == place]
        newest = f"SELECT id FROM messages WHERE place = ? ORDER BY id DESC LIMIT {_REACH}"
        strike(taken, there, stored(taken.tx, f"id IN ({newest})", place))


def strike(taken: Removal, gone: Sequence[Stored], left: Sequence[Stored]) -> None:
    """Take out of the answers that are `left` each sentence with a word that came from `gone`.

    A word that a person's remaining message has, or that the bot had used before, did not.
    """
    since: dict[str, int] = {}
    for message in sorted(gone, reverse=True):
        if message.role == "user":
            since |= dict.fromkeys(_terms(f"{message.name} {message.text}"), message.id)
    answers = []
    for message in left:
        if not since:
            return
        for term in (found := _terms(f"{message.name} {message.text}") & since.keys()):
            if message.role == "user" or message.id < since[term]:
                del since[term]
        if found and message.role == "assistant":
            answers.append(message)

    def kept(sentence: re.Match[str]) -> str:
        return "…" if _terms(sentence[0]) & since.keys() else sentence[0]

    for answer in answers:
        if (text := _SENTENCE.sub(kept, answer.text)) != answer.text:
            taken.reword(answer, text)


def _terms(text: str) -> set[str]:
    return {term for word in set(split(text)) if telling(word) for term in sought(word)}
