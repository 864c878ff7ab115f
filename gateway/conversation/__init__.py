"""The work on one conversation, from its inbox to its outbox. Start with `runner`."""
