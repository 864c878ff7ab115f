"""Puts a Discord message's embeds, components and poll into words, and finds their pictures."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import discord

from adapters import visible
from adapters.visible import joined, label, lines, link

_UNKNOWN = label("A part that could not be read")
_MOVING = {"gifv": "animation.gif", "video": "video.mp4"}  # by an embed's type, its default name


class Media(NamedTuple):
    """A picture or a file that an embed or a component shows."""

    url: str  # Discord's own copy, if it has one
    name: str = ""
    is_still: bool = False  # of a video


def embed_text(embed: discord.Embed) -> str:
    """Return an embed as a quotation, since a link's preview is not the sender's own words."""
    fields = [joined(": ", (field.name, field.value)) for field in embed.fields]
    body = lines(
        joined(" · ", (embed.provider.name, link(embed.author.name, embed.author.url))),
        link(embed.title, embed.url),
        embed.description,
        *fields,
        embed.footer.text,
        visible.moment(embed.timestamp.timestamp()) if embed.timestamp else "",
        label("A video, which is not shown") if embed.video.url else "",
    )
    heading = label("Card" if embed.type == "rich" else "Link preview")
    return lines(heading, visible.quotation(body)) if body else ""


def embed_media(embed: discord.Embed) -> list[Media]:
    """Return an embed's pictures. The thumbnail of a link to a page is only decoration."""
    if embed.type in _MOVING and embed.thumbnail.url:
        address = embed.thumbnail.proxy_url or embed.thumbnail.url
        return [Media(address, embed.title or _MOVING[embed.type], is_still=True)]
    pictures = [embed.image, embed.thumbnail] if embed.type in ("rich", "image") else [embed.image]
    return [Media(one.proxy_url or one.url) for one in pictures if one.url]


def components_text(components: Iterable[discord.Component]) -> str:
    return lines(*map(_own_text, _flattened(components)))


def has_unknown(components: Iterable[discord.Component]) -> bool:
    return _UNKNOWN in map(_own_text, _flattened(components))


def components_media(components: Iterable[discord.Component]) -> Iterator[Media]:
    for component in _flattened(components):
        match component:
            case discord.ThumbnailComponent():
                yield Media(component.media.proxy_url or component.media.url)
            case discord.MediaGalleryComponent():
                yield from (Media(one.media.proxy_url or one.media.url) for one in component.items)
            case discord.FileComponent():
                yield Media(component.media.url, component.name or "")


def poll_text(poll: discord.Poll) -> str:
    answers = [
        joined(" ", ("-", str(answer.emoji or ""), answer.text, f"(votes: {answer.vote_count})"))
        for answer in poll.answers
    ]
    closed = label("The poll is closed") if poll.is_finalised() else ""
    return lines(label("Poll", poll.question), *answers, closed)


def _flattened(components: Iterable[discord.Component]) -> Iterator[discord.Component]:
    """Yield the components in the order in which they are drawn, less those that hold others."""
    for component in components:
        match component:
            case discord.ActionRow() | discord.Container():
                yield from _flattened(component.children)
            case discord.SectionComponent():
                yield from _flattened([*component.children, component.accessory])
            case _:
                yield component


def _own_text(component: discord.Component) -> str:
    match component:
        case discord.TextDisplay():
            return component.content
        case discord.Button():
            words = joined(" ", (str(component.emoji or ""), component.label))
            return label("Button", link(words, component.url))
        case discord.SelectMenu():
            options = [joined(": ", (one.label, one.description)) for one in component.options]
            return label("Menu", component.placeholder, *options)
        case discord.ThumbnailComponent():
            return label("Picture", component.description)
        case discord.MediaGalleryComponent():
            return lines(*(label("Picture", item.description) for item in component.items))
        case discord.FileComponent():
            return label("File", component.name)
        case discord.SeparatorComponent():
            return "---"
    return _UNKNOWN
