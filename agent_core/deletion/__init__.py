"""Takes things out of memory, together with all that was made from them.

Each operation here takes a `Deletion`, which is one write transaction. `stores` lists every place
where personal data is kept, and how to find, remove and export it there. What is too much for one
write is only hidden by it, and left to `removal`.
"""
