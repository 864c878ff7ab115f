"""Saves a whole bot to one zip file, and restores it. `manifest.py` describes the format.

Every command imports this file for `BackupError`, so it imports nothing itself.
"""


class BackupError(Exception):
    """A backup could not be made or restored. The message names the cause and the fix."""
