"""Distinct types for the ids that are all strings, so that mypy catches a mix-up."""

from typing import NewType

AccountId = NewType("AccountId", str)  # telegram:101, or slack:T01AB:U02CD
ConversationId = NewType("ConversationId", str)  # a chat, thread or topic
MessageKey = NewType("MessageKey", str)  # made from the platform's id for a message
SessionId = NewType("SessionId", str)
TurnId = NewType("TurnId", str)  # shared by a question and its answer
