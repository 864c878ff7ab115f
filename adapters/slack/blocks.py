"""Puts Slack's blocks into the markup that a message's own text has, and finds their pictures."""

import re
from collections.abc import Callable
from typing import Any

from adapters import visible
from adapters.messages import Attachment
from adapters.slack.payloads import Json
from adapters.visible import joined, label, lines

# The blocks that only hold other things, with the fields that they show, in order.
HOLDERS = {
    "action_cell": ("element",),
    "actions": ("elements",),
    "alert": ("text",),
    "auth_provider": ("name", "description", "accessory"),
    "card": ("hero_image", "title", "subtitle", "body", "subtext", "actions"),
    "carousel": ("elements",),
    "container": ("title", "rich_text_title", "subtitle", "child_blocks"),
    "context": ("elements",),
    "header": ("text",),
    "input": ("label", "element", "hint"),
    "layout": ("label", "rows"),
    "markdown": ("text",),
    "plain_text": ("text",),
    "plan": ("title", "tasks"),
    "raw_text": ("text",),
    "rich_text": ("elements",),
    "section": ("text", "fields", "accessory"),
    "task_card": ("title", "status", "details", "output", "sources"),
}
# Controls, which a bot cannot use. Their labels and choices are read.
BUTTONS = ("button", "icon_button", "workflow_button")
FIELDS = (
    "channels_select",
    "checkboxes",
    "conversations_select",
    "datepicker",
    "datetimepicker",
    "email_text_input",
    "external_select",
    "file_input",
    "multi_channels_select",
    "multi_conversations_select",
    "multi_external_select",
    "multi_static_select",
    "multi_users_select",
    "number_input",
    "overflow",
    "plain_text_input",
    "radio_buttons",
    "rich_text_input",
    "static_select",
    "timepicker",
    "url_text_input",
    "users_select",
)
# Links to something else. They are not followed, since the bot may see what the sender may not.
LINKS = (
    "attachment_mention",
    "canvas",
    "canvas_message_unfurl",
    "citation",
    "file",
    "link",
    "list_record",
    "message_mention",
    "salesforce_data_field",
    "team",
    "url",
    "work_object_mention",
    "workflow_mention",
)
DECORATION = ("context_actions", "divider", "feedback_buttons", "icon")

_STYLES = {"code": "`", "strike": "~", "italic": "_", "bold": "*"}  # innermost first
_FILE_ID_IN_ADDRESS = re.compile(r"/(?:files-pri/\w+-|files/\w+/)(?P<id>F\w+)/")


def escape(text: str) -> str:
    """Return plain text as markup, so that nothing in it is taken for a mention or a link."""
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def link(words: str | None, address: str | None) -> str:
    """Return a link as markup. Its words are markup already."""
    if not address:
        return words or ""
    return f"<{joined('|', (escape(address), words))}>"


def picture_elsewhere(name: str) -> Attachment:
    """Return a picture on another site. With no reference, it is named and never fetched."""
    return Attachment("file", name or "picture")


