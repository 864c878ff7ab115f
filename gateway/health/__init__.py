"""How the bot is doing: logs, metrics, endpoints and the status report."""
