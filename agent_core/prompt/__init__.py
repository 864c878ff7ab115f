"""What the model is shown, and in which order."""
