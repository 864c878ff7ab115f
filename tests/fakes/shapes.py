"""Messages that are more than a text, as each platform sends them, with what a reader sees.

They follow the Bot API's types, Discord's message and component reference, and Slack's Block Kit
reference. Slack does not document a shared message, so that follows what its apps report.
"""

from typing import NamedTuple

from tests.fakes import discord, slack


class Shape(NamedTuple):
    fields: dict  # for a fake's `say`
    shows: tuple[str, ...]


def shape(*shows, **fields):
    return Shape(fields, shows)


# Telegram


def paragraph(text):
    return {"type": "paragraph", "text": text}


def rich(*blocks):
    return {"blocks": list(blocks)}


def cells(*texts):
    return [{"text": text, "align": "left", "valign": "top"} for text in texts]


SPOT = {"latitude": 51.5072, "longitude": -0.1276}
POLL = {
    "id": "1",
    "question": "Which day?",
    "options": [
        {"persistent_id": "a", "text": "Saturday", "voter_count": 3},
        {"persistent_id": "b", "text": "Sunday", "voter_count": 0},
    ],
    "description": "For the picnic",
    "total_voter_count": 3,
    "type": "regular",
    **dict.fromkeys(("is_closed", "is_anonymous", "allows_multiple_answers"), False),
    **dict.fromkeys(("allows_revoting", "members_only"), False),
}
CHECKLIST = {
    "title": "Autumn",
    "tasks": [{"id": 1, "text": "Rake", "completion_date": 1}, {"id": 2, "text": "Mulch"}],
}
RICH_MESSAGE = rich(
    {"type": "heading", "size": 1, "text": "Sowing"},
    paragraph(
        [
            {
                "type": "bold",
                "text": ["See ", {"type": "url", "text": "this", "url": "https://a.example"}],
            },
            {"type": "strikethrough", "text": "today"},
            {"type": "mathematical_expression", "expression": "x^2"},
        ]
    ),
    {"type": "table", "cells": [cells("Crop", "", "Month"), cells("Beans", "5", "May")]},
    {
        "type": "list",
        "items": [
            {"label": "1.", "has_checkbox": True, "is_checked": True, "blocks": [paragraph("Dig")]}
        ],
    },
    {"type": "details", "summary": "More", "blocks": [{"type": "pre", "text": "sow()"}]},
    {"type": "blockquote", "blocks": [paragraph("Wait for rain")], "credit": "An almanac"},
    {"type": "expandable_blockquote", "text": "Thin them later"},
    {"type": "buttons", "buttons": [{"text": "Order", "url": "https://a.example/order"}]},
    paragraph({"type": "button", "button": {"text": "Done", "callback_data": "1"}}),
    {
        "type": "table",
        "cells": [[cells("Peas")[0] | {"rowspan": 2}, *cells("March")], cells("April")],
    },
    {
        "type": "map",
        "location": SPOT,
        "zoom": 15,
        "width": 9,
        "height": 9,
        "caption": {"text": "Plot"},
    },
)
TELEGRAM = {
    "location": shape("latitude 51.5072, longitude -0.1276", location=SPOT),
    "venue": shape(
        "The Shed, 1 Mill Lane, latitude 51.5072",
        venue={"location": SPOT, "title": "The Shed", "address": "1 Mill Lane"},
        location=SPOT,
    ),
    "contact": shape(
        "Mira K, +442079460000",
        contact={"phone_number": "+442079460000", "first_name": "Mira", "last_name": "K"},
    ),
    "poll": shape("Which day?", "For the picnic", "Saturday (votes: 3)", "Sunday", poll=POLL),
    "checklist": shape("Autumn", "[x] Rake", "[ ] Mulch", checklist=CHECKLIST),
    "dice": shape("🎲 shows 4", dice={"emoji": "🎲", "value": 4}),
    "invoice with a button": shape(
        "Seeds, 250 in the smallest unit of EUR",
        "[Button: Terms (https://a.example/terms)]",
        invoice={"title": "Seeds", "description": "A bag", "start_parameter": "s"}
        | {"currency": "EUR", "total_amount": 250},
        reply_markup={"inline_keyboard": [[{"text": "Terms", "url": "https://a.example/terms"}]]},
    ),
    "giveaway": shape(
        "A spade, winners: 2, drawn at 2027-01-15 08:00 UTC",
        giveaway={"chats": [], "winners_selection_date": 1_800_000_000, "winner_count": 2}
        | {"prize_description": "A spade"},
    ),
    "rich message": shape(
        "# Sowing\nSee this (https://a.example)~~today~~$x^2$",
        "| Crop |  | Month |\n| Beans | 5 | May |",
        "1. [x] Dig",
        "More\n```\nsow()\n```",
        "> Wait for rain\n— An almanac",
        "> Thin them later\n[Button: Order (https://a.example/order)]\n[Button: Done]",
        "| Peas | March |\n|  | April |",
        "longitude -0.1276]\nPlot",
        rich_message=RICH_MESSAGE,
    ),
}


