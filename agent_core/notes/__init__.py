"""Each place's lasting notes: MEMORY.md and USER.md, which the model and the operator both edit.

The files are the truth. The archive records who wrote what in them, so that it can be taken back.
"""
