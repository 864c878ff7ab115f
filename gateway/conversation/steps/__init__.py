"""The steps of `pipeline`, with one concern in each file."""
