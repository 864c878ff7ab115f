"""Fails when a platform's library has a field or a kind that Rapport has never considered.

Read the new one, or list it as ignored with the reason.
"""

import inspect
import re
from pathlib import Path

import discord
import pytest
import telegram
from slack_sdk.models import attachments
from slack_sdk.models.blocks import basic_components, block_elements
from slack_sdk.models.blocks import blocks as sdk_blocks

from adapters.discord import cards, content, internals
from adapters.slack import blocks
from adapters.slack.payloads import RawCard
from adapters.telegram import fields, parts


def names(text):
    return set(text.split())


def attributes_read_in(*modules):
    source = "".join(Path(module.__file__).read_text() for module in modules)
    return set(re.findall(r'(?:\.|getattr\(\w+, ")(\w+)', source))


@pytest.mark.parametrize("kind", [telegram.Message, telegram.ExternalReplyInfo, telegram.PollMedia])
def test_telegrams_fields(kind):
    parameters = set(inspect.signature(kind).parameters) - {"api_kwargs"}
    in_json = {"from" if name == "from_user" else name for name in parameters}
    assert in_json - fields.LISTED - set(parts.READERS) == set()


def test_telegrams_entities():
    read = names("text_link date_time strikethrough mention text_mention bot_command")
    shown_in_the_text = names("cashtag custom_emoji email hashtag phone_number url")
    only_styles = names("blockquote bold code expandable_blockquote italic pre spoiler underline")
    assert set(telegram.MessageEntity.ALL_TYPES) == read | shown_in_the_text | only_styles


DISCORD_IGNORED = {
    discord.Message: names(
        "application application_id interaction_metadata webhook_id"  # which app sent it
        " nonce pinned position tts"  # how it was sent or filed
        " call purchase_notification role_subscription"  # of notices
        " mention_everyone role_mentions"  # they are in the text
        " reference"  # `events.py` follows it
    ),
    discord.MessageSnapshot: names("created_at"),
    discord.Embed: names("colour flags"),
    discord.Attachment: names("ephemeral flags height waveform width"),
}


@pytest.mark.parametrize("kind", DISCORD_IGNORED)
def test_discords_fields(kind):
    slots = kind.__slots__
    if kind in (discord.Message, discord.MessageSnapshot):  # their private ones are caches
        slots = [slot for slot in slots if not slot.startswith("_")]
    found = {slot.lstrip("_") for slot in slots} - {"http"}
    read = attributes_read_in(content, content.mentions, cards)
    assert found - read - DISCORD_IGNORED[kind] == set()


def test_discords_components():
    only_in_forms = names(
        "CheckboxComponent CheckboxGroupComponent FileUploadComponent LabelComponent"
        " RadioGroupComponent TextInput"
    )
    own = {internals.UnknownComponent}
    kinds = {kind.__name__ for kind in set(discord.Component.__subclasses__()) - own}
    assert kinds - attributes_read_in(cards) == only_in_forms


def test_discords_message_types():
    notices = {*range(1, 19), 21, 22, *range(24, 33), *range(36, 40), 44, 46, 63}
    others = {kind for kind in discord.MessageType if kind.value not in notices}
    assert others == set(content.SPOKEN_TYPES)


def test_slacks_blocks_and_elements():
    holders = (sdk_blocks, block_elements, block_elements.RichTextElementParts, basic_components)
    classes = [one for holder in holders for one in vars(holder).values() if inspect.isclass(one)]
    kinds = {one.type for one in classes if isinstance(getattr(one, "type", None), str)}
    tables = (blocks.HOLDERS, blocks.BUTTONS, blocks.FIELDS, blocks.LINKS, blocks.DECORATION)
    assert len(kinds) > 70
    assert kinds.difference(*tables, blocks.INLINE, blocks.SPECIAL) == set()


def test_slacks_cards():
    decoration = names("author_icon author_link color footer_icon thumb_url")
    assert attachments.Attachment.attributes - set(RawCard.__annotations__) == decoration
