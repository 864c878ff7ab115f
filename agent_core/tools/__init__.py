"""What the model may call. Every call carries the audience of its turn."""
