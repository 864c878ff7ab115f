"""The lasting record, in SQLite or PostgreSQL. All of Rapport's SQL is in this folder.

Each table has one module, and only that module writes to it. A query is a plain function that
takes a `Tx`. One that returns people's words also takes an `Audience`, except in `unscoped`.
"""
