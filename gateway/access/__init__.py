"""Who may talk to the bot, where, and how much."""