# Discord


def text_display(content):
    return {"type": 10, "content": content}


def snapshot(**fields):
    message = {"type": 0, "content": "", "embeds": [], "attachments": [], "flags": 0}
    message |= {"timestamp": discord.LONG_AGO, "edited_timestamp": None}
    return {"message_snapshots": [{"message": message | fields}]}


def discord_forward(chat, text, file):
    stored = chat._attach(*file)
    url = f"{chat.api_url}/files/{stored['id']}?hm={chat.signature}"
    return snapshot(content=text, attachments=[stored | {"url": url, "proxy_url": url}])


COMPONENTS_V2 = 1 << 15
EMBED = {
    "type": "rich",
    "author": {"name": "CI"},
    "title": "Build 41",
    "url": "https://ci.example/41",
    "description": "Failed at <t:1800000000:R>, try </rerun:12>",
    "fields": [{"name": "Branch", "value": "main"}],
    "footer": {"text": "took 3 min"},
}
LINK_BUTTON = {"type": 2, "style": 5, "label": "Logs", "url": "https://ci.example/logs"}
MENU = {"type": 3, "custom_id": "m", "options": [{"label": "Retry", "value": "r"}]}
DISCORD = {
    "embed": shape(
        "> CI\n> Build 41 (https://ci.example/41)",
        "Failed at 2027-01-15 08:00 UTC, try /rerun",
        "Branch: main\n> took 3 min",
        embeds=[EMBED],
    ),
    "a command's answer": shape("Rolled 17", type=20, embeds=[{"description": "Rolled 17"}]),
    "components": shape(
        "Disk is full\n[Button: Logs (https://ci.example/logs)]\n[Menu: Retry]",
        flags=COMPONENTS_V2,
        components=[
            {
                "type": 17,
                "components": [
                    {
                        "type": 9,
                        "components": [text_display("Disk is full")],
                        "accessory": LINK_BUTTON,
                    },
                    {"type": 1, "components": [MENU]},
                ],
            }
        ],
    ),
    "poll": shape(
        "[Poll: Which day?]\n- Saturday (votes: 3)\n- Sunday",
        poll={
            "question": {"text": "Which day?"},
            "answers": [
                {"answer_id": 1, "poll_media": {"text": "Saturday"}},
                {"answer_id": 2, "poll_media": {"text": "Sunday"}},
            ],
            "expiry": "2060-01-01T00:00:00+00:00",
            "allow_multiselect": False,
            "layout_type": 1,
            "results": {
                "is_finalized": False,
                "answer_counts": [{"id": 1, "count": 3, "me_voted": False}],
            },
        },
    ),
    "sticker": shape(": wave]", sticker_items=[{"id": "1", "name": "wave", "format_type": 3}]),
    "forward": shape(
        "Forwarded:",
        "Frost tonight",
        "> Cover the beans",
        **snapshot(
            embeds=[{"type": "rich", "title": "Frost tonight"}],
            components=[text_display("Cover the beans")],
        ),
    ),
}


# Slack


def mrkdwn(text):
    return {"type": "mrkdwn", "text": text}


def plain(text):
    return {"type": "plain_text", "text": text}


