"""Brings Honcho up to date with the archive, one place at a time. Start reading at `place`."""
