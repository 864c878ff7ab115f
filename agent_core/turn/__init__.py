"""One turn of thought, from a question to a stored reply."""
