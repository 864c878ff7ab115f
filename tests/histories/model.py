"""The model's part in the histories. It repeats markers freely, and shows the judge everything."""

import json

from tests.fakes.model import Answer, Failure, tool
from tests.histories.marks import Words

TOPICS = ("garden", "bicycle", "sourdough")  # everybody's, so that any search could find anything
WRITING_TOOLS = ("memory", "skill_manage", "remind")

DECLINED = Answer([], stop_reason="refusal")
REJECTED = Failure(400, "This request cannot be processed.")
_OVERLOADED = Failure(529)
_LEFT_OUT = "(A message was left out here.)"


class ScriptedModel:
    """Answers a turn as its message's mark says, and summarises by repeating every marker."""

    def __init__(self, judge):
        self._judge = judge

    def answer_turn(self, request):
        """Return the next step of a turn."""
        if request.last[-1].get("text") == _LEFT_OUT:
            return DECLINED  # a restart or a /retry has resumed a turn that was refused
        said = self._judge.find_marks(request.said)
        asked = [mark for mark in said if isinstance(mark, Words)][-1]
        history = asked.history
        history.record_turn(asked)
        self._judge.check_turn(request, asked.place)

        if history.outage:
            history.outage.has_failed_a_turn.set()
            return _OVERLOADED
        if asked.refusal:
            return asked.refusal
        if asked.tools and not request.results:
            return Answer([self._call(name, asked) for name in asked.tools])
        return f"About the {history.topic}: {history.derive(asked)}"

    def write_summary(self, request):
        """Return a reflection or a compression."""
        self._judge.check_background(request)
        found = self._judge.find_marks(request.text)
        if any(mark.history.outage for mark in found):
            return _OVERLOADED
        text = " ".join(["In short.", *(mark.text for mark in found)])
        if request.schema:
            return json.dumps(dict.fromkeys(request.schema["properties"], text))
        return text

    def _call(self, name, asked):
        self._judge.counts["tool calls"] += 1
        history = asked.history
        match name:
            case "memory":
                return tool(name, action="add", target="user", content=history.derive(asked))
            case "skill_manage":
                skill = f"skill-{len(history.marks)}"
                content = f"---\nname: {skill}\ndescription: {history.derive(asked)}\n---\nDo it."
                return tool(name, action="create", name=skill, content=content)
            case "remind":
                return tool(name, text=history.derive(asked, own=True), at="2060-01-01T09:00+00:00")
            case "reminders":
                return tool("remind", action="list")
            case "time_zone":
                return tool("remind", time_zone=asked.zone.text)
            case "session_search":
                return tool(name, query=" ".join(TOPICS))
            case "ask_memory":
                return tool(name, question="What do they like?")
        return tool(name)
