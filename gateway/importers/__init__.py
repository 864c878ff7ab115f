"""Importers bring in what another program has stored. Each source has a folder here."""
