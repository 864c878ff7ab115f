"""Makes a reply's list of sources, from what its turn was really given.

The model only names a passage by its ref. An address that it writes itself stays only if it was
given, wherever it could pass for a source: in a reply that draws on knowledge, and on the
community's own sites.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from urllib.parse import quote

from agent_core.memory.knowledge import REF, SOURCES_HEADING, Reference
from agent_core.model.blocks import WindowBlock
from agent_core.turn import hosted
from agent_core.turn.window import Window
from common.i18n import compose, join

MAX_SOURCES = 10
_MAX_TITLE = 100  # characters
_URL_SAFE = ":/?#@!$&*+,;=%~"  # not brackets, which would end a Markdown link

_CODE = r"(?P<code>(?P<fence>`{3,}+|~~~).*?(?:(?P=fence)|\Z)|`[^`\n]++`)"
_REFS = r"(?:refs?:? ?)?\^?k\d++\.\d++(?:[,;] ?\^?k\d++\.\d++)*+"
_MARK = rf"(?P<mark> ?(?:\[{_REFS}\](?:\([^()\s]*+\))?|\({_REFS}\)|【{_REFS}】))"
# Only ASCII, since Chinese and Japanese put no space after an address.
_URL_PART = r"(?:[A-Za-z0-9._~:/?#@!$&*+,;=%-]|\([A-Za-z0-9._%-]*+\))"
_ADDRESS = rf"(?:https?://|(?<![A-Za-z0-9./@-])(?:www\.|(?:[a-z0-9-]++\.)++[a-z]++/)){_URL_PART}*"
_WHOLE_ADDRESS = rf"{_ADDRESS}(?<=[A-Za-z0-9/)])"  # less the punctuation that follows it
_TARGET = r"(?P<target>(?:[^()<>\s]|\([^()\s]*+\))++)"
_LINK = rf"\[(?P<label>[^\[\]\n]*+)\]\( *+<?{_TARGET}[^()\n]*+\)"
_PIECE = re.compile(rf"{_CODE}|{_MARK}|{_LINK}|(?P<address>{_WHOLE_ADDRESS})", re.S | re.I)
# The end of a reply that is still streaming, which may turn into a mark or a link.
_UNFINISHED = re.compile(
    rf" ?\[[^\[\]\n]{{0,200}}+(?:\](?:\([^()\n]{{0,500}}+)?)?\Z|https?:{_URL_PART}{{0,500}}+\Z"
)
# Earlier answers end in such a list, so the model is apt to write one too.
_OWN_LIST = re.compile(rf"\n\n[#* ]*{SOURCES_HEADING}\**\n*+(?:[-*] [^\n]*+\n*+)*+\Z")
# A quoted message's link, as far as it is the same for every message on that platform.
_CHAT_SITE = re.compile(r'<quoted [^<>]*link="(https://[^/"]+/[^/"]+/)')


class Citer:
    """Checks the newest turn's reply against its window, as that is now.

    Args:
        sites: How the addresses of the audience's documents start, or None if it has no knowledge.
    """

    def __init__(self, window: Window, sites: Collection[str] | None) -> None:
        self._window = window
        self._has_knowledge = sites is not None
        self._document_sites = sites or ()
        self._references = {
            reference.ref: reference for entry in window.entries for reference in entry.references
        }
        turn = window.turns()[-1]
        self._was_given_passages = any(entry.references for entry in turn)

    def tidy(self, text: str) -> str:
        """Return a reply less its marks, its own list of sources, and any made-up address."""
        is_sourced = self._was_given_passages or any(self._cited_in(text))
        body = _OWN_LIST.sub("", text) if self._has_knowledge else text
        return _PIECE.sub(lambda piece: self._check(piece, is_sourced), body).strip()

    def tidy_unfinished(self, text: str) -> str:
        """Like `tidy`, for a reply that is still streaming."""
        return self.tidy(_UNFINISHED.sub("", text) if self._has_knowledge or self._sites else text)

    def list_sources(self, text: str, content: Sequence[WindowBlock]) -> str:
        """Return the passages that a reply's marks name, and the web pages that it has used."""
        lines: dict[str, str] = {}  # by link or title, since a page is listed once
        for reference in self._cited_in(text):
            lines.setdefault(reference.link or reference.title, _line_for(reference))
        for title, address in self._given_links_in_own_list(text):
            lines.setdefault(address, _link_line(title, address))
        for page in hosted.pages(content):
            lines.setdefault(page.url, _link_line(page.title or page.url, page.url))
        return join("\n", [SOURCES_HEADING, *list(lines.values())[:MAX_SOURCES]]) if lines else ""

    def _cited_in(self, text: str) -> Iterator[Reference]:
        for piece in _PIECE.finditer(text):
            named = REF.fullmatch(piece["target"] or "")
            for ref in [named] if named else REF.finditer(piece["mark"] or ""):
                if ref[0] in self._references:
                    yield self._references[ref[0]]

    def _given_links_in_own_list(self, text: str) -> Iterator[tuple[str, str]]:
        own_list = _OWN_LIST.search(text) if self._has_knowledge else None
        for piece in _PIECE.finditer(own_list[0] if own_list else ""):
            address = piece["target"] or piece["address"]
            if address and _comparable(address) in self._given_addresses:
                yield piece["label"] or address, address

    def _check(self, piece: re.Match[str], is_sourced: bool) -> str:
        """Return what is to stand in a piece's place."""
        if piece["mark"] and self._has_knowledge:
            return ""
        if piece["target"] and self._is_made_up(piece["target"], is_sourced):
            return _PIECE.sub(lambda inner: self._check(inner, is_sourced), piece["label"])
        if piece["address"] and self._is_made_up(piece["address"], is_sourced):
            return "…"
        return piece[0]

    def _is_made_up(self, address: str, is_sourced: bool) -> bool:
        if self._has_knowledge and REF.fullmatch(address):
            return True
        plain = _comparable(address)
        is_ours = any(plain.startswith(f"{site}/") for site in self._sites)
        # With no scheme and on no site of ours, it may well be a path such as `node.js/lib`.
        is_link = address.lower().startswith(("http://", "https://", "www."))
        return (is_ours or (is_sourced and is_link)) and plain not in self._given_addresses

    @cached_property
    def _sites(self) -> set[str]:
        """How the addresses of the community's own pages and messages start."""
        return set(map(_comparable, [*self._document_sites, *_CHAT_SITE.findall(self._given_text)]))

    @cached_property
    def _given_addresses(self) -> set[str]:
        addresses = re.findall(_WHOLE_ADDRESS, self._given_text)
        addresses += [link["target"] for link in re.finditer(_LINK, self._given_text)]
        addresses += [reference.link for reference in self._references.values()]
        return {*map(_comparable, addresses), *self._sites}

    @cached_property
    def _given_text(self) -> str:
        head = self._window.head
        texts = [*head.system, head.overlay, head.running_summary]
        for entry in self._window.entries:
            # An answer that was rebuilt from the archive has been checked already.
            is_given = entry.role == "user" or entry.last_id > 0
            texts += [page.url for page in hosted.pages(entry.content)]
            texts += [_text_in(block) for block in entry.content if is_given]
        return "\n".join(texts)


def _text_in(block: WindowBlock) -> str:
    if block["type"] == "tool_result":
        return str(block["content"])
    return block["text"] if block["type"] == "text" else ""


def _comparable(address: str) -> str:
    """Return an address less the parts that do not decide which page it is."""
    page = re.sub(r"^(?:https?://)?(?:www\.)?", "", address.lower()).partition("#")[0]
    return re.sub(r"^([^/]*?):(?:443|80)\b", r"\1", page).rstrip("/")


def _line_for(reference: Reference) -> str:
    if reference.link:
        return _link_line(reference.title, reference.link)
    title = reference.shown_title if reference.is_markdown else _escape(reference.title)
    return compose("- {title}", title=title)


def _link_line(title: str, address: str) -> str:
    return f"- [{_escape(title)}]({quote(address, safe=_URL_SAFE)})"


def _escape(title: str) -> str:
    """Return a page's title as one line that Markdown shows as it is."""
    return re.sub(r"([\\`*_\[\]<>~|])", r"\\\1", " ".join(title.split())[:_MAX_TITLE])
