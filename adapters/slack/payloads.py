"""The fields of Slack's JSON that Rapport reads. Slack leaves out whichever do not apply."""

from typing import Any, NotRequired, TypedDict

Json = dict[str, Any]  # the arguments of a Web API method, or its answer


class RawProfile(TypedDict, total=False):
    display_name: str
    real_name: str


class RawEnterpriseUser(TypedDict, total=False):
    teams: list[str]


class RawUser(TypedDict, total=False):
    id: str
    team_id: str
    name: str
    profile: RawProfile
    locale: str  # such as `en-US`; only if it is asked for
    is_admin: bool
    is_owner: bool
    is_bot: bool
    is_restricted: bool  # a guest
    is_ultra_restricted: bool  # a guest in a single channel
    is_stranger: bool  # of another organisation, and in no channel with the bot
    is_invited_user: bool  # has not signed in yet
    deleted: bool  # deactivated
    enterprise_user: RawEnterpriseUser


class RawPosters(TypedDict, total=False):
    type: list[str]  # kinds of account, such as "admin"
    user: list[str]


class RawChannelProperties(TypedDict, total=False):
    posting_restricted_to: RawPosters


class RawChannel(TypedDict, total=False):
    id: str
    name: str
    is_member: bool
    is_private: bool
    is_mpim: bool  # a direct chat among several people
    is_ext_shared: bool  # with another organisation
    is_pending_ext_shared: bool  # another organisation is invited
    is_org_shared: bool  # with other workspaces of an Enterprise organisation
    is_archived: bool
    is_frozen: bool
    is_read_only: bool
    is_thread_only: bool
    is_user_deleted: bool
    properties: RawChannelProperties


class RawFile(TypedDict, total=False):
    id: str
    name: str
    title: str
    mode: str
    subtype: str
    mimetype: str
    filetype: str
    pretty_type: str
    size: int
    duration_ms: int
    file_access: str
    url_private: str
    url_private_download: str
    thumb_video: str


class RawCardField(TypedDict, total=False):
    title: str
    value: str


class RawCard(TypedDict, total=False):
    """What Slack calls an attachment: a link's preview, a shared message, a table, or an app's."""

    pretext: str
    service_name: str
    author_name: str
    title: str
    title_link: str
    text: str
    fields: list[RawCardField]
    blocks: list[Json]
    image_url: str
    actions: list[Json]
    footer: str
    fallback: str
    files: list[RawFile]

    # Of a link's preview
    from_url: str
    original_url: str
    is_app_unfurl: bool

    # Of a shared message
    ts: str
    author_id: str
    author_subname: str
    is_share: bool
    is_msg_unfurl: bool
    is_reply_unfurl: bool
    message_blocks: list[Json]  # each has the original's blocks under `message`
    attachments: list["RawCard"]


class RawReactionCount(TypedDict):
    name: str
    count: int


class RawBotProfile(TypedDict, total=False):
    name: str


class RawEdit(TypedDict):
    ts: str


class ReplyTagPayload(TypedDict):
    key: str
    draft: NotRequired[bool]


class ReplyTag(TypedDict):
    """The metadata by which the bot finds a part of a reply that it has posted."""

    event_type: str
    event_payload: ReplyTagPayload


class RawMessage(TypedDict, total=False):
    """A message from history, or an event about one."""

    type: str
    subtype: str
    ts: str  # when it was sent, which is also its id
    channel: str
    channel_type: str
    text: str
    blocks: list[Json]
    files: list[RawFile]
    attachments: list[RawCard]
    reactions: list[RawReactionCount]
    hidden: bool
    edited: RawEdit
    metadata: ReplyTag
    streaming_state: str

    # Who wrote it
    user: str
    team: str
    user_team: str
    bot_id: str
    username: str
    bot_profile: RawBotProfile

    # Its thread
    thread_ts: str
    parent_user_id: str
    latest_reply: str

    # In an event about an edit or a deletion
    message: "RawMessage"
    previous_message: "RawMessage"
    deleted_ts: str


class RawItem(TypedDict, total=False):
    """What a reaction is on."""

    channel: str
    ts: str


class RawReaction(TypedDict):
    """An event about an emoji that was put on an item, or taken off."""

    type: str
    user: str
    reaction: str  # the emoji's name, such as `-1::skin-tone-4`
    item: RawItem
    item_user: NotRequired[str]  # who wrote the item


class RawCommand(TypedDict):
    """A use of the `/rapport` slash command."""

    team_id: str
    channel_id: str
    user_id: str
    trigger_id: str
    text: NotRequired[str]


class RawReference(TypedDict):
    id: str


class RawShortcut(TypedDict):
    """A use of one of the app's shortcuts in a message's menu."""

    callback_id: str
    action_ts: str
    user: RawReference
    channel: RawReference
    message: RawMessage
