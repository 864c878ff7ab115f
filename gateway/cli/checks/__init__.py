"""What `rapport doctor` and `rapport setup` look at. No check calls a model."""
