"""Skills in the agentskills.io format: everybody's, and each place's own."""
