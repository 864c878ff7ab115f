"""Reads what a Telegram message holds besides its text: a file, a place, a poll and so on.

It works on the Bot API's JSON, since a message, a reply to another chat, a poll's option and a
block of rich text all hold these under the same names.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from adapters import visible
from adapters.messages import Attachment
from adapters.telegram import fields
from adapters.telegram.api import RawObject
from adapters.visible import Content, label, lines

MAX_PHOTO_SIDE = 2000  # pixels; a model gains nothing from more


def read(holder: RawObject) -> Content:
    """Return the one part that a message holds, or nothing if it has none of a known kind."""
    for field, reader in READERS.items():
        if holder.get(field):
            return reader(holder[field])
    return Content("")


def read_or_name(holder: RawObject) -> Content:
    """Like `read`, but a part of an unknown kind is named as unreadable."""
    if any(holder.get(field) for field in fields.NOTICES):
        return read(holder)
    unlisted = [field for field in holder if field not in fields.LISTED and field not in READERS]
    if any(holder.get(field) for field in ("text", "rich_message", *READERS)):
        # Beside those, a new flag or number only says how the message was sent.
        unlisted = [field for field in unlisted if isinstance(holder[field], dict | list)]
    text, attachments = read(holder)
    return Content(text, (*attachments, *map(visible.unknown, unlisted)))


def _file(raw: RawObject, *, name: str, media_type: str = "") -> Attachment:
    return Attachment(
        kind=visible.kind_of_file(raw.get("mime_type") or media_type),
        name=raw.get("file_name") or name,
        reference=raw["file_id"],
        media_type=raw.get("mime_type") or media_type,
        size=raw.get("file_size") or 0,
    )


def _document(raw: RawObject) -> Content:
    return Content("", (_file(raw, name="file"),))


def _photo(sizes: list[RawObject]) -> Content:
    """Take the largest size that is within the limit, or else the smallest."""
    by_width = sorted(sizes, key=lambda size: size["width"])
    within = [size for size in by_width if max(size["width"], size["height"]) <= MAX_PHOTO_SIDE]
    chosen = within[-1] if within else by_width[0]
    return Content("", (_file(chosen, name="photo.jpg", media_type="image/jpeg"),))


def _live_photo(raw: RawObject) -> Content:
    return _photo(raw["photo"]) if raw.get("photo") else _unreadable("live photo")(raw)


def _sound(raw: RawObject) -> Content:
    recording = Attachment(
        kind="voice",
        name=raw.get("file_name") or "voice.ogg",
        reference=raw["file_id"],
        media_type=raw.get("mime_type") or "audio/ogg",
        size=raw.get("file_size") or 0,
        seconds=raw["duration"],
    )
    credits = (raw.get("title"), raw.get("performer"))
    return Content(label("Audio", *credits) if any(credits) else "", (recording,))


def _sticker(raw: RawObject) -> Content:
    """One that moves is shown by its still thumbnail."""
    moves = raw.get("is_animated") or raw.get("is_video")
    still = raw.get("thumbnail") if moves else raw
    picture = _file(still, name="sticker.webp") if still else Attachment("unsupported", "sticker")
    return Content(label("Sticker", raw.get("emoji")), (picture,))


def _coordinates(location: RawObject) -> str:
    return f"latitude {location['latitude']}, longitude {location['longitude']}"


def _location(raw: RawObject) -> Content:
    kind = "Live location, as it was at first" if raw.get("live_period") else "Location"
    return Content(label(kind, _coordinates(raw)))


def _venue(raw: RawObject) -> Content:
    return Content(label("Place", raw["title"], raw["address"], _coordinates(raw["location"])))


def _contact(raw: RawObject) -> Content:
    name = visible.joined(" ", (raw["first_name"], raw.get("last_name")))
    card = visible.quotation(raw.get("vcard", ""))
    return Content(lines(label("Contact", name, raw["phone_number"]), card))


def _poll(raw: RawObject) -> Content:
    media = [read_or_name(raw.get(field, {})) for field in ("media", "explanation_media")]
    written = [label("Quiz" if raw["type"] == "quiz" else "Poll", raw["question"])]
    written += [_with_links(raw, "description"), media[0].text]
    for number, option in enumerate(raw["options"]):
        media.append(read_or_name(option.get("media", {})))
        is_correct = number in raw.get("correct_option_ids", ())
        counted = f"(votes: {option['voter_count']}{', correct' if is_correct else ''})"
        written.append(visible.joined(" ", ("-", option["text"], media[-1].text, counted)))
    written += [_with_links(raw, "explanation"), media[1].text]
    written.append(label("The poll is closed") if raw.get("is_closed") else "")
    return Content(lines(*written), tuple(file for one in media for file in one.attachments))


def _with_links(raw: RawObject, field: str) -> str:
    """Return a text, followed by the addresses that are hidden in it."""
    addresses = [entity.get("url") for entity in raw.get(f"{field}_entities", ())]
    return visible.link(raw.get(field), visible.joined(", ", addresses))


def _checklist(raw: RawObject) -> Content:
    tasks = [
        f"- {visible.checkbox(is_checked=bool(task.get('completion_date')))} {task['text']}"
        for task in raw["tasks"]
    ]
    return Content(lines(label("Checklist", raw["title"]), *tasks))


def _dice(raw: RawObject) -> Content:
    return Content(label("Dice", f"{raw['emoji']} shows {raw['value']}"))


def _game(raw: RawObject) -> Content:
    return Content(lines(label("Game", raw["title"]), raw["description"], _with_links(raw, "text")))


def _invoice(raw: RawObject) -> Content:
    price = f"{raw['total_amount']} in the smallest unit of {raw['currency']}"
    return Content(lines(label("Invoice", raw["title"], price), raw["description"]))


def _giveaway(raw: RawObject) -> Content:
    months = raw.get("premium_subscription_month_count")
    stars = raw.get("prize_star_count")
    details = [
        raw.get("prize_description"),
        f"{months} months of Telegram Premium" if months else "",
        f"{stars} Stars" if stars else "",
        f"winners: {raw['winner_count']}",
        *(winner["first_name"] for winner in raw.get("winners", ())),
        f"drawn at {visible.moment(raw['winners_selection_date'])}",
    ]
    return Content(label("Giveaway", *details))


def _link(raw: RawObject) -> Content:
    return Content(raw["url"])


def _unreadable(name: str) -> Callable[[RawObject], Content]:
    def name_it(raw: RawObject) -> Content:
        full_name = visible.joined(" ", (name, raw.get("file_name")))
        return Content("", (Attachment("unsupported", full_name),))

    return name_it


def _video(kind: str, default_name: str) -> Callable[[RawObject], Content]:
    """A video is shown by its thumbnail, or named as unreadable if it has none."""

    def read_still(raw: RawObject) -> Content:
        if not raw.get("thumbnail"):
            return _unreadable(kind)(raw)
        still = _file(raw["thumbnail"], name=raw.get("file_name") or default_name)
        return Content("", (replace(still, is_still=True),))

    return read_still


# By field. The order matters, since a GIF is also a document, and a venue a location.
READERS: dict[str, Callable[[Any], Content]] = {
    "animation": _video("GIF", "animation.gif"),
    "video": _video("video", "video.mp4"),
    "video_note": _video("video message", "video_message.mp4"),
    "story": _unreadable("story"),  # a bot is given only its id
    "paid_media": _unreadable("paid post"),
    "photo": _photo,
    "live_photo": _live_photo,
    "sticker": _sticker,
    "voice": _sound,
    "voice_note": _sound,  # in rich text
    "audio": _sound,
    "document": _document,
    "venue": _venue,
    "location": _location,
    "contact": _contact,
    "poll": _poll,
    "checklist": _checklist,
    "dice": _dice,
    "game": _game,
    "invoice": _invoice,
    "giveaway": _giveaway,
    "giveaway_winners": _giveaway,
    "link": _link,  # in a poll's option
}
