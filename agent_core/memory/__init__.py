"""Notes, recall, reflection, compression and forgetting."""