def section(*elements):
    pieces = [{"type": "text", "text": one} if isinstance(one, str) else one for one in elements]
    return {"type": "rich_text_section", "elements": pieces}


def rich_text(*elements):
    return {"type": "rich_text", "elements": list(elements)}


def slack_forward(chat, text, file):
    card = {"is_share": True, "is_msg_unfurl": True, "author_subname": "CI", "ts": "1.1"}
    return {"attachments": [card | {"text": text, "files": [chat._file(*file)]}]}


TABLE = {
    "type": "table",
    "rows": [
        [rich_text(section("Crop")), None, {"type": "raw_text", "text": "Kilos"}],
        [{"type": "raw_text", "text": "Beans"}, None, {"type": "raw_number", "value": 12}],
    ],
}
PRICING = {"type": "link", "url": "https://a.example/pricing", "text": "pricing"}
SLACK = {
    "pasted table": shape(
        "| Crop |  | Kilos |\n| Beans |  | 12 |",
        attachments=[{"id": 1, "fallback": "[no preview available]", "blocks": [TABLE]}],
    ),
    "blocks": shape(
        "Disk alert\nUse is at 97%\n*Host* db1",
        "[Button: Runbook]",
        "since noon",
        blocks=[
            {"type": "header", "text": plain("Disk alert")},
            {"type": "section", "text": mrkdwn("Use is at 97%"), "fields": [mrkdwn("*Host* db1")]},
            {"type": "divider"},
            {"type": "actions", "elements": [{"type": "button", "text": plain("Runbook")}]},
            {"type": "context", "elements": [mrkdwn("since noon")]},
        ],
    ),
    "rich text": shape(
        "See [pricing](https://a.example/pricing)\n1. Dig\n> a < b",
        blocks=[
            rich_text(
                section("See ", PRICING),
                {"type": "rich_text_list", "style": "ordered", "elements": [section("Dig")]},
                section("a < b") | {"type": "rich_text_quote"},
            )
        ],
    ),
    "card": shape(
        "New ticket\n[Gate stuck](https://a.example/7)\nIt will not open\nPriority: High\nDesk",
        attachments=[
            {
                "pretext": "New ticket",
                "title": "Gate stuck",
                "title_link": "https://a.example/7",
                "text": "It will not open",
                "fields": [{"title": "Priority", "value": "High", "short": True}],
                "footer": "Desk",
                "fallback": "Ticket 7",
            }
        ],
    ),
    "chart": shape(
        "[Chart: Harvest]\nPears 3",
        blocks=[
            {
                "type": "data_visualization",
                "title": "Harvest",
                "chart": {"type": "pie", "segments": [{"label": "Pears", "value": 3}]},
            }
        ],
    ),
    "two shared messages": shape(
        "Frost tonight",
        "Cover the beans",
        attachments=[
            {"is_share": True, "author_id": "U00000102", "ts": "1.1", "text": "Frost tonight"},
            {
                "is_share": True,
                "author_id": "U00000103",
                "ts": "1.2",
                "message_blocks": [
                    {"message": {"blocks": [rich_text(section("Cover the beans"))]}}
                ],
            },
        ],
    ),
}

BY_PLATFORM = {"telegram": TELEGRAM, "discord": DISCORD, "slack": SLACK}

# The fields of a kind that no platform has, and the name that it is then given.
UNKNOWN = {
    "telegram": ({"hologram": {"id": 1}}, "hologram"),
    "discord": ({"flags": COMPONENTS_V2, "components": [{"type": 99}]}, "component"),
    "slack": ({"blocks": [{"type": "hologram"}]}, "hologram"),
}


def card_saying(platform, text):
    """The fields of a message whose card, which its sender did not type, mentions the bot."""
    if platform == "discord":
        return {"embeds": [{"type": "link", "description": f"<@{discord.BOT}> {text}"}]}
    if platform == "slack":
        card = {"from_url": "https://a.example", "text": f"<@{slack.BOT}> {slack.escaped(text)}"}
        return {"attachments": [card]}
    return {"poll": POLL | {"question": f"@rapport_bot {text}"}}
