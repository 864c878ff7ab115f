"""Imports a Hermes Agent home. Start reading at `importer.import_home`."""
