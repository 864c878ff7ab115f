"""Three accounts and two groups: how they reach the bot, and the record of what they have done."""

import random
from collections import defaultdict

from tests.fakes.instant import chat_of
from tests.histories.marks import Mark, Name, Where, Words, Zone
from tests.histories.model import TOPICS

_LENGTHS = (1, 1, 2, 2, 3, 3, 4, 13)  # of a history, in steps that are drawn at random
_DIRECT_SHARE = 0.55
_PADDING = " ." * 40  # so that a few turns call for a compression


class History:
    """One seed's people. The record is kept from what they do, and not read from the bot.

    Attributes:
        story: What has happened so far, to show with a fault.
        said: The marks of messages, while their place keeps them.
        incognito: The users whose direct chat is incognito.
        opted_out: The users who have sent `/listen out`.
        outage: Is set while the model fails this history's requests.
    """

    def __init__(self, seed, town):
        self.seed = seed
        self.town = town
        self.judge = town.judge
        self.random = random.Random(seed)
        self.topic = self.random.choice(TOPICS)
        self.length = self.random.choice(_LENGTHS)
        self.users = [seed * 10 + number for number in range(3)]
        self.links = {user: {user} for user in self.users}
        self.story = []
        self.marks = []
        self.said = set()
        self.conversations = set()
        self.incognito = set()
        self.opted_out = set()
        self.outage = None
        self._names = {}  # by user and place
        self._exchanges = defaultdict(list)  # by user, conversation and whether it is incognito

    def count(self, event):
        self.judge.counts[event] += 1

    # Choosing

    def somebody(self):
        return self.random.choice(self.users)

    def somewhere(self):
        return Where() if self.random.random() < _DIRECT_SHARE else self.some_group()

    def some_group(self):
        thread = self.random.choice([None, None, "open", "private"])
        group = f"g{self.seed}-{self.random.choice([0, 0, 0, 1])}"
        return Where(group, thread, private=thread == "private")

    # Making marks

    def new_words(self, user, where, **fields):
        """Return the mark for a message that a user is about to send."""
        words = self._add_mark(
            Words,
            user=user,
            place=where.place_for(user),
            where=where,
            incognito=self.is_incognito(user, where),
            **fields,
        )
        if words.turned_away:
            words.gone = True
        else:
            self.said.add(words)
        return words

    def new_zone(self, user, where):
        """Return a time zone for a user to give."""
        return self._add_mark(
            Zone,
            text=self.town.unused_zones.pop(),
            user=user,
            place=where.place_for(user),
            incognito=self.is_incognito(user, where),
        )

    def derive(self, asked, own=False):
        """Return the text of something that the bot makes of a message, with both their markers."""
        made = self._add_mark(
            Mark, user=asked.user, place=asked.place, own=own, incognito=asked.incognito
        )
        asked.made.append(made)
        return f"{asked.text} {made.text}"

    def name_of(self, user, where):
        """Return the name that a user goes by there, which is a new one after an erasure."""
        place = where.place_for(user)
        name = self._names.get((user, place))
        if name is None or name.gone:
            name = self._add_mark(Name, user=user, place=place)
            self._names[user, place] = name
        return name

    def _add_mark(self, kind, text=None, **fields):
        mark = kind(text=text or f"mk{self.seed}x{len(self.marks)}z", history=self, **fields)
        self.marks.append(mark)
        self.judge.marks[mark.text] = mark
        return mark

    # Reaching the bot

    def post(self, user, text, where, *, addressed=True):
        """Send a message, and return a future of its answer."""
        name = self.name_of(user, where).text
        self.story.append(f"{user} as {name} in {_describe(where)}: {text.removesuffix(_PADDING)}")
        self.conversations.add(chat_of(user, *where).conversation)
        return self.town.chat.post(
            user, text, mention=addressed, name=name, moderator=True, **where._asdict()
        )

    def post_words(self, words):
        """Send a marked message, and return a future of its answer."""
        if words.addressed:
            self.exchanges(words.user, words.where).append(words)
        text = words.sentence + _PADDING
        answer = self.post(words.user, text, words.where, addressed=words.addressed)
        words.message_id = self.town.chat.newest_id
        return answer

    async def ask(self, user, text, where):
        """Send a command, and return its answer."""
        return await self.answer_to(self.post(user, text, where))

    async def answer_to(self, posted):
        """Wait for the answer to a message."""
        reply = await self.town.wait_for(posted, self.story)
        assert "set it aside" not in reply, self.story
        return reply

    async def revise(self, words, text):
        """Edit a message or, with no text, delete it. Return once the bot has dealt with that."""
        self.story.append(f"{words.text} is " + (f"edited to: {text}" if text else "deleted"))
        self.town.chat.revise(chat_of(words.user, *words.where), words.message_id, text)
        await self.settle(words.user, words.where)

    async def settle(self, user, where):
        """Wait until the bot has handled all that was sent in a conversation."""
        await self.town.wait_until_handled(chat_of(user, *where).conversation)

    # Keeping the record

    def person(self, user):
        """Return a user with the accounts linked to them, or nobody for anybody else."""
        return self.links.get(user, set())

    def is_incognito(self, user, where):
        return where.group is None and user in self.incognito

    def exchanges(self, user, where):
        """Return a user's remaining questions in a conversation, with the one to undo last."""
        key = (user, where, self.is_incognito(user, where))
        remaining = self._exchanges[key]
        remaining[:] = [words for words in remaining if words in self.said and not words.gone]
        return remaining

    def replace_question(self, old, new):
        """Note that an edit has changed what /undo and /retry will find."""
        for questions in self._exchanges.values():
            if old in questions:
                questions[questions.index(old)] = new

    def record_turn(self, asked):
        """Note that a turn shows its speaker's time zone in its place."""
        if asked.zone:
            asked.zone.turns[asked.user].add(asked.place)
        for zone in self._zones():
            if zone.user in self.person(asked.user) and not zone.incognito:
                zone.turns[asked.user].add(asked.place)

    def remove(self, marks):
        """Note that these marks are gone, with what the bot made of them."""
        for mark in marks:
            mark.gone = True
            if isinstance(mark, Words):
                self.remove(mark.made)

    def end_incognito(self, users):
        self.incognito -= set(users)
        self.remove(mark for mark in self.marks if mark.incognito and mark.user in users)

    def erase(self, user):
        """Note that a user and their linked accounts have been erased."""
        person = self.person(user)
        for zone in self._zones():
            for account in person:
                zone.turns.pop(account, None)
            zone.gone = not zone.turns
        theirs = [mark for mark in self.marks if mark.user in person]
        self.remove(mark for mark in theirs if not isinstance(mark, Zone))
        self.end_incognito(person)
        self.links |= {account: {account} for account in person}

    def _zones(self):
        """Return the zones that have been given, and are not gone."""
        zones = [mark for mark in self.marks if isinstance(mark, Zone)]
        return [zone for zone in zones if zone.turns and not zone.gone]


def _describe(where):
    return "/".join(filter(None, [where.group, where.thread])) or "direct"