class BlockReader:
    """Reads blocks, and keeps in `attachments` their pictures and what could not be read."""

    def __init__(self) -> None:
        self.attachments: list[Attachment] = []

    def read(self, node: Any) -> str:
        """Return the markup of a block, an element, a plain string, or a list of those."""
        if not node or isinstance(node, str):
            return escape(node or "")
        if isinstance(node, list):
            return lines(*map(self.read, node))
        try:
            return self._read_object(node)
        except visible.SHAPE_ERRORS:  # one odd block must not cost the rest of the message
            self.attachments.append(visible.unknown(""))
            return ""

    def _read_object(self, node: Json) -> str:
        kind = node.get("type", "")
        if kind in HOLDERS:
            return self._shown(node, *HOLDERS[kind])
        if kind in BUTTONS:
            return label("Button", link(self.read(node.get("text")), node.get("url")))
        if kind in FIELDS:
            return self._field(node)
        if kind in LINKS:
            words = self.read(node.get("text") or node.get("label"))
            return link(words, node.get("url")) or label(f"A link to a {kind.replace('_', ' ')}")
        if kind in DECORATION:
            return ""
        if kind in INLINE:
            return INLINE[kind](node)
        if kind in SPECIAL:
            return SPECIAL[kind](self, node)
        if not kind:  # a layout's rows and items have no type, and nor need a plan's tasks
            return self._shown(node, "items", "block", *HOLDERS["task_card"])
        self.attachments.append(visible.unknown(kind))
        return self._shown(node, "title", "text", "elements") or self.read(node.get("fallback"))

    def _shown(self, node: Json, *fields: str) -> str:
        return lines(*(self._read_field(node, field) for field in fields))

    def _read_field(self, node: Json, field: str) -> str:
        value = node.get(field)
        if field in ("accessory", "elements"):  # a picture there is an icon
            parts: list[Any] = value if isinstance(value, list) else [value]
            return lines(*(_alt_text(one) if _is_image(one) else self.read(one) for one in parts))
        return self.read(value)

    def _field(self, node: Json) -> str:
        groups = [node, *node.get("option_groups", ())]
        options = [option for group in groups for option in group.get("options", ())]
        chosen = [node.get("initial_option"), *node.get("initial_options", ())]
        choices = [
            self.read(option.get("text")) + (" (chosen)" if option in chosen else "")
            for option in options
        ]
        filled_in = self._shown(node, "initial_value", "initial_date", "initial_time")
        return label("Field", filled_in or self.read(node.get("placeholder")), *choices)

    def _section(self, node: Json) -> str:
        return "".join(map(self.read, node.get("elements", ()))).rstrip("\n")

    def _quote(self, node: Json) -> str:
        return "\n".join(f"&gt; {line}" for line in self._section(node).splitlines())

    def _code(self, node: Json) -> str:
        return f"```{self._section(node)}```"

    def _list(self, node: Json) -> str:
        indent = "    " * node.get("indent", 0)
        numbered = enumerate(node["elements"], start=node.get("offset", 0) + 1)
        items = [
            visible.list_item(f"{number}." if node["style"] == "ordered" else "•", self.read(item))
            for number, item in numbered
        ]
        return lines(*(indent + item for item in items))

    def _table(self, node: Json) -> str:
        """The bar in a link's markup is not one between cells, so `visible.table` will not do."""
        rows = [[" ".join(self.read(cell).split()) for cell in row] for row in node["rows"]]
        return lines(self.read(node.get("caption")), *(f"| {' | '.join(row)} |" for row in rows))

    def _chart(self, node: Json) -> str:
        chart = node["chart"]
        written = [label("Chart", self.read(node.get("title"))), _points(chart.get("segments", ()))]
        for series in chart.get("series", ()):
            written.append(f"{escape(series['name'])}: {_points(series['data'])}")
        return lines(*written)

    def _image(self, node: Json) -> str:
        name = node.get("alt_text") or "picture"
        file = node.get("slack_file") or {}
        in_address = _FILE_ID_IN_ADDRESS.search(file.get("url", ""))
        if file_id := file.get("id") or (in_address and in_address["id"]):
            self.attachments.append(Attachment("file", name, reference=file_id))
        else:
            self.attachments.append(picture_elsewhere(name))
        address = link("", node.get("image_url"))
        return label("Picture", self.read(node.get("title")), escape(name), address)

    def _video(self, node: Json) -> str:
        self.attachments.append(Attachment("unsupported", "video"))
        title = link(self.read(node.get("title")), node.get("title_url") or node.get("video_url"))
        return lines(label("Video", title), self.read(node.get("description")))

    def _call(self, node: Json) -> str:
        call = (node.get("call") or {}).get("v1", {})
        return label("Call", link(self.read(call.get("name")), call.get("join_url")))


def _is_image(node: Any) -> bool:
    return isinstance(node, dict) and node.get("type") == "image"


def _alt_text(image: Json) -> str:
    return label("Small picture, which is not shown", escape(image.get("alt_text", "")))


def _points(points: list[Json]) -> str:
    return escape(", ".join(f"{point['label']} {point['value']}" for point in points))


def _styled(node: Json) -> str:
    text = escape(node["text"])
    words = text.strip()
    marked = words
    for style, mark in _STYLES.items():
        if words and node.get("style", {}).get(style):
            marked = mark + marked + mark
    return text.replace(words, marked, 1)


def _date(node: Json) -> str:
    return escape(node.get("fallback", "")) or visible.moment(int(node["timestamp"]))


INLINE: dict[str, Callable[[Json], str]] = {
    "broadcast": lambda node: f"<!{node['range']}>",
    "canvas_user_mention": lambda node: f"<@{node['user_id']}>",
    "channel": lambda node: f"<#{node['channel_id']}>",
    "color": lambda node: escape(node["value"]),
    "date": _date,
    "emoji": lambda node: f":{node['name']}:",
    "mrkdwn": lambda node: str(node["text"]),
    "raw_number": lambda node: escape(str(node.get("text") or node["value"])),
    "tag": _styled,
    "text": _styled,
    "user": lambda node: f"<@{node['user_id']}>",
    "usergroup": lambda node: f"<!subteam^{node['usergroup_id']}>",
}
SPECIAL: dict[str, Callable[[BlockReader, Json], str]] = {
    "call": BlockReader._call,
    "data_table": BlockReader._table,
    "data_visualization": BlockReader._chart,
    "image": BlockReader._image,
    "rich_text_list": BlockReader._list,
    "rich_text_preformatted": BlockReader._code,
    "rich_text_quote": BlockReader._quote,
    "rich_text_section": BlockReader._section,
    "table": BlockReader._table,
    "video": BlockReader._video,
}
