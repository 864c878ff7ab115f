"""The platforms: events in, replies out, formatting. No policy, commands or memory."""
