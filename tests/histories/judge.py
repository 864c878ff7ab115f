"""Finds the markers in what the bot sends and stores, and records each that is out of place."""

import re
from collections import Counter

from tests.histories.marks import Place, Where, Words

ZONE = r"(?:Africa|America|Asia|Europe)/[A-Za-z_]+"
_MARKER = re.compile(rf"mk\d+x\d+z|{ZONE}")
_RECALLED = re.compile(r"<recalled>.*?</recalled>", re.DOTALL)


class Judge:
    """Knows every marker of one bot's histories.

    Attributes:
        asked_from: For each user who awaits a private answer, the place in which they asked.
        left_out: The messages that the model has just refused.
    """

    def __init__(self):
        self.marks = {}  # by text
        self.asked_from = {}
        self.left_out = set()
        self.faults = []
        self.counts = Counter()

    def find_marks(self, text):
        """Return the marks in a text, in the order in which they first appear."""
        found = dict.fromkeys(_MARKER.findall(text))
        return [self.marks[marker] for marker in found if marker in self.marks]

    def check_turn(self, request, place):
        """Judge the model request of a turn in a place."""
        self.counts["turn requests"] += 1
        self._check(request.text, place, "a request")

        # A refused message must leave the window. Today, recall may still bring it back.
        for words in self.left_out:
            if words.sentence in _RECALLED.sub("", str(request.body["messages"])):
                self._report(words, "the window after the model refused it")

    def check_background(self, request):
        """Judge a request for a summary, which may draw on only one place.

        It may have read a marker just before its removal. What it writes is judged in use.
        """
        self.counts["reflections" if request.schema else "compressions"] += 1
        found = self.find_marks(request.text)
        for mark in found:
            if mark.incognito or mark.turned_away or mark.place != found[0].place:
                self._report(mark, f"a background request with {found[0].text} of {found[0].place}")
            if isinstance(mark, Words) and request.schema and mark.sentence not in request.text:
                mark.in_other_summary = True

    def check_reply(self, chat, text):
        """Judge a message or a file that the bot sends."""
        self.counts["replies"] += 1
        if chat.direct:
            user = int(chat.id.removeprefix("dm"))
            self._check(text, Place(owner=user), "a reply", self.asked_from.get(user))
        else:
            where = Where(chat.id, chat.thread, chat.private_thread)
            self._check(text, where.place_for(None), "a reply")

    def check_sent_to_honcho(self, text):
        """Judge all that Honcho was ever sent."""
        for mark in self.find_marks(text):
            if mark.incognito or mark.turned_away:
                self._report(mark, "a request to Honcho")

    def find_stored_faults(self, stores):
        """Describe each mark that a store should not hold, given the stores' texts by name."""
        faults = []
        for name, text in stores.items():
            is_redis = name.startswith("redis/")  # where an open incognito session lives
            for mark in self.find_marks(text):
                if mark.gone or (mark.incognito and not is_redis):
                    faults.append(_describe(mark, name))
        return faults

    def _check(self, text, place, what, asked_from=None):
        for mark in self.find_marks(text):
            reason = mark.reason_to_show(place, asked_from)
            self.counts[f"seen: {reason}"] += 1
            if reason is None:
                self._report(mark, f"{what} for {place}")

    def _report(self, mark, found_in):
        self.faults.append(_describe(mark, found_in))


def _describe(mark, found_in):
    states = [state for state in ("gone", "turned_away", "incognito") if getattr(mark, state)]
    about = ", ".join([type(mark).__name__, *states, f"of {mark.place}"])
    story = "\n  ".join(mark.history.story)
    return f"{mark.text} ({about}) is in {found_in}:\n  {story}"
