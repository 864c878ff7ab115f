"""The terminal chat: the operator talks to the bot as on any platform."""
