"""What `rapport doctor` and `rapport setup` look at."""
