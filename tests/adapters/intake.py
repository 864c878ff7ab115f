class QuietIntake:
    """The part of an intake that the adapters' own tests do not look at."""

    async def language_of(self, person):
        return "en"

    async def previews_changed(self, chat, previews):
        pass

    async def chat_moved(self, old, new):
        pass

    async def chat_deleted(self, chat):
        pass

    async def chat_closed(self, chat, owner=None):
        pass

    async def chat_reopened(self, chat):
        pass
