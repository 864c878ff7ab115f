"""What a person would see of a part, worked out without the code that wrote it.

CommonMark stands in for Discord's and Slack's own parsers, which are not published.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from html.parser import HTMLParser

from markdown_it import MarkdownIt

from adapters.discord import formatting as discord
from adapters.slack import formatting as slack
from adapters.telegram import formatting as telegram

EMPHASES = {"b": "bold", "strong": "bold", "i": "italic", "em": "italic", "s": "struck"}


def units(text):
    return len(text.encode("utf-16-le")) // 2


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text = ""
        self.addresses = []
        self.blocks = []
        self.tags = []
        self.emphasised = {"bold": "", "italic": "", "struck": ""}
        self._open = []
        self.feed(html)
        self.close()
        assert not self._open

    def handle_starttag(self, tag, attributes):
        self._open.append(tag)
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name == "href"]
        self.blocks += [""] * (tag == "pre")

    def handle_endtag(self, tag):
        assert self._open.pop() == tag

    def handle_data(self, data):
        self.text += data
        for style in {EMPHASES[tag] for tag in self._open if tag in EMPHASES}:
            self.emphasised[style] += data
        if "pre" in self._open:
            self.blocks[-1] += data


def markdown_reader(*, entities):
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.disable([] if entities else ["entity", "table"])
    return lambda part: Page(re.sub(r"\n</code></pre>", "</code></pre>", parser.render(part)))


@dataclass
class Platform:
    name: str
    render: Callable
    read: Callable
    limit: int

    def length(self, part):
        return units(self.read(part).text if self.name == "telegram" else part)

    def pages(self, markdown):
        parts = self.render(markdown)
        assert parts and all(part.strip() and self.length(part) <= self.limit for part in parts)
        return [self.read(part) for part in parts]

    def shown(self, markdown):
        return "\n".join(page.text for page in self.pages(markdown)).strip()


TELEGRAM = Platform("telegram", telegram.render, Page, 4096)
DISCORD = Platform("discord", discord.render, markdown_reader(entities=False), 2000)
SLACK = Platform("slack", slack.render, markdown_reader(entities=True), 12_000)
PLATFORMS = [TELEGRAM, DISCORD, SLACK]
