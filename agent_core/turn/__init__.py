"""One turn: from a person's message, through the model and its tools, to a stored answer."""
