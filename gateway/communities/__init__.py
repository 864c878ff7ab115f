"""Communities: which chats are in one, which of those are open, and who may read them now.

`directory` is the way in. It asks the platforms through `surveys`, and `openness` keeps their
answers in the archive.
"""
