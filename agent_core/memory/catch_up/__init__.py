"""Catching up: reads a stretch of some chats, and condenses it if it is long.

`chats` lists what may be read, `backlog` reads it within a bound, `digest` has the model condense
it, and `gaps` says what is missing. `view` puts them together for one audience.
"""
