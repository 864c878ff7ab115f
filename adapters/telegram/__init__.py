"""Telegram, on the Bot API with long polling."""
