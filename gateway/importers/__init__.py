"""Bringing in what another program has stored: one folder for each source."""
