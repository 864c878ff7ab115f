"""The archive's failures, typed by what the caller should do next."""


class ArchiveUnavailable(Exception):
    """The database is down, full or locked. It is worth trying again."""


class ArchiveUnusable(Exception):
    """The operator must act. The message says how."""
