"""The lasting record: people, messages, sessions, reflections, usage."""
