"""A message with buttons notifies by its `text`, and not by its blocks."""

from adapters.messages import Button
from adapters.slack import buttons, formatting

ALLOW = [Button("1", "Allow")]


def test_the_recipients_mention_stays_a_mention():
    assert buttons.message_body("<@U01>\nRun `a<b`?", ALLOW)["text"] == "<@U01>\nRun `a&lt;b`?"


def test_a_mention_that_the_model_wrote_does_not():
    [part] = formatting.render("<@U01>\nRun it?")
    assert "<@" not in buttons.message_body(part, ALLOW)["text"]
