"""Reads from Honcho: `reader` for an audience, and `personal` for the owner of the data."""
