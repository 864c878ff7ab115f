"""The sample community's platform. It says who can read what, and connects to nothing."""

from adapters.errors import Refused
from adapters.messages import Attachment, Chat, Sender, Target, Upload
from adapters.readers import Channel, Membership
from common.i18n import tr
from gateway.demo.sample import PLATFORM, SERVER, Sample, direct_chat_of
from gateway.platforms.offline import OfflineAdapter

_SERVER_TITLE = "Sample Garden Server"


class SampleAdapter(OfflineAdapter):
    """One server, in which nobody writes any more. What the bot sends there is dropped."""

    platform = PLATFORM

    def __init__(self, sample: Sample) -> None:
        super().__init__()
        self._sample = sample
        self._names = {person.id: name for name, person in sample.people.items()}

    # Who is there

    async def channels(self, space: str) -> list[Channel]:
        chats = map(self._sample.channel, self._sample.channels if space == SERVER else [])
        return [Channel(chat, "" if chat.public else "private") for chat in chats]

    async def space_title(self, space: str) -> str:
        return _SERVER_TITLE if space == SERVER else ""

    async def membership(self, person: Sender, space: str) -> Membership:
        name = self._names.get(person.id)
        if name is None or space != SERVER:
            return Membership()
        channels = self._sample.channels
        ids = tuple(channels[chat].id for chat in channels if self._sample.can_read(name, chat))
        return Membership(is_member=True, readable=ids, writable=ids)

    async def is_public(self, chat: Chat) -> bool:
        channels = await self.channels(chat.workspace)
        return any(channel.chat.includes(chat) and channel.chat.public for channel in channels)

    async def find_person(self, user_id: str) -> Sender | None:
        name = self._names.get(user_id)
        return self._sample.sender(name) if name else None

    async def direct_chat(self, person: Sender) -> Chat:
        return direct_chat_of(person)

    # What would pass over a connection

    async def send(
        self, target: Target, index: int, part: str, *, preview: str = "", again: bool = False
    ) -> None:
        """Drop a message, since nobody is there to read it."""

    async def upload(self, target: Target, upload: Upload) -> None:
        """Drop a file, as `send` drops a message."""

    async def download(self, attachment: Attachment, limit: int) -> bytes:
        raise Refused(tr("The demo's chats have no files"))
