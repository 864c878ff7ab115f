"""The chat commands. Each parses its arguments, calls a service, and words the result.

`registry` lists them all.
"""
