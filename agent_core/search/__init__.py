"""Search over the archive, within an audience."""
